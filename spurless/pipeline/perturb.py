"""Stage `perturb`: one repair method's training spec, its control, and the outcome of each attempt to write a row."""

import logging

from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions, merge_label_descriptions
from spurless.config.repair_methods import EXTRA_EXAMPLES, REPAIR_METHODS, get_method_parts
from spurless.config.settings import Settings
from spurless.diagnosis.results import Candidates
from spurless.features.association import Association
from spurless.pipeline.sharding import create_executor, create_model_loader
from spurless.pipeline.store import ArtifactStore
from spurless.repair.combination import run_methods
from spurless.repair.context import RepairContext
from spurless.repair.control import build_control
from spurless.repair.results import SourceRow, summarize_attempts
from spurless.training.spec import ControlledSpec

_logger = logging.getLogger(__name__)


def run_stage(settings: Settings, store: ArtifactStore, method: str) -> None:
    """Run the repair `method` with `settings` on the shortcuts and source rows in `store`."""
    train, descriptions = store.read_rows(paths.TRAIN), store.read_json(paths.LABEL_DESCRIPTIONS, LabelDescriptions)
    loader = create_model_loader(settings, store / paths.MEMBERS / settings.repair.member)
    context = RepairContext(
        method=REPAIR_METHODS[EXTRA_EXAMPLES],
        settings=settings,
        train=train,
        shortcuts=store.read_json(paths.TO_REPAIR, list[Association]),
        neutral_words=store.read_json(paths.CANDIDATES, Candidates).neutral_words,
        sources=store.read_json(paths.SOURCES, list[SourceRow]),
        label_descriptions=merge_label_descriptions(descriptions, settings.task, {row.label for row in train}),
        load_baseline=lambda: loader.resource,
        validation_rows=store.read_rows(paths.VALIDATION),
        executor=create_executor(settings, store),
        extra_examples=store.read_rows(paths.EXTRA_EXAMPLES) if settings.repair.extra_examples else [],
    )
    result = run_methods(context, get_method_parts(method))
    specs = ControlledSpec(result.to_spec(), build_control(context, result))
    store.write_artifact(paths.SPECS / f"{method}.json", specs)
    store.write_artifact(paths.NEW_ROWS / f"{method}.parquet", result.rows)
    store.write_artifact(paths.ATTEMPTS / f"{method}.json", result.attempts)
    summary = "nothing to repair" if result.is_empty and not result.attempts else result.describe_changes()
    _logger.info("%s: %s", method, summary)
    if result.attempts:
        _logger.info("%s: %s", method, summarize_attempts(result.attempts))
