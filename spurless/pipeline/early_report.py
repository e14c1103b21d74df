"""Stage `early_report`: the diagnosis as a page, available while the repairs train."""

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.files import copy_atomically, write_text
from spurless.pipeline.artifacts import load_diagnosis_artifacts
from spurless.pipeline.store import ArtifactStore
from spurless.report.page import render_page


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Render the diagnosis in `store`, which was made with `settings`."""
    store.prune_stale_outputs(paths.MEMBERS, settings.ensemble)
    write_text(store / paths.EARLY_REPORT, render_page(load_diagnosis_artifacts(settings, store.directory)))
    copy_atomically(store / paths.PREVIOUS, store / paths.COPIES[paths.PREVIOUS])
