"""Stage `ingest_extra`: the rows of `repair.extra_examples`."""

import logging

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.ingestion import read_extra_examples

_logger = logging.getLogger(__name__)


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Write the extra examples of `settings`, if any, to `store`, without the validation and test rows."""
    test_names = [paths.INTERNAL_TEST_NAME, *settings.tests]
    store.prune_stale_outputs(paths.TESTS, test_names, ".parquet")
    if not (path := settings.repair.extra_examples):
        store.write_artifact(paths.EXTRA_EXAMPLES, [])
        return
    files = [paths.VALIDATION, paths.VALIDATION_REVISED, *(paths.TESTS / f"{name}.parquet" for name in test_names)]
    held_out = [row for file in files for row in store.read_rows(file)]
    rows, issues = read_extra_examples(path, settings, store.read_rows(paths.TRAIN), held_out)
    store.write_artifact(paths.EXTRA_EXAMPLES, rows)
    for issue in issues:
        _logger.info("%s Rows affected: %d.", issue.message, len(issue.rows))
    _logger.info("%s: %d rows to repair with", path.name, len(rows))
