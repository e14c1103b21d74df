"""Stage `attribute`: one member's word importance, by every attribution method."""

from functools import partial

from spurless.attribution.explain import explain_rows
from spurless.attribution.results import Attributions
from spurless.config import paths
from spurless.config.settings import Settings
from spurless.examples import Example
from spurless.execution.executor import Executor, Loader
from spurless.models.hardware import get_compute_dtype
from spurless.models.interface import TaskModel
from spurless.pipeline.sharding import create_executor, create_model_loader
from spurless.pipeline.store import ArtifactStore


def attribute_rows(
    settings: Settings, model: Loader[TaskModel], rows: list[Example], executor: Executor
) -> Attributions:
    """Explain the predictions of `model` on `rows` through `executor`, and record the `settings` that were used."""
    explain_shard = partial(explain_rows, settings=settings.attribute, seed=settings.seed)
    explanations = executor.map(model, explain_shard, rows, shard_size=16, description="explaining")
    precision = str(get_compute_dtype(settings.precision))
    return Attributions({**dict(settings.attribute), "seed": settings.seed, "precision": precision}, explanations)


def run_stage(settings: Settings, store: ArtifactStore, name: str) -> None:
    """Explain the selected rows in `store` with the member `name` of `settings`."""
    model, rows = create_model_loader(settings, store / paths.MEMBERS / name), store.read_rows(paths.EXPLAINED_ROWS)
    attributions = attribute_rows(settings, model, rows, create_executor(settings, store))
    store.write_artifact(paths.ATTRIBUTIONS / f"{name}.json", attributions)
