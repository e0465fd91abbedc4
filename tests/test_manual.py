"""The manual says what the code says, and its links lead somewhere."""

import pkgutil
import re
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

import pytest

from scanner_agent.domain.states import Flag, Reason, State
from scanner_drivers.scanner import FaultKind

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def rows(page, title):
    """The cells of the tables with this title over their first column, by the word in that column."""
    tables = re.findall(rf"^\| {title} \|.*\n.*\n((?:\|.*\n)+)", (ROOT / "docs" / page).read_text(), re.M)
    cells = (line.strip("| ").split(" | ") for line in "".join(tables).splitlines())
    return {word.strip("`"): rest for word, *rest in cells}


@pytest.mark.parametrize("terms", [Reason, Flag])
def test_troubleshooting_has_each_reason_and_flag_in_the_stations_words(terms):
    found = {word: cells[:2] for word, cells in rows("troubleshooting.md", terms.__name__).items()}
    assert found == {term: [term.meaning, term.remedy] for term in terms}


def test_troubleshooting_has_each_fault():
    assert set(rows("troubleshooting.md", "Fault")) == set(get_args(FaultKind))


def test_each_state_is_explained_in_the_stations_words():
    assert rows("batches.md", "State") == {state: [state.meaning] for state in State}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_and_anchor_resolves():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"(docs/{page.name})" not in readme.read_text()] == []


def test_nothing_advises_installing_the_package_by_name():
    """It is on no index, so its name would find nothing, or a stranger's package."""
    sources = [path for top in ("scanner_agent", "drivers", "models") for path in (ROOT / top).rglob("*.py")]
    by_name = re.compile(r"scanner-agent\[[\w,-]+\](?! @)|pip install ['\"]?scanner-agent['\"`\s]")
    assert [path for path in (*PAGES, *sources) if by_name.search(path.read_text())] == []


def test_each_file_that_the_architecture_names_exists():
    named = re.findall(r"`([\w/]+(?:\.py|\.js|/))`", (ROOT / "docs" / "architecture.md").read_text())
    tops = ("scanner_agent", "drivers", "models", "tests", "tools")
    paths = [
        f"{path}{'/' * path.is_dir()}" for top in tops for path in (ROOT / top, *(ROOT / top).rglob("*"))
    ]
    missing = {name for name in named if not any(path.endswith(f"/{name}") for path in paths)}
    assert missing <= {"captures/", "quarantine/", "uploads/"}  # of the state folder


def test_each_python_name_that_the_learners_page_shows_can_be_imported():
    names = [name.partition("(")[0] for name in rows("learning.md", "In `scanner_models`")]
    assert len(names) >= 5
    for name in names:
        assert pkgutil.resolve_name(f"scanner_models.{name}")
