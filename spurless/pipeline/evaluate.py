"""Stage `evaluate`: every model's prediction for the test, validation and probe rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from spurless.config import paths
from spurless.config.objective import check_metric_keys
from spurless.config.settings import COUNTER, MAIN_TEST, Settings
from spurless.data.dataset import Provenance
from spurless.diagnosis.removability import find_removable, select_scorer
from spurless.evaluation.predictions import MEMBER_PREFIX, Prediction, build_predictions, evaluate_shard, list_rows
from spurless.evaluation.sets import SetBuilder
from spurless.evaluation.strength import Strengths
from spurless.examples import Example, subsample_rows
from spurless.execution.executor import Executor
from spurless.features.association import Association
from spurless.models.attention import AttendedWord
from spurless.models.interface import RuntimeOptions
from spurless.pipeline.compared_models import ComparedModels, find_compared_models
from spurless.pipeline.sharding import create_executor, create_model_loader
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.registry import get_task


@dataclass(frozen=True)
class EvaluationInputs:
    train: list[Example]
    validation: list[Example]
    validation_revised: list[Example]
    test_sets: dict[str, list[Example]]
    shortcuts: list[Association]
    planted: list[Association]
    member_directories: dict[str, Path]
    compared_directories: dict[int, dict[str, Path]]
    """As `find_compared_models` gives them."""


def evaluate_models(
    settings: Settings, inputs: EvaluationInputs, executor: Executor
) -> tuple[list[Prediction], Strengths, list[Example]]:
    """Return the predictions of all models in `inputs`, the repairs' strengths and the counter set."""
    task = get_task(settings)
    check_metric_keys(settings, task.probe_names, {row.label for row in inputs.train})
    model = create_model_loader(settings, inputs.member_directories[settings.repair.member]).resource
    shortcuts = inputs.shortcuts if task.allows_removal else []
    scorer = select_scorer(shortcuts, inputs.train, model)
    removable = find_removable(shortcuts, inputs.train, inputs.validation, scorer, settings.seed)
    builder = SetBuilder(settings, inputs.shortcuts, removable, inputs.planted)
    tests, selection_sets = builder.split_test_sets(inputs.test_sets)
    test_sets = builder.build_test_sets(tests, model.encode_inputs)
    selection_sets |= builder.build_validation_sets(inputs.validation, inputs.validation_revised, model.encode_inputs)
    test_items, selection_items = builder.build_items(test_sets), builder.build_items(selection_sets)
    del model, scorer

    predictions, strengths = list[Prediction](), Strengths({}, has_unremovable=len(removable) < len(shortcuts))
    for repeat, directories in inputs.compared_directories.items():
        models = ComparedModels(settings, directories, executor, repeat)
        rows, strengths.curves[repeat] = models.predict_sets(selection_items, test_items, strengths.has_unremovable)
        predictions += rows
    evaluations = task.reference.ReferenceModel(inputs.train).evaluate_rows(list_rows(test_items))
    predictions += build_predictions(test_items, evaluations, task.reference_name)
    samples = {name: _sample_member_rows(settings, rows) for name, rows in tests.items()}
    for name, directory in inputs.member_directories.items():
        if name != settings.repair.member:
            loader, model_name = create_model_loader(settings, directory), MEMBER_PREFIX + name
            items = builder.build_items(builder.build_test_sets(samples, loader.resource.encode_inputs))
            evaluations = executor.map(
                loader, evaluate_shard, list_rows(items), shard_size=2048, description=model_name
            )
            predictions += build_predictions(items, evaluations, model_name)
    return predictions, strengths, test_sets[COUNTER]


def find_attended_words(
    settings: Settings, directories: Mapping[str, Path], test_rows: list[Example]
) -> dict[str, list[AttendedWord]]:
    """Return, for each member of `settings` in `directories` that exposes it, its attention on some `test_rows`."""
    task, runtime = get_task(settings), RuntimeOptions.from_settings(settings)
    rows = _sample_member_rows(settings, test_rows)
    loaders = {name: partial(task.models.load_for_inference, path, runtime) for name, path in directories.items()}
    words = {name: task.probes.find_attended_words(settings.ensemble[name], loaders[name], rows) for name in loaders}
    return {name: attended for name, attended in words.items() if attended}


def _sample_member_rows(settings: Settings, rows: list[Example]) -> list[Example]:
    """The other members take no part in the recommendation, so a sample of the test rows is enough."""
    return subsample_rows(rows, settings.evaluate.member_rows, settings.seed, min_rows_per_class=1)


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Evaluate the members and the retrained models of `settings` in `store`."""
    test_names = {MAIN_TEST: paths.INTERNAL_TEST_NAME} | {name: name for name in settings.tests}
    store.prune_stale_outputs(paths.TESTS, [paths.INTERNAL_TEST_NAME, *settings.tests], ".parquet")
    store.prune_stale_outputs(paths.MEMBERS, settings.ensemble)
    store.prune_stale_outputs(paths.NEW_ROWS, settings.repair.methods, ".parquet")
    inputs = EvaluationInputs(
        train=store.read_rows(paths.TRAIN),
        validation=store.read_rows(paths.VALIDATION),
        validation_revised=store.read_rows(paths.VALIDATION_REVISED),
        test_sets={name: store.read_rows(paths.TESTS / f"{stem}.parquet") for name, stem in test_names.items()},
        shortcuts=store.read_json(paths.TO_REPAIR, list[Association]),
        planted=store.read_json(paths.PROVENANCE, Provenance).planted,
        member_directories={name: store / paths.MEMBERS / name for name in settings.ensemble},
        compared_directories=find_compared_models(settings, store),
    )
    predictions, strengths, counter_rows = evaluate_models(settings, inputs, create_executor(settings, store))
    store.write_artifact(paths.PREDICTIONS, predictions)
    store.write_artifact(paths.STRENGTHS, strengths)
    store.write_artifact(paths.COUNTER_ROWS, counter_rows)
    attention = find_attended_words(settings, inputs.member_directories, inputs.test_sets[MAIN_TEST])
    store.write_artifact(paths.ATTENTION, attention)
