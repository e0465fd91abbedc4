"""The CPU time of a search at a large station, with the making of its reply.

python -m tools.benchmarks.search [PAGES] [WORDS_A_PAGE]
"""

import random
import sys
import tempfile
import time
from contextlib import closing
from itertools import accumulate
from pathlib import Path

import msgspec
from msgspec.structs import replace

from scanner_agent.domain.page import Capture, Page
from scanner_agent.editing import batches
from scanner_agent.editing.changes import changing
from scanner_agent.reports.search import find
from scanner_agent.station import set_up
from scanner_agent.store.store import Store
from scanner_agent.wire.search import Search

QUERIES = {
    "a word on every page": "invoice",
    "three words on every page": "invoice total of",
    "one Chinese character on every page": "東",
    "one page's number": "INV-2024/000777",
    "a number on no page": "INV-2024/999999",
    "two words on half the pages each, never together": "debit credit",
    "a word on no page": "zebra",
}


def fill(store: Store, pages: int, words: int) -> None:
    """Pages of made-up words, whose letters and frequencies are spread as in English."""
    chance, letters = random.Random(0), "eeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk"
    vocabulary = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    capture = Capture(device="sim", source="feeder", width=2480, height=3508, inspected=True)
    with changing(store) as change:
        first = change.add(Page(batch=batches.find_or_add(store, "Day 0").id))
        first.observed.basis = first.observed.master = store.captures.insert(replace(capture, page=1)).id
    with store.transaction():
        for number in range(2, pages + 1):
            page = replace(first, id=0, batch=batches.find_or_add(store, f"Day {number // 500}").id)
            page.position, page.observed = number, replace(first.observed, basis=number, master=number)
            page.derived = replace(first.derived, master=number, document=number)
            store.captures.insert(replace(capture, page=store.pages.insert(page).id))
            lines = [
                " ".join(chance.choices(vocabulary, cum_weights=weights, k=10)) for _ in range(words // 10)
            ]
            lines.append(f"Invoice INV-2024/{number:06} 東京, total of {('debit', 'credit')[number % 2]}")
            sql = "INSERT INTO readings (capture, rotation, text) VALUES (?, 0, ?)"
            store.db.execute(sql, number, "\n".join(lines))


def main(pages: int = 100_000, words: int = 100) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        set_up(store, None)
        fill(store, pages, words)
        began, size = time.process_time(), store.db.value("PRAGMA page_count")
        store.search.catch_up()
        grown = (store.db.value("PRAGMA page_count") - size) * store.db.value("PRAGMA page_size")
        print(
            f"Indexing a page: {1000 * (time.process_time() - began) / pages:.1f} ms, {grown // pages} bytes"
        )
        for name, query in QUERIES.items():
            began = time.process_time()
            msgspec.json.encode(found := find(store, Search(query)))
            print(f"{name}: {1000 * (time.process_time() - began):.0f} ms, {len(found.pages)} listed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
