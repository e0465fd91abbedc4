"""Sentences and names that read well from a distance."""

from collections.abc import Iterator
from random import Random

from scanner_drivers.simulator.drawing.canvas import Font, text_width


def _list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


_NOUNS = _list(
    """river, harbour, council, village, merchant, garden, winter, journey, library, bridge, captain, valley,
    parish, market, letter, school, orchard, family, road, island, mill, traveller, church, province, estate,
    history, company, meadow, season, building, neighbour, coast, record, quarry, field, house"""
)
_ADJECTIVES = _list(
    """old, northern, quiet, great, little, former, narrow, distant, ancient, pleasant, whole, same, early,
    principal, new, broad, famous, second, humble, royal"""
)
_VERBS = _list(
    """followed, reached, described, left, supplied, crossed, remembered, joined, kept, visited, overlooked,
    found, restored, passed, served, divided, mentioned, gave way to, belonged to, depended on"""
)
_PREPOSITIONS = _list("of, of, in, near, beyond, before, with, from, under, at, by")
_LINKS = _list("and, but, while, although, because, and so, when, until")
_OPENINGS = _list("in those days, at length, for many years, soon after, it is said that, by then, even so")
_STEMS = _list(
    "Ash, Bram, Cald, Dun, Elm, Fern, Glen, Hart, Kings, Lang, Mar, Nor, Oak, Red, Stan, Thorn, Wick"
)
_ENDINGS = _list("ford, ton, by, wick, field, bury, ham, mouth, ley, stead, worth, combe")
_FIRST_NAMES = _list("Anna, Peter, Maria, James, Clara, Thomas, Helen, Samuel, Irene, Victor, Nora, Daniel")


def place(rng: Random) -> str:
    return rng.choice(_STEMS) + rng.choice(_ENDINGS)


def person(rng: Random) -> str:
    return f"{rng.choice(_FIRST_NAMES)} {place(rng)}"


def title(rng: Random) -> str:
    return f"The {rng.choice(_ADJECTIVES)} {rng.choice(_NOUNS)}".title()


def _thing(rng: Random) -> str:
    adjective = f"{rng.choice(_ADJECTIVES)} " if rng.random() < 0.45 else ""
    thing = f"{rng.choice(['the', 'the', 'the', 'their', 'this', 'our'])} {adjective}{rng.choice(_NOUNS)}"
    if rng.random() < 0.35:
        thing += f" {rng.choice(_PREPOSITIONS)} {place(rng) if rng.random() < 0.4 else _thing(rng)}"
    return thing


def sentence(rng: Random) -> str:
    text = f"{_thing(rng)} {rng.choice(_VERBS)} {_thing(rng)}"
    if rng.random() < 0.3:
        text = f"{rng.choice(_OPENINGS)} {text}"
    if rng.random() < 0.5:
        text += f", {rng.choice(_LINKS)} {_thing(rng)} {rng.choice(_VERBS)} {_thing(rng)}"
    return f"{text[0].upper()}{text[1:]}."


def paragraph(rng: Random) -> str:
    return " ".join(sentence(rng) for _ in range(rng.randint(2, 6)))


def wrap(text: str, font: Font, size: float, width: float, indent: float = 0.0) -> Iterator[str]:
    line: list[str] = []
    used = indent
    for word in text.split():
        if line and used + text_width(word, font, size) > width:
            yield " ".join(line)
            line, used = [], 0.0
        line.append(word)
        used += text_width(f"{word} ", font, size)
    yield " ".join(line)
