"""Run one experiment of docs/results.md in a scratch project, record its metrics and regenerate the tables.

    python -m benchmarks.study study_snli DIRECTORY

Completed stages in DIRECTORY are reused.
"""

import argparse
import json
from pathlib import Path

from benchmarks import tables
from benchmarks.project import ScratchProject
from benchmarks.random_attribution import compute_random_baseline
from spurless.config import paths
from spurless.files import write_text
from spurless.models.hardware import resolve_precision
from spurless.project.params import ParamsFile, read_preset


def run_study(preset: str, directory: Path) -> None:
    """Run `preset` under `directory` and write its metrics to benchmarks/records."""
    project = ScratchProject(directory / preset)
    project.write_params(read_preset(preset))
    project.run_dvc("repro")
    metrics = json.loads((project.directory / paths.METRICS).read_bytes())
    if preset == tables.WORD_STUDY:
        metrics["chance"] = compute_random_baseline(project.directory)
    record = {
        "preset": read_preset(preset),
        "precision": resolve_precision(ParamsFile(project.directory).to_settings().precision),
        "metrics": metrics,
    }
    write_text(tables.RECORDS / f"{preset}.json", json.dumps(record, separators=(",", ":")) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=sorted({table.preset for table in tables.TABLES.values()}))
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    run_study(arguments.preset, arguments.directory)
    tables.main()


if __name__ == "__main__":
    main()
