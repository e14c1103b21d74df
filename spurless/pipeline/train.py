"""Stages `train` and `train_again`: a member of the ensemble, and the baseline under another seed."""

from pathlib import Path

from spurless.config import paths
from spurless.config.settings import BASELINE, Settings
from spurless.examples import Example
from spurless.files import write_atomically, write_json
from spurless.models.interface import RuntimeOptions, TaskModel
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.registry import check_before_training, get_task
from spurless.training.plan import TrainingPlan, plan_member_training
lazy from spurless.models.frozen_layers import ActivationCache
lazy from spurless.training.checkpoints import PeriodicCheckpoint
lazy from spurless.training.ddp import is_nonzero_rank, join_ranks
lazy from spurless.training.fine_tuning import fine_tune


def prepare_member(settings: Settings, name: str, train: list[Example]) -> tuple[TaskModel, TrainingPlan]:
    """Return the initial model of the member `name` in `settings`, and the plan that fine-tunes it on `train`."""
    check_before_training(settings, train)
    member, models, runtime = settings.ensemble[name], get_task(settings).models, RuntimeOptions.from_settings(settings)
    if member.trained:
        model = models.load_for_training(member.model, runtime, settings.train.max_tokens)
    else:
        model = models.create_model(member, train, settings.train.max_tokens, settings.seed, runtime)
    return model, plan_member_training(train, name, settings)


def add_seed_offset(settings: Settings, seed_offset: str) -> Settings:
    """Return `settings` with `seed_offset`, an item of `repair.more_seeds`, added to the seed."""
    return settings.model_copy(update={"seed": settings.seed + int(seed_offset)})


def fit_and_save(
    settings: Settings,
    store: ArtifactStore,
    model: TaskModel,
    plan: TrainingPlan,
    output: Path,
    cache: ActivationCache | None = None,
) -> None:
    """Fine-tune `model` by `plan` and `settings`, and save it with its training record to `output` in `store`."""
    validation, checkpoints = store.read_rows(paths.VALIDATION), None
    monitored_rows = store.read_rows(paths.INTERNAL_TEST) if settings.train.watch_test else []
    if resume_directory := store.get_resume_directory():  # A stage's outputs differ in their parent directory.
        checkpoints = PeriodicCheckpoint(resume_directory / output.parent.name, settings.execution.checkpoint_seconds)
    record = fine_tune(model, plan, validation, settings.train, settings.seed, monitored_rows, checkpoints, cache)
    if not is_nonzero_rank():
        with write_atomically(store / output) as temporary_directory:
            model.save_model(temporary_directory)
            write_json(temporary_directory / paths.TRAINING_RECORD, record)


def run_stage(settings: Settings, store: ArtifactStore, name: str, output: Path | None = None) -> None:
    """Train the member `name` of `settings` into `output` in `store`, by default the member's directory."""
    model, plan = prepare_member(settings, name, store.read_rows(paths.TRAIN))
    fit_and_save(settings, store, model, plan, output or paths.MEMBERS / name)
    join_ranks()


def run_repeat_stage(settings: Settings, store: ArtifactStore, seed_offset: str) -> None:
    """Train the audited member of `settings` into `store`, with `seed_offset` added to the seed."""
    output = paths.get_repeat_directory(BASELINE, seed_offset)
    run_stage(add_seed_offset(settings, seed_offset), store, settings.repair.member, output)
