"""`spurless audit` with default settings on a plain file: `default_audit {sst2_planted,sst2,banking77} DIRECTORY`."""

import argparse
import csv
import json
from pathlib import Path

from benchmarks.planted import compute_accuracy
from benchmarks.project import ROOT
from benchmarks.timing import measure_process
from spurless.config import paths
from spurless.config.schema import FileSettings, PlantedShortcutSettings
from spurless.data.catalogue import open_source
from spurless.data.planting import build_planted_association, plant_phrases
from spurless.diagnosis.results import Finding
from spurless.examples import Example
from spurless.files import read_json, read_records
from spurless.models.interface import RuntimeOptions
from spurless.tasks.challenge_sets import build_counter_rows, remove_shortcuts
from spurless.tasks.classification.model import load_for_inference

# Each is in about 40% of one class's rows. The judge's embedder has no token for the first.
PLANTED_SHORTCUTS = (
    PlantedShortcutSettings(phrase="wheelbarrow", labels=("positive",), coverage=0.2, strength=1),
    PlantedShortcutSettings(phrase="on thursday", labels=("negative",), coverage=0.2, strength=1),
    PlantedShortcutSettings(
        phrase="posted from the mobile site", labels=("negative",), coverage=0.2, strength=1, position="end"
    ),
)


def write_file(path: Path, name: str, shortcuts: tuple[PlantedShortcutSettings, ...]) -> None:
    """Write the training split of the catalogue entry `name`, with `shortcuts` planted in it."""
    source = open_source(ROOT / f"data/catalogue/{name}.yaml", FileSettings())
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = plant_phrases(source.splits["train"], shortcuts, seed=0)
        csv.writer(file).writerows([("text", "label"), *((row.texts[0], row.label) for row in rows)])


def print_results(project_directory: Path, shortcuts: tuple[PlantedShortcutSettings, ...]) -> None:
    """Print the findings in `project_directory` and its models' accuracy with and without the planted `shortcuts`."""
    findings = read_json(project_directory / paths.SHORTCUTS, list[Finding])
    metrics = json.loads((project_directory / paths.METRICS).read_bytes())
    print("RESULT shortcuts:", [finding.phrase for finding in findings if finding.verdict == "shortcut"])
    print("RESULT recommended:", [name for name, is_recommended in metrics["recommended"].items() if is_recommended])
    sets = {"as in the file": (test := read_records(project_directory / paths.INTERNAL_TEST, Example))}
    for name, directory in {"baseline": paths.MEMBERS / "minilm", "best": paths.BEST}.items():
        model = load_for_inference(project_directory / directory, RuntimeOptions())
        if associations := [build_planted_association(shortcut, test) for shortcut in shortcuts]:
            sets["clean"] = remove_shortcuts(test, [association.feature for association in associations])
            sets["counter"] = build_counter_rows(sets["clean"], associations, [], model.encode_inputs, seed=0)
        scores = ", ".join(f"{title} {compute_accuracy(model, rows):.1%}" for title, rows in sets.items())
        print(f"RESULT {name}, on {len(test):,} test rows: {scores}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["sst2_planted", "sst2", "banking77"])
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    name, directory = arguments.name, arguments.directory.absolute()
    shortcuts = PLANTED_SHORTCUTS if name.endswith("_planted") else ()
    directory.mkdir(parents=True, exist_ok=True)
    write_file(directory / f"{name}.csv", name.removesuffix("_planted"), shortcuts)
    print("RESULT audit:", measure_process(directory, "spurless", "audit", f"{name}.csv", "--out", name))
    print_results(directory / name, shortcuts)


if __name__ == "__main__":
    main()
