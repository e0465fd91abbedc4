"""Flags an imported file that is being split, if it has a signature or the like that no page carries."""

from scanner_agent.store.store import Store


def to_toggle(store: Store, pages: list[int]) -> list[int]:
    """The pages that should gain or lose the flag `parted`, in the bound files of these pages.

    The first page of each part has it, so that every part waits. To keep one of them answers for the file.
    """
    flagged, asking = set(), set()
    for path in store.captures.bound_files(pages):
        rows = store.captures.pages_of_bound_file(path)
        documents = {row.document if row.is_master else None for row in rows}
        firsts = {row.document: row for row in reversed(rows) if row.is_master and row.document}
        is_answered = any(row.kept for row in rows)
        flagged |= {row.page for row in rows if row.flagged and (row.is_master or row.page in pages)}
        if len(documents) > 1:
            asking |= {row.page for row in firsts.values() if row.kept or not is_answered}
    return sorted(flagged ^ asking)
