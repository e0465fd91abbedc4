"""Speed and memory: python -m tools.benchmarks.speed [SECTION...]

It needs a quiet machine and 9 GB of disk. The pages are drawn.
"""

import argparse
import os
import tempfile
from pathlib import Path

for pool in ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[pool] = "1"
os.environ["SANE_CONFIG_DIR"] = str(Path(__file__).parents[2] / "sane.d")


def main() -> None:
    from tools.benchmarks.speed import feeder, stored, verdict

    sections = {
        "verdict": verdict.measure,
        "feeder": feeder.measure,
        "memory": feeder.measure_growth,
        "stored": stored.measure,
        "command": stored.measure_command,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    print("| Measure | Ours | Baseline | Ratio |\n|---|---|---|---|")
    for name in parser.parse_args().sections or sections:
        with tempfile.TemporaryDirectory() as folder:
            for measure, ours, baseline, unit in sections[name](Path(folder)):
                against = f"{baseline:.4g} {unit} | {ours / baseline:.3g}×" if baseline else " | "
                print(f"| {measure} | {ours:.4g} {unit} | {against} |", flush=True)


main()
