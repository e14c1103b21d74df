"""Stages `retrain` and `retrain_again`: the audited member, trained by one method's spec and by its control's."""

from pathlib import Path

lazy import torch

from spurless.config import paths
from spurless.config.settings import BASELINE, Settings
from spurless.examples import Example
from spurless.files import copy_atomically, write_atomically, write_text
from spurless.models.hub import read_config
from spurless.models.interface import RuntimeOptions, TaskModel
from spurless.pipeline.store import ArtifactStore
from spurless.pipeline.train import add_seed_offset, fit_and_save
from spurless.tasks.registry import get_task
from spurless.training.plan import TrainingPlan, plan_repair_training
from spurless.training.spec import ControlledSpec, TrainingSpec
lazy from spurless.models.frozen_layers import ActivationCache, count_freezable_layers
lazy from spurless.training.ddp import join_ranks


def prepare_repair(
    settings: Settings, train: list[Example], spec: TrainingSpec, baseline_directory: Path
) -> tuple[TaskModel, TrainingPlan]:
    """Return the initial model, from `baseline_directory` or `settings`, and its plan for `train` and `spec`."""
    layer_count = count_freezable_layers(read_config(str(baseline_directory))) if spec.adjusts_loss else 0
    plan = plan_repair_training(train, spec, settings, layer_count)
    models, runtime = get_task(settings).models, RuntimeOptions.from_settings(settings)
    if plan.from_baseline:
        return models.load_for_training(str(baseline_directory), runtime), plan
    member, max_tokens = settings.audited_member, settings.train.max_tokens
    return models.create_model(member, plan.rows, max_tokens, settings.seed, runtime), plan


def run_stage(settings: Settings, store: ArtifactStore, method: str, seed_offset: str | None = None) -> None:
    """Train the model of `method` and its control into `store`, under the seed of `settings` plus any `seed_offset`."""
    baseline, output = paths.MEMBERS / settings.repair.member, paths.RETRAINED / method
    if seed_offset is not None:
        settings = add_seed_offset(settings, seed_offset)
        baseline, output = (paths.get_repeat_directory(name, seed_offset) for name in (BASELINE, method))
    specs, control = store.read_json(paths.SPECS / f"{method}.json", ControlledSpec), paths.CONTROLS / output.name
    if specs.repair.is_empty:
        copy_atomically(store / baseline, store / output)
        with write_atomically(store / control) as directory:  # DVC does not restore an empty directory.
            write_text(directory / "README.md", "The method changed nothing, so it has no control.\n")
        return
    train, cache = store.read_rows(paths.TRAIN), None
    for spec, directory in ((specs.repair, output), (specs.control, control)):
        model, plan = prepare_repair(settings, train, spec, store / baseline)
        cache = cache or ActivationCache(plan.frozen_layers, torch.bfloat16)
        fit_and_save(settings, store, model, plan, directory, cache)
    join_ranks()
