"""Stage `export`: the recommended model with its card, and the repaired training set."""

from spurless.config import paths
from spurless.config.settings import BASELINE, Settings
from spurless.data.export import LossTerms
from spurless.errors import SpurlessError
from spurless.files import copy_atomically, write_atomically, write_text
from spurless.models.interpolation import write_interpolated_model
from spurless.pipeline.artifacts import load_audit_artifacts
from spurless.pipeline.store import ArtifactStore
from spurless.report.model_card import render_model_card
from spurless.tasks.ingestion import open_data_source
from spurless.tasks.registry import get_task
from spurless.training.spec import TrainingSpec


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Export the audit in `store`. The training set has the columns of the source file in `settings`."""
    for directory in (paths.ATTEMPTS, paths.QUALITY):
        store.prune_stale_outputs(directory, settings.repair.methods, ".json")
    audit = load_audit_artifacts(settings, store.directory)
    name = audit.comparison.recommended
    baseline = store / paths.MEMBERS / settings.repair.member
    source, train = open_data_source(settings), store.read_rows(paths.TRAIN)
    if any(row.id not in source.records for row in train):
        raise SpurlessError(
            f"{settings.data.source} changed after it was split, and no longer has every training row. "
            "The stage ingest must run again."
        )
    spec, card = audit.specs.get(audit.featured_method, TrainingSpec()), render_model_card(audit)
    terms = LossTerms(spec.sample_weights, spec.logit_offsets)
    with write_atomically(store / paths.BEST) as best_directory:
        if name == BASELINE:
            copy_atomically(baseline, best_directory)
        else:
            write_interpolated_model(
                baseline, store / paths.RETRAINED / name, audit.curves[name].chosen, best_directory
            )
        write_text(best_directory / "README.md", card)
        with write_atomically(store / paths.REPAIRED) as data_directory:
            get_task(settings).reading.write_training_set(data_directory, source, train, spec.rows, terms)
