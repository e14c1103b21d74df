"""Stage `clusters`: sets of similar rare words that the ensemble's word importance proposes."""

from collections.abc import Sequence
from functools import cache, partial

from spurless.attribution.results import WordScores
from spurless.config import paths
from spurless.config.schema import AttributeSettings
from spurless.config.settings import Settings
from spurless.examples import Example
from spurless.pipeline.sharding import create_executor, create_model_loader
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.registry import get_task
lazy from spurless.attribution.explain import ATTRIBUTION_METHODS, compute_combined_scores
lazy from spurless.diagnosis.clustering import propose_clusters
lazy from spurless.judge.encoders import Embedder

# An excerpt has about ten words, and only one word's rank in it matters.
_COARSE_ATTRIBUTION = AttributeSettings(ig_steps=3, ig_max_steps=3, lime_samples=10)


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Write the clusters that the members of `settings` in `store` propose."""
    store.prune_stale_outputs(paths.MEMBERS, settings.ensemble)
    if not settings.features.rare_words or get_task(settings).tests_only_phrases:
        store.write_artifact(paths.CLUSTERS, [])
        return
    executor = create_executor(settings, store)
    load_embedder = cache(partial(Embedder, settings.judge.embedding_model, settings.batch_tokens))

    def score_words(member: str, rows: Sequence[Example]) -> list[WordScores]:
        methods, loader = [*ATTRIBUTION_METHODS], create_model_loader(settings, store / paths.MEMBERS / member)
        score = partial(compute_combined_scores, methods=methods, settings=_COARSE_ATTRIBUTION, seed=settings.seed)
        return executor.map(loader, score, rows, shard_size=64, description="explaining rare words")

    train, validation = store.read_rows(paths.TRAIN), store.read_rows(paths.VALIDATION)
    proposals = propose_clusters(train, validation, settings, score_words, lambda t: load_embedder().embed_texts(t))
    store.write_artifact(paths.CLUSTERS, proposals)
