"""A run's metrics as Prefect artifacts. Phrases and label names are omitted, since a server has other readers."""

import json
from typing import Any

from prefect.artifacts import create_table_artifact

from spurless.config import paths
from spurless.evaluation.gate import GateResult

_MEASURES = ("accuracy", "macro_f1", "both_right", "worst_group_accuracy")
_COUNT_SECTIONS, _MODEL_SECTIONS = ("findings", "recommended"), ("members", "controls")


def select_headline_metrics(metrics: dict[str, Any]) -> dict[str, float]:
    """Flatten `metrics` to dotted keys. Deeper keys are omitted: they name the data's labels and categories."""
    models = metrics | {f"{key}.{name}": sets for key in _MODEL_SECTIONS for name, sets in metrics.get(key, {}).items()}
    strengths = {
        f"{model}.strength": sets["strength"]
        for model, sets in metrics.items()
        if isinstance(sets.get("strength"), int | float)
    }
    counts = {f"{key}.{name}": value for key in _COUNT_SECTIONS for name, value in metrics.get(key, {}).items()}
    return (
        counts
        | strengths
        | {
            f"{model}.{name}.{measure}": scores[measure]
            for model, sets in models.items()
            for name, scores in sets.items()
            for measure in _MEASURES
            if isinstance(scores, dict) and isinstance(scores.get(measure), int | float)
        }
    )


def read_current_metrics() -> dict[str, float]:
    """Return the headline metrics of the workspace; none before a first run or during a merge."""
    try:
        return select_headline_metrics(json.loads(paths.METRICS.read_bytes()))
    except OSError, ValueError:
        return {}


def publish_metrics(old: dict[str, float], new: dict[str, float]) -> None:
    """Publish the `old` and the `new` value of each metric as a table."""
    changes = {key: round(new[key] - old[key], 4) for key in new.keys() & old.keys()}
    rows = [
        {"metric": key, "before": old.get(key), "now": new.get(key), "change": changes.get(key)} for key in new | old
    ]
    create_table_artifact(rows, key="spurless-metrics", description="The metrics before and after this run")


def publish_gate(gate: GateResult) -> None:
    """Publish the checks of `gate` as a table."""
    rows = [{"check": row.name, "result": row.status, "value": row.value, "limit": row.limit} for row in gate.checks]
    create_table_artifact(rows, key="spurless-gate", description=f"The gate {'passed' if gate.passed else 'failed'}")
