"""The checks on real captures, as `classify` reports them: python -m tools.benchmarks.real_paper CORPUS

CORPUS holds the folders `raw`, `content`, `sharp`, `volumes`, `intake` and `mailroom`. Each is parted by
source into the half that the checks were tuned on and the half that scores them.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from scanner_agent import Client
from scanner_agent.bulk.file_classifier import FileClassifier
from scanner_agent.daemon.service import private
from scanner_agent.domain.flaws import FLAWS
from scanner_agent.domain.states import Flag, Reason
from scanner_drivers.simulator.flaws import washed_out
from tools.benchmarks.books import RealPage, other_pages, real_pages
from tools.benchmarks.captures import partly_blurred
from tools.benchmarks.orientation_flaws import Tally

_SPOILT = ("finger", "soft")
"""The kinds of raw capture that are not sound."""
_SIGMAS = 1.5, 3.0
_EVERY = {"volumes": 4, "intake": 2}
"""Of these large collections, only every nth page is read."""


def _pages(corpus: Path) -> Iterator[RealPage]:
    for number, one in enumerate([*other_pages(corpus), *real_pages(corpus)]):
        if number % _EVERY.get(one.collection, 1) == 0 and one.material not in _SPOILT:
            yield one


def _outcomes(station: FileClassifier, one: RealPage, number: int) -> dict[str, bool]:
    image, outcomes = one.read(), {}
    row = station.judge(image)
    is_asked = Reason.MAYBE_BLANK in row["reasons"]
    is_flawed = any(reason in (*FLAWS, Reason.BLURRED) for reason in row["reasons"])
    if one.material == "blank":
        return {
            "blanks that are blank or asked about, with no flaw": (row["blank"] or is_asked) and not is_flawed
        }
    outcomes["content called blank"] = row["blank"]
    if one.material == "nearly-blank":
        return outcomes
    if one.collection != "sharp":  # these crops are cut on every side
        outcomes[f"sound pages held back, {one.collection}"] = is_flawed or is_asked
    if one.collection in ("raw", "content", "sharp") and row["quality"]:
        sigma = _SIGMAS[number // 4 % 2]
        soft = replace(image, pixels=partly_blurred(image.pixels, sigma, number % 4))
        outcomes[f"half blurred by {sigma}, caught"] = Reason.BLURRED in station.judge(soft)["reasons"]
    if one.collection == "content" and number % 2:
        row = station.judge(replace(image, pixels=washed_out(image.pixels, 0.7 + 0.05 * (number // 2 % 4))))
        outcomes["washed out, flagged at once"] = Flag.WASHED_OUT in row["reasons"]
        outcomes["washed out, flagged or asked about as a blank"] = any(
            reason in (Flag.WASHED_OUT, Reason.MAYBE_BLANK) for reason in row["reasons"]
        )
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus, tally = parser.parse_args().corpus, Tally()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, private(Path(folder)) as sockets, Client(sockets) as client:
        station = FileClassifier(client.models())
    for number, one in enumerate(_pages(corpus)):
        for name, outcome in _outcomes(station, one, number).items():
            tally.add(f"{name}, {'scoring' if one.scores else 'tuning'} half", outcome)
    tally.show()


if __name__ == "__main__":
    main()
