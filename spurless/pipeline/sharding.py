"""The executor and the model loaders of the stages that work in shards."""

from functools import partial
from pathlib import Path

from spurless.config.settings import Settings
from spurless.execution.executor import Executor, Loader, run_in_process
from spurless.models.interface import RuntimeOptions, TaskModel
from spurless.pipeline.store import ArtifactStore
lazy from spurless.execution.cluster import DaskRunner
lazy from spurless.models.hardware import resolve_precision
lazy from spurless.tasks.registry import get_task


def create_executor(settings: Settings, store: ArtifactStore) -> Executor:
    """Create the executor that `settings` selects, which keeps finished shards in the resume directory of `store`."""
    address = settings.execution.scheduler
    return Executor(run_in_process if address is None else DaskRunner(address), store.get_resume_directory())


def create_model_loader(settings: Settings, model_directory: Path) -> Loader[TaskModel]:
    """Create a loader of the trained model in `model_directory`, at the precision of `settings`."""
    runtime = RuntimeOptions(resolve_precision(settings.precision), settings.batch_tokens)
    return Loader(partial(get_task(settings).models.load_for_inference, runtime=runtime), model_directory)
