"""Keeps what today's version stores in tests/data, for later ones to open: python -m tools.keep_format

For each preset it works a short shift on drawn pages. The archive holds the state folder, a backup, a pack,
and what the commands listed.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from scanner_agent.store.database import MIGRATIONS
from tests.harness import Daemon, lines, run

DATA = Path(__file__).parent.parent / "tests" / "data"
KINDS = {
    "library": ["print", "handwriting", "music", "blank"],
    "mailroom": ["letter", "invoice", "memo", "blank"],
}
LISTINGS = (
    "pages",
    "documents --batch first",
    "batches list",
    "classes list",
    "protocols list",
    "log",
    "deliveries",
)
CONFIG = """
default_protocol = "tiny"

[protocols.tiny]
dpi = 50
mode = "gray"
format = "tiff-compressed"

[protocols.small]
dpi = 60
mode = "gray"
format = "tiff-compressed"

[classes]
{kinds[0]} = "tiny"
{kinds[1]} = "small"
{kinds[2]} = "tiny"

[simulator]
kinds = {kinds}
resolutions = [50, 60]
stack = 4
faults = [{{ sheet = 7, kind = "cover-open" }}]
"""


def listings(state: Path) -> dict[str, list[dict]]:
    """A capture's path is given from the state folder, which moves."""
    listed = {command: lines(run(*command.split(), "--state", state, "--json")) for command in LISTINGS}
    return json.loads(json.dumps(listed).replace(f"{state}/", ""))


def work(daemon: Daemon, kinds: list[str], out: Path) -> None:
    """One batch is delivered and pruned. The next is paused, with a rescan, edits and a page to re-feed."""
    client = daemon.client
    client.open_batch("first", document_sheets=1)
    for page, kind in zip(daemon.scan("feeder"), kinds[:3], strict=False):
        daemon.validate(page, kind, "distinct")
    daemon.cli("refeed", "waive", 2)
    daemon.cli("page", "discard", 4)
    client.finish_batch("first")
    daemon.cli("export", out)
    daemon.cli("prune", "--left-out")

    client.open_batch("Boîte 2", document_sheets=1)
    [turned], [rescanned] = daemon.scan(), daemon.scan()
    daemon.validate(rescanned, kinds[1])
    daemon.validate(turned, kinds[2])
    client.withdraw([turned.id])
    daemon.validate(turned, kinds[1])
    daemon.cli("page", "rotate", turned.id, "--to", 90)
    client.rename_class(kinds[2], "楽譜")
    daemon.scan("feeder", state="failed")
    client.wait_idle()


def keep(preset: str, folder: Path, archive: tarfile.TarFile) -> None:
    kinds = KINDS[preset]
    operator = {"SCANNER_AGENT_OPERATOR": "tester"}
    daemon = Daemon(folder, preset=preset, config=CONFIG.format(kinds=kinds), env=operator).start()
    try:
        work(daemon, kinds, folder / "out")
        (folder / "listings.json").write_text(json.dumps(listings(daemon.state), indent=1))
        daemon.cli("backup", folder / "backup")
        daemon.cli("pack", folder / "pack")
    finally:
        daemon.stop()
    for name in ("listings.json", "state", "backup", "pack"):
        archive.add(folder / name, name)


def main() -> None:
    for preset in KINDS:
        path = DATA / f"format-{len(MIGRATIONS)}-{preset}.tar.xz"
        with tempfile.TemporaryDirectory() as folder, tarfile.open(path, "x:xz") as archive:
            keep(preset, Path(folder), archive)
        print(path)


if __name__ == "__main__":
    main()
