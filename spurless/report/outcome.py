"""What the featured repair gained and cost on test rows, and how the user's own test sets moved."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isclose

from spurless.config import metric_keys as keys
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, WITHOUT_SHORTCUTS
from spurless.evaluation.metrics import SetResult
from spurless.report import labels, titles
from spurless.report.artifacts import AuditArtifacts
from spurless.report.changes import Change, assess_change, get_gain, list_confirming_metrics

_WORST_GROUP = (MAIN_TEST, keys.WORST_GROUP)


@dataclass(frozen=True)
class Outcome:
    gains: list[Change]
    """Real rows first. Empty without a trained repair, as are `costs` and `recall_losses`."""
    costs: list[Change]
    recall_losses: list[str]
    test_sets: dict[str, dict[str, Change]]
    """By the name of the user's set, and by metric without its label."""


def build_outcome(audit: AuditArtifacts) -> Outcome:
    """Compare the featured repair of `audit` with the baseline."""
    test_sets = {name: _compare_test_set(audit, name) for name in audit.settings.tests if name != MAIN_TEST}
    if not audit.has_trained_repair:
        return Outcome([], [], [], test_sets)
    baseline, repaired = (audit.comparison.results[model] for model in (BASELINE, audit.featured_method))
    cost_titles = {MAIN_TEST: "Accuracy on all test rows", WITHOUT_SHORTCUTS: "With the shortcuts removed"}
    costs, recall_losses = [], []
    for name in filter(repaired.__contains__, cost_titles):
        costs.append(_create_change(audit, name, "accuracy", cost_titles[name]))
        sentence = describe_recall_losses(baseline[name], repaired[name], audit.format_label).strip()
        recall_losses += [f"{'With the shortcuts removed: ' * (name != MAIN_TEST)}{sentence}"] if sentence else []
    return Outcome(_list_gains(audit), costs, recall_losses, test_sets)


def describe_recall_losses(baseline: SetResult, repaired: SetResult, format_label: Callable[[str], str] = repr) -> str:
    """Name the classes whose recall clearly fell from `baseline` to `repaired`, after a space; empty if none did."""

    def format_changes(names: list[str]) -> str:
        before, after = baseline.class_accuracy, repaired.class_accuracy
        return ", ".join(f"{format_label(name)} from {before[name]:.0%} to {after[name]:.0%}" for name in names)

    if not repaired.recall_losses:
        return ""
    gains = f", and rises for {format_changes(repaired.recall_gains)}" if repaired.recall_gains else ""
    return f" The share of rows found (recall) clearly falls for {format_changes(repaired.recall_losses)}{gains}."


def _create_change(audit: AuditArtifacts, set_name: str, metric: str, title: str) -> Change:
    before, after = (audit.comparison.results[model][set_name] for model in (BASELINE, audit.featured_method))
    is_possibly_seen = audit.settings.test_possibly_seen and set_name in (MAIN_TEST, WITHOUT_SHORTCUTS)
    return Change(
        title + " (possibly seen)" * is_possibly_seen,
        before.values[metric],
        after.values[metric] if audit.has_trained_repair else None,
        assess_change(after, metric),
        get_gain(after, metric),
        audit.settings.repair.seed_count if after.over_seeds else 1,
    )


def _list_gains(audit: AuditArtifacts) -> list[Change]:
    results = audit.comparison.results[audit.featured_method]
    metrics = list_confirming_metrics(results, audit.criterion)
    if audit.shortcuts and audit.has_worst_group:
        metrics.append(_WORST_GROUP)
    metrics += [(COUNTER, "accuracy")] * (COUNTER in results)
    return [
        _describe_gain(audit, *pair) for pair in sorted(dict.fromkeys(metrics), key=lambda pair: pair[0] == COUNTER)
    ]


def _describe_gain(audit: AuditArtifacts, set_name: str, metric: str) -> Change:
    if (set_name, metric) == _WORST_GROUP:
        change = _create_change(audit, set_name, metric, "Accuracy in the worst group")
        before, after = (_describe_worst_group(audit, model) for model in (BASELINE, audit.featured_method))
        groups = before if before == after else f"{before} before, and {after} after"
        return replace(change, note=f"Among unedited test rows, that is {groups}.")
    if (set_name, metric) == (COUNTER, "accuracy"):
        change = _create_change(audit, set_name, metric, audit.report_strings.on_counter)
        return replace(change, note=audit.report_strings.counter_caveat)
    set_title = "Test rows" if set_name == MAIN_TEST else titles.format_set_title(audit, set_name)
    metric_title = titles.format_metric_title(metric, audit.format_label)
    notes = ("Lower is better." * (keys.get_metric_sign(metric) < 0), titles.list_definitions(metric_title))
    is_user_set = set_name != MAIN_TEST and set_name in audit.settings.tests
    title = f"{metric_title} on {set_name}" if is_user_set else f"{set_title}, {metric_title}"
    return replace(_create_change(audit, set_name, metric, title), note=" ".join(notes).strip())


def _describe_worst_group(audit: AuditArtifacts, model: str) -> str:
    """Of the groups with the worst-group accuracy, the largest is one that counts for it."""
    result = audit.comparison.results[model][MAIN_TEST]
    accuracy = result.values[keys.WORST_GROUP]
    name, group = max(result.groups.items(), key=lambda item: (isclose(item[1].accuracy, accuracy), item[1].rows))
    return f"the {group.rows:,} {labels.format_group(name, audit.label_descriptions)}"


def _compare_test_set(audit: AuditArtifacts, set_name: str) -> dict[str, Change]:
    """For two labels, the false positives are those of the rarer label, or of the one that the set lacks."""
    results, metrics = audit.comparison.results[BASELINE], ["accuracy"]
    if len(names := audit.label_descriptions.label_names) == 2:
        row_counts = Counter[str]()
        for name, group in results[MAIN_TEST].groups.items():
            row_counts[labels.split_group_name(name)[0]] += group.rows
        rates = [f"{keys.EQUAL_RECALL_RATE}.{name}" for name in sorted(names, key=row_counts.__getitem__)]
        metrics += [*[rate for rate in rates if rate in results[set_name].values][:1], keys.AUC]
    return {
        metric.partition(".")[0]: _create_change(
            audit, set_name, metric, titles.format_metric_title(metric, audit.format_label)
        )
        for metric in metrics
        if metric in results[set_name].values
    }
