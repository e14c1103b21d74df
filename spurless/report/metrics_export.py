"""metrics.json and the data tables of DVC's plots."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import reduce
from itertools import count
from typing import Any

from spurless.config.metric_keys import METRICS_BY_LABEL, format_key_part
from spurless.config.repair_methods import CONTROL_METHOD
from spurless.config.settings import BASELINE, MAIN_TEST, NEW_ROWS, VALIDATION, VALIDATION_WITHOUT_SHORTCUTS
from spurless.evaluation.metric_paths import MetricPath, list_estimates, list_scores
from spurless.evaluation.metrics import Results, SetResult
from spurless.evaluation.predictions import MEMBER_PREFIX
from spurless.report.artifacts import AuditArtifacts

_MAX_PLOTTED_FINDINGS = 20
_VALIDATION_SETS = (VALIDATION, VALIDATION_WITHOUT_SHORTCUTS)

type _SlicePaths = dict[tuple[str, str], tuple[str, str]]
"""The two keys in metrics.json of each (heading, value) pair."""


def build_metrics(audit: AuditArtifacts) -> dict[str, Any]:
    """Build metrics.json of `audit`: numbers only, since DVC silently drops lists and nulls.

    It has no user text but labels and the values of slice columns.
    """
    metrics: dict[str, Any] = {}
    slice_paths = _build_slice_paths(audit.comparison.results)
    for model, sets in audit.comparison.results.items():
        section, _, key = model.rpartition(".")
        parent, by_class = metrics.setdefault(section, {}) if section else metrics, not model.startswith(MEMBER_PREFIX)
        parent[key] = {
            name: _build_set_metrics(result, slice_paths, by_class and name not in _VALIDATION_SETS)
            for name, result in sets.items()
        }
        if record := audit.training_records.get(model):
            parent[key][MAIN_TEST]["accuracy_if_chosen_on_test"] = record.best_on_test
    for method in audit.trained_methods:
        metrics[method]["strength"] = audit.curves[method].chosen
        metrics[method][NEW_ROWS] = _build_generation_metrics(audit, method) if audit.new_rows[method] else None
    if CONTROL_METHOD in audit.settings.repair.methods:
        metrics[CONTROL_METHOD] = next(iter(metrics.get("controls", {}).values()), metrics[BASELINE])
    statistics, recommended = audit.diagnosis.ensemble_statistics, audit.comparison.recommended
    metrics["findings"] = audit.verdict_counts
    metrics["recommended"] = {model: int(model == recommended) for model in (BASELINE, *audit.settings.repair.methods)}
    possibly_seen = int(audit.settings.test_possibly_seen)
    metrics["data"] = {"truncated_share": audit.truncated_fraction, f"{MAIN_TEST}_possibly_seen": possibly_seen}
    metrics["attribution"] = {name: asdict(member) for name, member in statistics.members.items()}
    metrics["duplication"] = {method: pairs for method, pairs in statistics.duplication.items() if pairs}
    return dict(normalize_metrics(metrics))


def _build_generation_metrics(audit: AuditArtifacts, method: str) -> dict[str, Any]:
    quality = audit.quality[method]
    metrics: dict[str, Any] = {name: value for name, value in vars(quality.scores).items() if isinstance(value, float)}
    metrics |= {"rows": len(audit.new_rows[method]), "flipped": audit.count_flipped_rows(method)}
    if summary := audit.attempt_summaries.get(method):
        metrics |= {"yield": summary.kept_fraction, "spurious_kept": summary.spurious_kept_fraction}
        metrics["attempts"] = summary.outcome_counts
    return metrics | {"source_perplexity": quality.source_perplexity}


def _nest_values(values: Mapping[MetricPath, float]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (*parents, key), value in values.items():
        reduce(lambda node, name: node.setdefault(name, {}), parents, tree)[key] = value
    return tree


def _build_keys(names: Iterable[str]) -> dict[str, str]:
    """Return a distinct key without dots, commas or spaces for each of `names`. A valid name keeps its key."""
    keys: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (format_key_part(name) != name, name)):
        stem = format_key_part(name)
        candidates = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        keys[name] = next(key for key in candidates if key not in keys.values())
    return keys


def _build_slice_paths(results: Results) -> _SlicePaths:
    """Assign keys over all `results`, so that a slice has the same path in every model and set."""
    values = defaultdict[str, set[str]](set)
    for result in (result for sets in results.values() for result in sets.values()):
        for heading, subsets in result.slices.items():
            values[heading].update(subsets)
    return {
        (heading, value): (heading_key, value_key)
        for heading, heading_key in _build_keys(values).items()
        for value, value_key in _build_keys(values[heading]).items()
    }


def _build_slice_metrics(result: SetResult, paths: _SlicePaths) -> dict[str, Any]:
    metrics: dict[str, Any] = {}
    for heading, subsets in result.slices.items():
        for value, subset in subsets.items():
            (heading_key, value_key), (low, high) = paths[heading, value], subset.interval
            numbers = {"by": subset.accuracy, "by_low": low, "by_high": high, "by_rows": subset.rows}
            for name, number in numbers.items():
                metrics.setdefault(name, {}).setdefault(heading_key, {})[value_key] = number
    return metrics


def _build_set_metrics(result: SetResult, slice_paths: _SlicePaths, by_class: bool) -> dict[str, Any]:
    """A metric by label is left out of a probe, and without `by_class`, unless it has an interval."""
    if result.is_probe or not by_class:
        kept = {name: value for name, value in result.point_scores.items() if not name.startswith(METRICS_BY_LABEL)}
        result = replace(result, point_scores=kept)
    return {
        **_nest_values(list_scores(result)),
        "over_seeds": result.over_seeds and _nest_values(list_estimates(result.over_seeds)),
        **_build_slice_metrics(result, slice_paths),
    }


def normalize_metrics(value: Any) -> Any:
    """Round the numbers in the tree `value` to four decimals, and drop its nulls."""
    if isinstance(value, dict):
        return {key: normalize_metrics(child) for key, child in value.items() if child is not None}
    return round(value, 4)


def build_plot_tables(audit: AuditArtifacts) -> dict[str, list[dict[str, Any]]]:
    """Return the rows of each DVC plot of `audit`, by plot name."""
    accuracy = [
        {"model_and_set": f"{name}: {model}", "accuracy": result.scores["accuracy"].value}
        for model, sets in audit.comparison.results.items()
        for name, result in sets.items()
        if not model.startswith(MEMBER_PREFIX)
    ]
    reliance = [
        {"phrase": f"{finding.phrase} ({finding.verdict})", "loss": finding.cost}
        for finding in audit.findings
        if finding.evidence == "edits"
    ][:_MAX_PLOTTED_FINDINGS]
    validations = audit.training[audit.settings.repair.member].checks
    training = [{"step": validation.step, "accuracy": validation.accuracy} for validation in validations]
    return {
        "accuracy": accuracy,
        # DVC cannot plot an empty table.
        "reliance": reliance or [{"phrase": "(no findings)", "loss": 0}],
        "training": training or [{"step": 0, "accuracy": audit.get_accuracy(BASELINE, VALIDATION)}],
    }
