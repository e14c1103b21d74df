"""Stage `compare`: metrics with intervals, and the recommended model."""

from spurless.config import paths
from spurless.config.objective import list_named_metrics
from spurless.config.settings import Settings
from spurless.evaluation.metrics import summarize_predictions
from spurless.evaluation.predictions import Prediction
from spurless.evaluation.recommendation import Comparison, recommend_model
from spurless.evaluation.strength import Strengths
from spurless.files import read_records
from spurless.pipeline.store import ArtifactStore


def compare_models(settings: Settings, predictions: list[Prediction], strengths: Strengths) -> Comparison:
    """Summarize `predictions` and recommend the baseline or one of the methods of `settings`, at its `strengths`."""
    methods, named_metrics = settings.repair.compared_methods, list_named_metrics(settings)
    results = summarize_predictions(predictions, settings.compare, settings.seed, methods, named_metrics)
    return recommend_model(results, predictions, settings, list(strengths.curves[0]), strengths.has_unremovable)


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Compare the predictions in `store` by the criteria of `settings`."""
    predictions = read_records(store / paths.PREDICTIONS, Prediction)
    strengths = store.read_json(paths.STRENGTHS, Strengths)
    store.write_artifact(paths.COMPARISON, compare_models(settings, predictions, strengths))
