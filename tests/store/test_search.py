"""What a search finds, and that the index follows the pages."""

import random

import pytest
from PIL import Image

from scanner_agent.domain.findings import Findings
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.reading import Reading, TextLine, Word
from scanner_agent.domain.types import Barcode
from scanner_agent.editing import batches
from scanner_agent.editing.changes import changing
from scanner_agent.reports.search import find
from scanner_agent.store.ledger import Ledger
from scanner_agent.wire.search import Search
from tests.checks import coded

LINES = {
    "Sehr geehrter Herr Müller, Hauptstraße": [
        "MÜLLER",
        "muller",
        "Mueller",
        "mu\u0308ller",
        "strasse",
        "herr geehrt",
    ],
    "Société Générale, Łódź, İSTANBUL": ["societe", "GÉNÉ", "lodz", "istanbul", '"société"', "(lodz*"],
    "Invoice INV-2024/0173 of 3 May": ["inv-2024/0173", "INV20240173", "inv 2024 0173", "0173", "of"],
    "Total 1.234,56 €": ["1.234,56", "1,234.56", "1234.56", "€1234,56", "total 1 234,56"],
    "IBAN DE89 3704 0044": ["DE8937040044", "de89 3704"],
    "the o\ufb03ce is NOT NEAR here": ["office", "NOT NEAR", "-near", "not:", "^here"],
    "שָׁלוֹם לחשבונית": ["שלום", "חשבונית"],
    "الفَاتُورة إلى أحمد ٧٨٩": ["فاتورة", "احمد", "789"],
    "東京都の請求書です ｶﾞｽ": ["東", "請求", "東京都の", "ガス"],
    "청구서를 보냅니다": ["청구", "청구서"],
}


def add_page(store, batch="Monday", barcode=None, file=None):
    with changing(store) as change:
        page = change.add(Page(batch=batches.find_or_add(store, batch).id, file=file))
        page.observed.basis = page.observed.master = add_capture(store, page.id, barcode)
    return store.pages.get(page.id)


def add_capture(store, page, barcode=None):
    found = Findings(barcodes=[Barcode("Code128", barcode)] if barcode else [])
    capture = Capture(page=page, device="sim", source="feeder", width=9, inspected=True, findings=found)
    return store.captures.insert(capture).id


def read(store, capture, text):
    lines = [TextLine(9, [Word(line, (0, 0, 9, 9), 9, 1)]) for line in text.split("\n")]
    store.readings.keep(capture, Reading(paragraphs=[[line] for line in lines], width=9, height=9))


def search(store, query, **options):
    store.search.catch_up()
    return find(store, Search(query, **options))


def hits(store, query):
    return [(page.id, page.snippet) for page in search(store, query).pages]


def test_a_page_is_found_as_users_type_it_and_shows_the_line(store):
    for line, queries in LINES.items():
        page = add_page(store)
        read(store, page.derived.master, f"First line\n{line}\nLast line")
        assert {query: hits(store, query) for query in queries} == {
            query: [(page.id, line)] for query in queries
        }
    for query in ("京東", "カス", "müller societe", "in", "1.234,57", "*", "", '"', "herr OR total"):
        assert hits(store, query) == [], query


@pytest.mark.parametrize("query", ["ASN00042", "asn 42", "asn42", "42", "ASN-00042"])
def test_a_label_is_found_with_or_without_its_zeros(store, query):
    page = add_page(store, barcode="ASN00042")
    add_page(store, barcode="ASN00043")
    assert hits(store, query) == [(page.id, "ASN00042")]


def test_no_query_is_syntax_and_any_stretch_of_a_page_finds_it(store):
    chance, letters = random.Random(1), "ab ÄßZ09\"'*()-:^{}+,.%_\\\0東が한שָ\u200f"
    for _ in range(60):
        page, text = add_page(store), "".join(chance.choices(letters, k=20)) + "word" + chance.choice(letters)
        read(store, page.derived.master, text)
        assert hits(store, text)[0][0] == page.id, text
        search(store, "".join(chance.choices(letters, k=6)))


def test_the_index_follows_readings_masters_titles_names_and_prunes(store):
    page = add_page(store, file="/inbox/scan_0815.pdf")
    assert search(store, "monday").unread == 1
    assert "1 page has not been read" in search(store, "monday").warnings[0]
    assert (hits(store, "0815"), hits(store, "inbox")) == ([(page.id, "scan_0815.pdf")], [])
    read(store, page.derived.master, "upside")
    read(store, page.derived.master, "a long Rech-\nnung")
    assert (len(hits(store, "rechnung")), hits(store, "upside"), search(store, "a").unread) == (1, [], 0)

    with changing(store, "Ada") as change:
        change.page(page.id).observed.master = master = add_capture(store, page.id)
        change.page(page.id).manual.title = "Gas bill"
    assert (hits(store, "rechnung"), search(store, "a").unread) == ([], 1)
    read(store, master, "padding " * 40 + "finer" + " padding" * 40)
    [(_, snippet)] = hits(store, "finer")
    assert "finer" in snippet
    assert len(snippet) < 110

    store.batches.update(page.batch, name="Tuesday")
    assert (hits(store, "monday"), hits(store, "gas tuesday")) == ([], [(page.id, "Gas bill")])
    store.captures.mark_pruned([page.id], "")
    Ledger(store).drop_pruned_letters()
    assert (hits(store, "finer"), search(store, "a").unread) == ([], 0)


def test_matches_are_listed_in_parts_newest_first(store):
    ids = [add_page(store).id for _ in range(5)]
    first = search(store, "monday", limit=3)
    rest = search(store, "monday", after=first.next)
    assert ([page.id for page in first.pages + rest.pages], rest.next) == (ids[::-1], None)


def test_a_library_reads_its_pages_once_it_is_searched(serve, tmp_path):
    pytest.importorskip("tesserocr")
    (tmp_path / "paper").mkdir()
    Image.fromarray(coded.with_lines(coded.sheet(), 3)).save(tmp_path / "paper" / "1.png", dpi=(200, 200))
    daemon = serve(f"sim:{tmp_path / 'paper'}", config='ocr.languages = ["eng"]')
    [page] = daemon.scan("feeder")
    daemon.client.wait_idle()
    assert daemon.client.text(page.id) is None
    daemon.stop()
    [found] = daemon.cli("search", "SCANN", "-sheet")
    assert (found["id"], "this sheet" in found["snippet"]) == (page.id, True)
