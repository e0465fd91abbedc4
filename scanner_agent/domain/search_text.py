"""Folds text and queries to one spelling, so that what a user types is found as a substring of a page.

The index holds every three characters in a row of the folded text.
"""

import re
import unicodedata
from collections.abc import Sequence

_SAME_LETTERS = dict(zip("øłđðıħךםןףץةىیک", "olddihכמנפצהييك", strict=True))
_SAME_LETTERS |= {"æ": "ae", "œ": "oe", "þ": "th", "\N{ARABIC TATWEEL}": ""}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "ae", "Ö": "oe", "Ü": "ue"})
_KANA_VOICING = "\u3099\u309a"
_PUNCTUATION = "-"
"""The one sign to which all punctuation is folded."""
_WIDE = "\u1100-\u11ff\u2e80-\ud7ff\U00020000-\U0003ffff"
_BETWEEN_WIDE = re.compile(rf"(?<=[{_WIDE}])[\s-]+(?=[{_WIDE}])")
_WITHIN_A_COMPOUND = re.compile(r"-\n|(?<=\d) +| +(?=\d)")
"""A word that is hyphenated at a line's end, or a number that is printed in groups."""
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
_SNIPPET_LENGTH = 100


class _Folding(dict[int, str]):
    """A table for `str.translate`, which fills itself."""

    def __missing__(self, code: int) -> str:
        letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        folded = unicodedata.normalize("NFC", "".join(map(_fold_letter, letters)))
        # One Chinese, Japanese or Korean character may be a word, so it is made long enough for the index.
        self[code] = re.sub(f"[{_WIDE}]", r"\g<0>" * 3, folded)
        return self[code]


def _fold_letter(letter: str) -> str:
    category = unicodedata.category(letter)
    if letter.isspace():
        return "\n" if letter == "\n" else " "
    if category == "Cf" or (unicodedata.combining(letter) and letter not in _KANA_VOICING):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(letter))
    return _SAME_LETTERS.get(letter, letter) if category[0] in "LMN" else _PUNCTUATION


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Drop case, accents and vowel points, and make all punctuation one sign. Line breaks are kept."""
    return unicodedata.normalize("NFKC", text).translate(_FOLDING)


def _spaced(folded: str) -> str:
    return " ".join(_BETWEEN_WIDE.sub("", folded).replace(_PUNCTUATION, " ").split())


def squeezed(text: str) -> str:
    """Fold a text, and keep only its letters and digits."""
    return _spaced(fold(text)).replace(" ", "")


def index_text(text: str) -> str:
    """The folded words, and then the other ways in which some of them are typed."""
    text = unicodedata.normalize("NFC", text)
    folded, others = fold(text), list[str]()
    for compound in _WITHIN_A_COMPOUND.sub(_PUNCTUATION, folded).split():
        if _PUNCTUATION in compound.strip(_PUNCTUATION):
            others.append(compound.replace(_PUNCTUATION, ""))
    for label in re.findall(r"\b[a-z]*-?0\d+\b", folded):  # ASN00042 is also ASN42 and 42
        short = _LEADING_ZEROS.sub("", label).replace(_PUNCTUATION, "")
        others += short, re.sub(r"\D", "", short)
    others += (fold(word.translate(_UMLAUTS)) for word in text.split() if word != word.translate(_UMLAUTS))
    return f" {_spaced(folded)} {' '.join(dict.fromkeys(others))} "


def terms(query: str) -> list[list[str]]:
    """For each word of a query, the strings of which a page's index text must hold one.

    A word of one or two letters is matched whole, and a longer one anywhere.
    """
    found = []
    for word in dict.fromkeys(unicodedata.normalize("NFC", query).split()):
        spellings = [_spaced(fold(one)) for one in (word, word.translate(_UMLAUTS))]
        spellings.append(spellings[0].replace(" ", ""))
        if spellings[0]:
            found.append([one if len(one) > 2 else f" {one} " for one in dict.fromkeys(spellings)])
    return found


def snippet(texts: Sequence[str], wanted: list[list[str]]) -> str:
    """The line of these texts that holds the most terms, cut to a length that fits a listing."""
    text = "\n".join(texts)
    lines = zip(text.split("\n"), fold(text).split("\n"), strict=True)
    spellings = [one for term in wanted for one in term]
    # Most lines are ruled out by their letters alone, which is much quicker than indexing them.
    hints = {_hint(one) for one in spellings}
    likely = [line for line, folded in lines if any(map(_hint(folded).__contains__, hints))]

    def score(piece: str) -> int:
        indexed = index_text(piece)
        return sum(any(one in indexed for one in term) for term in wanted)

    best, most = "", -1
    for piece in (piece for line in likely or [text[:_SNIPPET_LENGTH]] for piece in _pieces(line)):
        if (count := score(piece)) > most:
            best, most = piece, count
        if most == len(wanted):
            break
    return best


def _hint(folded: str) -> str:
    """What all spellings of a word have in common."""
    for varying in (" ", _PUNCTUATION, "0", "e"):
        folded = folded.replace(varying, "")
    return folded


def _pieces(line: str) -> list[str]:
    """A line, or overlapping parts of a long one."""
    line, step = " ".join(line.split()), _SNIPPET_LENGTH // 2
    return [
        "…" * (start > 0) + line[start : start + 2 * step] + "…" * (start + 2 * step < len(line))
        for start in range(0, max(len(line) - step, 1), step)
    ]
