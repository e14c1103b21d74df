"""Stage `explain_repair`: a few of the baseline's errors, with word importance before and after the repair."""

from dataclasses import replace
from pathlib import Path

from spurless.attribution.results import Importance
from spurless.config import paths
from spurless.config.settings import BASELINE, MAIN_TEST, Settings
from spurless.evaluation.predictions import Prediction
from spurless.evaluation.recommendation import Comparison
from spurless.evaluation.repair_examples import select_featured_method, select_repair_examples
from spurless.evaluation.strength import Strengths
from spurless.examples import Example
from spurless.features.association import Association
from spurless.files import read_records
from spurless.pipeline.sharding import create_model_loader
from spurless.pipeline.store import ArtifactStore
lazy from spurless.attribution.explain import explain_rows
lazy from spurless.evaluation.variants import open_model_directory


def compute_importance(settings: Settings, model_directory: Path, rows: list[Example]) -> list[dict[str, Importance]]:
    """Return the word importance of each of `rows` for its label, by method, under the model in `model_directory`."""
    model = create_model_loader(settings, model_directory).resource
    return [item.importance for item in explain_rows(model, rows, settings.attribute, settings.seed)]


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Select the examples from the test rows in `store`, and explain them by the attribution `settings`."""
    curves = store.read_json(paths.STRENGTHS, Strengths).curves[0]
    method = select_featured_method(store.read_json(paths.COMPARISON, Comparison).recommended, list(curves))
    test_name = MAIN_TEST if MAIN_TEST in settings.tests else paths.INTERNAL_TEST_NAME
    selection = select_repair_examples(
        store.read_rows(paths.TESTS / f"{test_name}.parquet"),
        read_records(store / paths.PREDICTIONS, Prediction),
        store.read_json(paths.TO_REPAIR, list[Association]),
        method,
        settings.seed,
    )
    if selection.examples and method != BASELINE:
        rows, baseline = [example.row for example in selection.examples], store / paths.MEMBERS / settings.repair.member
        before = compute_importance(settings, baseline, rows)
        with open_model_directory(baseline, store / paths.RETRAINED / method, curves[method].chosen) as directory:
            after = compute_importance(settings, directory, rows)
        examples = [
            replace(example, importance={BASELINE: old, method: new})
            for example, old, new in zip(selection.examples, before, after, strict=True)
        ]
        selection = replace(selection, examples=examples)
    store.write_artifact(paths.REPAIR_EXAMPLES, selection)
