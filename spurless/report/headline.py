"""headline.json: the few metrics to compare between runs. No key depends on which method is recommended."""

from typing import Any

from spurless.config.metric_keys import WORST_GROUP, split_metric_key
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, WITHOUT_SHORTCUTS
from spurless.evaluation.metric_paths import get_score
from spurless.report.artifacts import AuditArtifacts
from spurless.report.metrics_export import normalize_metrics


def build_headline(audit: AuditArtifacts) -> dict[str, Any]:
    """Build headline.json of `audit`. Its keys contain no label and no feature."""
    recommended = audit.comparison.recommended
    headline = {
        "findings": audit.verdict_counts | {"awaiting_verdict": len(audit.unreviewed_findings)},
        BASELINE: _build_model_metrics(audit, BASELINE),
        "recommended": _build_model_metrics(audit, recommended)
        | {"strength": audit.curves[recommended].chosen if audit.is_repaired else 0},
    }
    return dict(normalize_metrics(headline))


def _build_model_metrics(audit: AuditArtifacts, model: str) -> dict[str, Any]:
    results = audit.comparison.results[model]
    set_names = (MAIN_TEST, WITHOUT_SHORTCUTS, COUNTER, *audit.settings.tests)
    metrics: dict[str, Any] = {
        name: {"accuracy": audit.get_accuracy(model, name)} for name in set_names if name in results
    }
    metrics[MAIN_TEST][WORST_GROUP] = results[MAIN_TEST].worst_group_accuracy if audit.has_worst_group else None
    if objective := audit.settings.compare.objective:
        set_name, metric = split_metric_key(objective)
        # `setdefault` keeps the metrics of a test set that is named `objective`.
        metrics.setdefault("objective", {})["value"] = (
            get_score(results[set_name], metric) if set_name in results else None
        )
    return metrics
