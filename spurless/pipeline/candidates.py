"""Stage `candidates`: features associated with a label, and those that the user or the previous audit names."""

import logging
from functools import cache

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.diagnosis.candidates import TrackedFeatures, find_candidates
from spurless.diagnosis.results import ClusterProposal
from spurless.diagnosis.tracking import parse_watchlist
from spurless.evaluation.history import read_previous_snapshot
from spurless.examples import shuffle_rows
from spurless.pipeline.sharding import create_model_loader
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.registry import get_task
lazy from spurless.diagnosis.intervention import InterventionRunner


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Find the candidates in the training rows of `store`, within the limits of `settings`."""
    train, previous = store.read_rows(paths.TRAIN), read_previous_snapshot(store.directory)

    @cache
    def load_runner() -> InterventionRunner:
        loader = create_model_loader(settings, store / paths.MEMBERS / settings.repair.member)
        return InterventionRunner(loader.build, ["the"], settings.seed, *loader.models)

    tracked = TrackedFeatures(
        [entry.get_association() for entry in previous.flagged] if previous else [],
        read_verdict_overrides(store / paths.VERDICTS),
        parse_watchlist(settings.features.watchlist),
        lambda feature: load_runner().infer_label(feature, shuffle_rows(train, "watch")),
    )
    clusters = store.read_json(paths.CLUSTERS, list[ClusterProposal])
    candidates = find_candidates(train, settings.candidates, tracked, clusters, get_task(settings).tests_only_phrases)
    store.write_artifact(paths.CANDIDATES, candidates)
    logging.getLogger(__name__).info("%d features will be tested", len(candidates.items))
