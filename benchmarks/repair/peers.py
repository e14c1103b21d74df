"""Trains and scores GroupDRO, and a model that never saw the planted phrases."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from benchmarks.repair.cases import CLEAN, COUNTER, UNPLANTED, Case
from benchmarks.repair.group_dro import train_group_dro
from spurless.config import paths
from spurless.config.settings import BASELINE, MAIN_TEST, VALIDATION, VALIDATION_REVISED, Settings
from spurless.data.dataset import Provenance
from spurless.evaluation.predictions import EvaluationItem, Prediction, build_predictions, list_rows
from spurless.evaluation.strength import Strengths, choose_strength
from spurless.evaluation.variants import open_model_directory
from spurless.examples import Example, subsample_rows
from spurless.execution.executor import Executor
from spurless.models.interface import RuntimeOptions
from spurless.pipeline.compared_models import ComparedModels, find_compared_models
from spurless.pipeline.runner import run_pipeline
from spurless.pipeline.store import ArtifactStore
from spurless.pipeline.train import add_seed_offset
from spurless.tasks.challenge_sets import build_counter_rows, remove_shortcuts
from spurless.tasks.classification.model import load_for_inference

METHOD, GROUP_DRO, NEVER_PLANTED = "auto", "group_dro", "never_planted"
PEERS = Path("peers")


def read_sets(settings: Settings, store: ArtifactStore) -> dict[str, list[Example]]:
    """Return the unedited validation and test sets that the stage `evaluate` scores in `store` under `settings`."""
    validation = subsample_rows(store.read_rows(paths.VALIDATION), settings.evaluate.validation_rows, settings.seed)
    return {
        VALIDATION: validation,
        VALIDATION_REVISED: store.read_rows(paths.VALIDATION_REVISED),
        MAIN_TEST: store.read_rows(paths.INTERNAL_TEST),
        **{name: store.read_rows(paths.TESTS / f"{name}.parquet") for name in settings.tests},
    }


def name_group(label: str, attribute: str) -> str:
    """Return the true group of `label` and `attribute`, named so that the choice of a strength goes by the worst."""
    return f"{label}, {attribute}, shortcut disagrees"


def run_group_dro(case: Case, settings: Settings, store: ArtifactStore, offset: int) -> list[Prediction]:
    """Train GroupDRO from the baseline of the seed `offset`, and choose its strength on the true validation groups."""
    assert case.find_attributes
    train, sets = store.read_rows(paths.TRAIN), read_sets(settings, store)
    rows = [*train, *sets[VALIDATION]]
    attributes = case.find_attributes(settings, rows)
    groups = {row.id: name_group(row.label, value) for row, value in zip(rows, attributes, strict=True)}
    baseline, output = find_compared_models(settings, store)[offset][BASELINE], PEERS / f"{GROUP_DRO}-{offset}"
    train_groups = {row.id: groups[row.id] for row in train}
    train_group_dro(add_seed_offset(settings, str(offset)), store, train, train_groups, baseline, output)
    items = [EvaluationItem(name, row, groups.get(row.id, "")) for name in sets for row in sets[name]]
    selection = [item for item in items if item.set in (VALIDATION, VALIDATION_REVISED)]
    models = ComparedModels(settings, {BASELINE: baseline, GROUP_DRO: store / output}, Executor(), offset)
    candidates = [(GROUP_DRO, strength) for strength in (0, *settings.repair.strengths)]
    trials = models.predict_items(candidates, selection, "strengths")
    curve = choose_strength({strength: trials[name, strength] for name, strength in trials}, settings, True)
    print(f"RESULT GroupDRO, seed offset {offset}: {curve}")
    tests = [item for item in items if item.set not in (VALIDATION, VALIDATION_REVISED)]
    [predictions] = models.predict_items([(GROUP_DRO, curve.chosen)], tests, "test sets").values()
    return predictions


def run_never_planted(settings: Settings, store: ArtifactStore, offset: int) -> list[Prediction]:
    """Score the baseline, the repair and a model of the unplanted rows on all test rows, for the seed `offset`."""
    unplanted = store / PEERS / NEVER_PLANTED
    target = f"train_again@{offset}" if offset else f"train@{settings.repair.member}"
    run_pipeline(UNPLANTED.build_settings(unplanted), unplanted, ["ingest", target])
    reference = paths.get_repeat_directory(BASELINE, offset) if offset else paths.MEMBERS / settings.repair.member
    directories = find_compared_models(settings, store)[offset]
    curve = store.read_json(paths.STRENGTHS, Strengths).curves[offset][METHOD]
    planted = store.read_json(paths.PROVENANCE, Provenance).planted
    clean = remove_shortcuts(store.read_rows(paths.INTERNAL_TEST), [item.feature for item in planted])
    encode = load_for_inference(directories[BASELINE], RuntimeOptions()).encode_inputs
    sets = {CLEAN: clean, COUNTER: build_counter_rows(clean, planted, [], encode, settings.seed)}
    items = [EvaluationItem(name, row, "") for name in sets for row in sets[name]]
    with open_model_directory(directories[BASELINE], directories[METHOD], curve.chosen) as repaired:
        models: Mapping[str, Path] = {
            BASELINE: directories[BASELINE],
            METHOD: repaired,
            NEVER_PLANTED: unplanted / reference,
        }
        return [
            replace(prediction, labels=(), probabilities=())
            for name, directory in models.items()
            for prediction in build_predictions(
                items, load_for_inference(directory, RuntimeOptions()).evaluate_rows(list_rows(items)), name, offset
            )
        ]
