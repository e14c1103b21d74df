"""Solvers on the five folds of MAWPS or ASDiv-A, pooled: with the question, without it, and with words shuffled.

    python -m benchmarks.folds mawps gts constrained --out DIR

Training is the same as in the pipeline; the diagnosis is skipped. Completed folds in DIR are reused.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from benchmarks.project import ROOT
from spurless.config.settings import MAIN_TEST, Settings
from spurless.evaluation.metrics import group_by_slice
from spurless.evaluation.predictions import EvaluationItem, Prediction, build_predictions, list_rows
from spurless.files import read_json, write_json
from spurless.models.interface import RuntimeOptions
from spurless.project.params import ParamsFile, parse_assignment, read_preset
from spurless.tasks.ingestion import read_dataset
from spurless.tasks.math import model, probes, reference
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import plan_member_training
from spurless.training.record import TrainingRecord

FOLD_COUNT, MAJORITY, _SELECTED_ON_TEST = 5, "majority", "epoch chosen on test"


@dataclass(frozen=True)
class FoldResult:
    settings: Settings
    record: TrainingRecord | None
    predictions: list[Prediction]


def build_settings(preset: str, fold: int, assignments: list[str]) -> Settings:
    """Return the settings of `preset` for `fold`, overridden by KEY=VALUE `assignments`."""
    params = ParamsFile()
    params.update_values(read_preset(preset) | {"data.fold": fold} | dict(map(parse_assignment, assignments)))
    params.directory = ROOT
    return params.to_settings()


def run_fold(settings: Settings, name: str, as_paper: bool) -> FoldResult:
    """Train and evaluate the member `name`. With `as_paper`, the validation rows are added to the training rows."""
    dataset, seed = read_dataset(settings), settings.seed
    if as_paper:
        dataset = replace(dataset, train=dataset.train + dataset.validation, validation=dataset.validation[:1])
    sets = {MAIN_TEST: dataset.test} | probes.build_probe_sets(dataset.test, seed)
    items = [EvaluationItem(set_name, row, "") for set_name, rows in sets.items() for row in rows]
    if name == MAJORITY:
        evaluations = reference.ReferenceModel(dataset.train).evaluate_rows(list_rows(items))
        return FoldResult(settings, None, build_predictions(items, evaluations, name))
    solver = model.create_model(
        settings.ensemble[name], dataset.train, settings.train.max_tokens, seed, RuntimeOptions.from_settings(settings)
    )
    record = fine_tune(
        solver,
        plan_member_training(dataset.train, name, settings),
        dataset.validation,
        settings.train,
        seed,
        dataset.test,
    )
    return FoldResult(settings, record, build_predictions(items, solver.evaluate_rows(list_rows(items)), name))


def pool_accuracies(folds: list[FoldResult]) -> dict[str, float]:
    """Return the accuracy in percent over all `folds`, by test set and slice."""
    correctness, best_on_test = defaultdict(list), []
    for fold in folds:
        for row in fold.predictions:
            correctness[row.set].append(row.correct)
        for (heading, value), rows in group_by_slice(fold.predictions).items():
            if heading in ("wording", "difficulty"):
                correctness[value] += [row.correct for row in rows]
        if fold.record and (best := fold.record.best_on_test) is not None:
            best_on_test += [best] * sum(row.set == MAIN_TEST for row in fold.predictions)
    return {
        name: round(100 * fmean(values), 1)
        for name, values in (correctness | {_SELECTED_ON_TEST: best_on_test}).items()
        if values
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=("mawps", "asdiv_a"))
    parser.add_argument("members", nargs="+", help=f"members of the preset's ensemble, or {MAJORITY}")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument(
        "--as-paper", action="store_true", help="train on all four folds, and select the epoch on the fifth"
    )
    arguments = parser.parse_args()
    for name in arguments.members:
        paths = [
            arguments.out / f"{arguments.preset}-{name}-{fold}{'-paper' * arguments.as_paper}.json"
            for fold in range(FOLD_COUNT)
        ]
        for fold, path in enumerate(paths):
            settings = build_settings(arguments.preset, fold, arguments.set)
            if not path.exists() or read_json(path, FoldResult).settings != settings:
                write_json(path, run_fold(settings, name, arguments.as_paper))
        accuracies = pool_accuracies([read_json(path, FoldResult) for path in paths])
        if arguments.as_paper:
            accuracies = {_SELECTED_ON_TEST: accuracies[_SELECTED_ON_TEST]}
        print(arguments.preset, name, accuracies, flush=True)


if __name__ == "__main__":
    main()
