"""Stage `ingest`: validated training, validation and test splits."""

import logging

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.ingestion import read_dataset


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Read the data set of `settings` and write its splits to `store`."""
    dataset = read_dataset(settings)
    store.write_artifact(paths.TRAIN, dataset.train)
    store.write_artifact(paths.VALIDATION, dataset.validation)
    store.write_artifact(paths.VALIDATION_REVISED, dataset.validation_revised)
    store.write_artifact(paths.INTERNAL_TEST, dataset.test)
    store.write_artifact(paths.LABEL_DESCRIPTIONS, dataset.label_descriptions)
    store.write_artifact(paths.PROVENANCE, dataset.provenance)
    logging.getLogger(__name__).info("%s: rows %s", dataset.provenance.name, dataset.provenance.rows)
