"""Speed and memory: python -m tools.benchmarks.speed [SECTION...]

It needs a quiet machine and 16 GB of disk.
"""

import argparse
import os
import tempfile
from pathlib import Path

for pool in ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[pool] = "1"
os.environ["SANE_CONFIG_DIR"] = str(Path(__file__).parents[2] / "sane.d")


def main() -> None:
    from tools.benchmarks.speed import feeder, mail, screens, searchable, stored, verdict
    from tools.benchmarks.speed.common import Options

    sections = {
        "verdict": verdict.measure,
        "feeder": feeder.measure,
        "unthrottled": feeder.measure_unthrottled,
        "mail": mail.measure,
        "searchable": searchable.measure,
        "memory": feeder.measure_growth,
        "stored": stored.measure,
        "screens": screens.measure,
        "command": stored.measure_command,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument(
        "--pages", type=int, default=300, help="in the runs of feeder, unthrottled, mail and searchable"
    )
    parser.add_argument("--encoder", type=Path, help="its folder; without it, mail is left out")
    parser.add_argument("--scans", type=Path, help="pages with an index.csv, for verdict")
    parser.add_argument("--mail", type=Path, help="documents with an index.csv, for mail")
    parser.add_argument("--taught", type=int, default=120, help="how many of the documents teach")
    given = parser.parse_args()
    if "mail" in given.sections and not given.encoder:
        parser.error("the section mail needs --encoder")
    options = Options(given.pages, given.encoder, given.scans, given.mail, given.taught)
    print("| Measure | Ours | Baseline | Ratio |\n|---|---|---|---|")
    for name in given.sections or [name for name in sections if name != "mail" or given.encoder]:
        with tempfile.TemporaryDirectory() as folder:
            for row in sections[name](Path(folder), options):
                print(row, flush=True)


main()
