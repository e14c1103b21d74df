"""Time training, IG and LIME against peer libraries, and print the speed-up, error and peak memory."""

import argparse
from itertools import product
from pathlib import Path

from benchmarks.speed.cases import DATASETS, NETWORKS, Case
from benchmarks.speed.comparisons import COMPARISONS

ALL_CASES = ["-".join(names) for names in product(NETWORKS, DATASETS)]
DEFAULT_CASES = ["bert-sentences", "bert-reviews", "bert-pairs", "roberta-sentences", "t5-sentences"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--cases", nargs="+", choices=ALL_CASES, default=DEFAULT_CASES)
    parser.add_argument("--work", nargs="+", choices=COMPARISONS, default=list(COMPARISONS))
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32", help="bf16 adds the peers in bf16")
    parser.add_argument("--scale", type=int, default=1, help="multiply the row and text counts, e.g. for a GPU")
    arguments = parser.parse_args()
    for comparison, name in product(arguments.work, arguments.cases):
        case = Case(name, arguments.directory.absolute() / name, arguments.scale)
        if comparison != "training" and not case.model_directory.exists():
            case.create_project(arguments.precision).run_dvc("repro", "--quiet", "train")
        for title, entries in COMPARISONS[comparison](case, arguments.precision):
            print(f"{name}, {title}")
            for entry in entries:
                ratio = entries[0].usage.seconds / entry.usage.seconds
                print(f"  {entry.name:14} {ratio:4.1f}x  {entry.usage!s:20} {entry.quality}", flush=True)


if __name__ == "__main__":
    main()
