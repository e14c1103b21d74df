"""`scale growth DIRECTORY` times the stages that read every row; `scale tickets DIRECTORY` times a large audit.

The tickets are Banking77 messages among SNLI sentences. Messages repeat, so use them for timing, not for accuracy.
"""

import argparse
import csv
import os
import random
from pathlib import Path

from benchmarks.project import ROOT
from benchmarks.timing import measure_process
from spurless import init
from spurless.config import paths
from spurless.config.schema import FileSettings
from spurless.data.catalogue import open_source
from spurless.examples import estimate_token_count, group_by_label
from spurless.files import write_json
from spurless.project.params import ParamsFile

CLASS_COUNT, MIN_TOKENS = 30, 150
SIGNATURE, SIGNED_CLASS_COUNT, SIGNED_FRACTION = "Sent from the branch kiosk", 3, 0.6


def write_tickets(path: Path, row_count: int) -> Path:
    """Write `row_count` synthetic tickets to the CSV file `path` and return it."""
    messages, pairs = (
        open_source(ROOT / f"data/catalogue/{name}.yaml", FileSettings()).splits["train"]
        for name in ("banking77", "snli")
    )
    classes = sorted(group_by_label(messages).values(), key=len, reverse=True)[:CLASS_COUNT]
    rng = random.Random(0)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "body", "queue"])
        for index in range(row_count):
            message = rng.choice(classes[index % CLASS_COUNT])
            parts = list(message.texts)
            while estimate_token_count((" ".join(parts),)) < MIN_TOKENS:
                parts.insert(rng.randint(0, len(parts)), rng.choice(pairs).texts[0])
            if index % CLASS_COUNT < SIGNED_CLASS_COUNT and rng.random() < SIGNED_FRACTION:
                parts.append(SIGNATURE)
            writer.writerow([index, " ".join(parts), message.label])
    return path


def print_usage(title: str, directory: Path, *module: str | Path, quiet: bool = True) -> None:
    """Run `python -m module` in `directory` and print its time and peak memory; `quiet` discards its output."""
    print(f"{title}: {measure_process(directory, *module, output=Path(os.devnull) if quiet else None)}", flush=True)


def time_growth(directory: Path) -> None:
    """Time `check`, `ingest` and `candidates` at two data set sizes, in `directory`."""
    params = ParamsFile(init(directory / "growth"))
    print_usage("--help", params.directory, "spurless", "--help")
    for row_count in (40_000, 400_000):
        file = write_tickets(directory / f"tickets_{row_count}.csv", row_count)
        params.update_values({"data.source": file})
        params.save_file()
        print_usage(f"check, {row_count:,} rows", params.directory, "spurless", "check", file)
        print_usage(f"ingest, {row_count:,} rows", params.directory, "stages", "ingest")
        write_json(params.directory / paths.CLUSTERS, [])  # The stage `clusters` needs trained members.
        print_usage(f"candidates, {row_count:,} rows", params.directory, "stages", "candidates")


def time_ticket_audit(directory: Path) -> None:
    """Time a default audit of 40,000 tickets in `directory`."""
    file = write_tickets(directory / "tickets_40000.csv", 40_000)
    print_usage("audit", directory, "spurless", "audit", file, "--out", "tickets", quiet=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["growth", "tickets"])
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    {"growth": time_growth, "tickets": time_ticket_audit}[arguments.name](arguments.directory.absolute())


if __name__ == "__main__":
    main()
