"""Stage `ingest_test`: one extra test set."""

import logging

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.ingestion import read_test_set


def run_stage(settings: Settings, store: ArtifactStore, name: str) -> None:
    """Write the test set `name` of `settings` to `store`, without the training and validation rows."""
    seen_rows = store.read_rows(paths.TRAIN) + store.read_rows(paths.VALIDATION)
    rows = read_test_set(settings.tests[name], settings, seen_rows)
    store.write_artifact(paths.TESTS / f"{name}.parquet", rows)
    logging.getLogger(__name__).info("%s: %d rows that training and validation have not seen", name, len(rows))
