"""Made-up mail as feature groups: cards and forms look their own, while letters and memos differ in words."""

import numpy as np

from scanner_models.judge import Example, Unavailable

CARD, FORM, LETTER, MEMO, COMPLAINT = 3, 5, 8, 13, 21
KINDS = (CARD, FORM, LETTER, MEMO)
COSTS = {"thumbnail": 1, "content": 10, "text": 500}

_LOOKS = {CARD: 0, FORM: 1, LETTER: 2, MEMO: 2, COMPLAINT: 0}
_HEADINGS = {
    CARD: "identity\nborn 1970",
    FORM: "tick one\nname: address:",
    LETTER: "dear sir\nyours sincerely",
    MEMO: "memorandum\nto: from: subject:",
    COMPLAINT: "outraged\nrefund demanded",
}
_FILLER = [
    f"{start}{end}" for start in ("ka", "lo", "mi", "nu", "po") for end in ("bat", "den", "fig", "rum")
]


class Mail:
    """A page's evidence, which notes what is asked of it."""

    def __init__(self, kind, seed, missing=()):
        rng = np.random.default_rng([kind, seed])
        self.kind, self.missing, self.asked = kind, missing, []
        self.values = {
            "thumbnail": (rng.normal(size=3) + 2 * np.eye(3)[_LOOKS[kind]]).astype(np.float32),
            "content": (rng.normal(size=12) + 4 * np.repeat(np.eye(3)[_LOOKS[kind]], 4)).astype(np.float32),
            "text": f"{_HEADINGS[kind]}\n{' '.join(rng.choice(_FILLER, 6))}",
        }

    def __getitem__(self, group):
        self.asked.append(group)
        if group in self.missing:
            raise Unavailable(f"no {group}")
        return self.values[group]


def pages(count, start=0, kinds=KINDS, missing=()):
    return [Mail(kinds[index % len(kinds)], index, missing) for index in range(start, start + count)]


def examples(count, start=0, kinds=KINDS, missing=()):
    found = pages(count, start, kinds, missing)
    return [Example(start + index, page.kind, page) for index, page in enumerate(found)]
