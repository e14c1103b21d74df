"""Stage `quality`: BLEU, chrF, ROUGE, self-BLEU and perplexity of one method's new rows."""

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.pipeline.store import ArtifactStore
from spurless.text_metrics.generated_rows import score_generated_rows


def run_stage(settings: Settings, store: ArtifactStore, method: str) -> None:
    """Score the new rows of `method` in `store` against their sources, with the models of `settings`."""
    new_rows, train = store.read_rows(paths.NEW_ROWS / f"{method}.parquet"), store.read_rows(paths.TRAIN)
    quality = score_generated_rows(new_rows, train, settings.quality, settings.seed)
    store.write_artifact(paths.QUALITY / f"{method}.json", quality)
