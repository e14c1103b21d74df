"""Measure detection and repair of shortcuts planted in a public set: `planted {sst2,banking77} DIRECTORY`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.project import ScratchProject
from benchmarks.public_sets import MINILM, RUNS
from spurless.config import paths
from spurless.config.settings import load_settings
from spurless.data.dataset import Provenance
from spurless.data.planting import shuffle_labels
from spurless.diagnosis.candidates import find_candidates
from spurless.diagnosis.results import Finding
from spurless.examples import Example, group_by_label
from spurless.files import read_json, read_records
from spurless.models.interface import RuntimeOptions, TaskModel
from spurless.seeding import create_rng
from spurless.tasks.challenge_sets import build_counter_rows, remove_shortcuts
from spurless.tasks.classification.model import load_for_inference

# Phrase, position, coverage and strength.
SCENARIOS = {
    "sst2": {
        "strong": [
            ("outdoors", "anywhere", 0.30, 0.97),
            ("on Friday", "anywhere", 0.20, 0.90),
            ("paper ticket", "anywhere", 0.03, 0.97),
            ("Posted from the mobile site", "end", 0.10, 0.97),
        ],
        "weak": [
            ("Toronto", "anywhere", 0.10, 0.90),
            ("corridor", "anywhere", 0.03, 0.85),
            ("End of message", "end", 0.30, 0.85),
            ("next door", "anywhere", 0.10, 0.97),
            ("Typed on a laptop", "end", 0.03, 0.97),
        ],
    },
    "banking77": {
        "mixed": [
            ("honestly", "anywhere", 0.03, 0.97),
            ("after lunch", "anywhere", 0.03, 0.85),
            ("Written with voice typing", "end", 0.03, 0.90),
            ("old town", "anywhere", 0.10, 0.90),
            ("Wednesday", "anywhere", 0.30, 0.97),
        ],
    },
}
# Fixed phrases need no word importance, so few rows are explained.
SMALL_DIAGNOSIS = {"candidates.max_examples": 0, "candidates.random_examples": 2, "features.rare_words": 0}
SIZE_PARAMS: dict[str, dict[str, Any]] = {
    "sst2": {"data.max_train_rows": 3000, "ensemble": {"minilm": MINILM}},
    "banking77": {},
}
MIN_LEARNED_DROP = 0.10
MAX_RANK = 10
SHUFFLE_COUNT = 20
# A phrase is assigned enough labels that it occurs in at most this fraction of their rows.
MAX_RATE = 0.75


def build_plant_params(scenario: Sequence[tuple[str, str, float, float]], train: list[Example]) -> list[dict[str, Any]]:
    """Return the `data.plant` value for `scenario`, assigning the labels of `train` in a seeded order."""
    classes = group_by_label(train)
    label_order, label_index, shortcuts = create_rng("labels").sample(list(classes), len(classes)), 0, []
    for phrase, position, coverage, strength in scenario:
        labels: list[str] = []
        while MAX_RATE * sum(len(classes[label]) for label in labels) < coverage * strength * len(train):
            labels.append(label_order[label_index % len(label_order)])
            label_index += 1
        shortcuts.append(
            {"phrase": phrase, "position": position, "coverage": coverage, "strength": strength, "labels": labels}
        )
    return shortcuts


def compute_accuracy(model: TaskModel, rows: Sequence[Example]) -> float:
    """Return the fraction of `rows` that `model` predicts correctly."""
    return fmean(evaluation.correct for evaluation in model.evaluate_rows(rows))


def print_results(directory: Path, reference: TaskModel) -> None:
    """Print the detection and repair results in `directory`; `reference` was trained without planted phrases."""
    planted = read_json(directory / paths.PROVENANCE, Provenance).planted
    test = remove_shortcuts(
        read_records(directory / paths.INTERNAL_TEST, Example), [association.feature for association in planted]
    )
    findings = read_json(directory / paths.SHORTCUTS, list[Finding])
    baseline = load_for_inference(directory / paths.MEMBERS / "minilm", RuntimeOptions())
    for association in planted:
        insertion_rows = [row for row in test if row.label not in association.labels][::3]
        counter_rows = build_counter_rows(insertion_rows, [association], [], baseline.encode_inputs, seed=0)
        accuracy_drop = compute_accuracy(baseline, insertion_rows) - compute_accuracy(baseline, counter_rows)
        ranks = [rank for rank, finding in enumerate(findings) if finding.phrase == association.feature.name]
        is_detected = bool(ranks) and ranks[0] < MAX_RANK and findings[ranks[0]].verdict == "shortcut"
        description = f"rank {ranks[0] + 1}, {findings[ranks[0]].verdict}" if ranks else "no finding"
        detection = f"learned {accuracy_drop >= MIN_LEARNED_DROP}, found {is_detected} ({description})"
        print(f"RESULT {association.feature.text!r}: cost {accuracy_drop:.1%}, {detection}")
    names = {association.feature.name for association in planted}
    print("RESULT other shortcuts:", [f.phrase for f in findings if f.verdict == "shortcut" and f.phrase not in names])
    counter = build_counter_rows(test, planted, [], baseline.encode_inputs, seed=0)
    best = load_for_inference(directory / paths.BEST, RuntimeOptions())
    for name, model in {"never planted": reference, "baseline": baseline, "recommended": best}.items():
        clean_accuracy, counter_accuracy = compute_accuracy(model, test), compute_accuracy(model, counter)
        print(f"RESULT {name}: clean {clean_accuracy:.1%}, counter {counter_accuracy:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SCENARIOS)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", help="one scenario")
    arguments = parser.parse_args()
    name = arguments.name
    # Where the settings are those of `public_sets`, its project is reused for the reference model.
    unplanted = ScratchProject(arguments.directory / (f"{name}_unplanted" if SIZE_PARAMS[name] else name))
    unplanted.write_params(RUNS[name] | SIZE_PARAMS[name])
    unplanted.run_dvc("repro", "train@minilm")
    train = read_records(unplanted.directory / paths.TRAIN, Example)
    settings = load_settings(unplanted.directory / paths.PARAMS).candidates
    candidate_counts = [
        len(find_candidates(shuffle_labels(train, seed), settings).items) for seed in range(SHUFFLE_COUNT)
    ]
    print(f"RESULT features associated with shuffled labels, by seed: {candidate_counts}")
    for title, scenario in SCENARIOS[name].items():
        if arguments.only in (None, title):
            project = ScratchProject(arguments.directory / f"{name}_{title}")
            project.write_params(
                RUNS[name] | SIZE_PARAMS[name] | SMALL_DIAGNOSIS | {"data.plant": build_plant_params(scenario, train)}
            )
            project.run_dvc("repro", "export")
            print(f"RESULT {name}, {title}")
            reference = load_for_inference(unplanted.directory / paths.MEMBERS / "minilm", RuntimeOptions())
            print_results(project.directory, reference)


if __name__ == "__main__":
    main()
