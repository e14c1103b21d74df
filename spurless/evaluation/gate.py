"""The CI gate: threshold checks on a completed audit."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from spurless.config import paths
from spurless.config.metric_keys import MetricLimit, split_metric_key
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, WITHOUT_SHORTCUTS, Settings
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.diagnosis.results import Finding
from spurless.evaluation.history import diff_findings, read_previous_snapshot
from spurless.files import read_json
from spurless.text.escaping import escape_markdown

_MAX_LISTED_NAMES = 20


@dataclass(frozen=True)
class GateCheck:
    name: str
    status: Literal["pass", "fail", "not applicable"]
    value: float | None = None
    limit: float | None = None
    detail: str = ""


@dataclass(frozen=True)
class GateResult:
    passed: bool
    checks: list[GateCheck]

    @property
    def markdown(self) -> str:
        lines = [f"## spurless gate: {'passed' if self.passed else 'failed'}", ""]
        lines += ["| Check | Result | Value | Limit | Detail |", "|---|---|---|---|---|"]
        for check in self.checks:
            numbers = ["" if number is None else f"{number:g}" for number in (check.value, check.limit)]
            status = "**fail**" if check.status == "fail" else check.status
            lines.append(f"| {' | '.join([check.name, status, *numbers, escape_markdown(check.detail)])} |")
        return "\n".join(lines)


def apply_gate(settings: Settings, directory: Path) -> GateResult:
    """Check the results of the project `directory` against `settings.gate`. Unreadable results fail."""
    try:
        findings = read_json(directory / paths.SHORTCUTS, list[Finding])
        metrics = json.loads((directory / paths.METRICS).read_bytes())
        previous = read_previous_snapshot(directory)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        return GateResult(False, [GateCheck("results", "fail", detail=f"They cannot be read; run the audit. {cause}")])
    overrides, changes = read_verdict_overrides(directory / paths.VERDICTS), diff_findings(findings, previous)
    checks = [
        _check_count("new shortcuts", changes.new_shortcuts, overrides, settings.gate.max_new_shortcuts),
        _check_count("new undecided phrases", changes.new_undecided, overrides, settings.gate.max_new_undecided),
        *_check_accuracies(metrics, settings, _explain_missing_counter_set(findings, settings)),
        *_check_metric_limits(metrics, settings.gate.thresholds),
    ]
    if (directory / paths.UNFINISHED).exists():
        checks.append(GateCheck("results", "fail", detail="The last audit did not finish, so these may be older."))
    return GateResult(all(check.status != "fail" for check in checks), checks)


def _check_count(name: str, findings: list[Finding], overrides: Mapping[str, str], limit: int | None) -> GateCheck:
    """Check the number of `findings` without a user verdict. `overrides` apply immediately, without a rerun."""
    unruled = [f for f in findings if f.decided_by != "user" and f.phrase not in overrides]
    detail = f"Rule in verdicts.yaml on {_format_names(unruled)}" if unruled else ""
    status: Any = "not applicable" if limit is None else "pass" if len(unruled) <= limit else "fail"
    return GateCheck(name, status, len(unruled), limit, detail)


def _format_names(findings: list[Finding]) -> str:
    """List the distinct names of `findings`. A feature in both texts of a pair is two findings with one name."""
    names = list(dict.fromkeys(finding.phrase for finding in findings))
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (", ..." if names[_MAX_LISTED_NAMES:] else "")


def _explain_missing_counter_set(findings: list[Finding], settings: Settings) -> str | None:
    """Return why an audit with `findings` and `settings` has no counter set, or None if it must have one."""
    shortcuts = [finding for finding in findings if finding.verdict == "shortcut"]
    has_variations = any(method.generates_variations for method in settings.methods)
    if has_variations or any(finding.tie.feature.can_insert for finding in shortcuts):
        return None
    if not shortcuts:
        return "No shortcut was found."
    return f"There is no counter set, since these shortcuts cannot be inserted: {_format_names(shortcuts)}"


def _check_accuracies(metrics: Any, settings: Settings, missing_counter_reason: str | None) -> list[GateCheck]:
    limits, model = settings.gate, _find_recommended_model(metrics)
    # Measure the loss without the removable shortcuts: accuracy that came from them does not count.
    clean = MAIN_TEST if _get_metric(metrics, f"{BASELINE}.{WITHOUT_SHORTCUTS}.accuracy") is None else WITHOUT_SHORTCUTS
    counter_key, *clean_keys = (f"{m}.{s}.accuracy" for m, s in ((model, COUNTER), (BASELINE, clean), (model, clean)))
    counter, before, after = (_get_metric(metrics, key) for key in (counter_key, *clean_keys))
    loss = None if before is None or after is None else round(before - after, 4)
    loss_key = " minus ".join(clean_keys)
    return [
        _check_threshold("counter accuracy", counter, limits.min_counter_accuracy, counter_key, is_minimum=True)
        if missing_counter_reason is None
        else GateCheck("counter accuracy", "not applicable", detail=missing_counter_reason),
        _check_threshold("loss of clean accuracy", loss, limits.max_accuracy_loss, loss_key, is_minimum=False),
    ]


def _check_metric_limits(metrics: Any, limits: Sequence[MetricLimit]) -> Iterator[GateCheck]:
    """Check each bound of `limits`. A key can contain a label, so it is kept out of the name, which Prefect gets."""
    model = _find_recommended_model(metrics)
    for number, limit in enumerate(limits, start=1):
        is_set_key = _find_node(metrics, f"{model}.{split_metric_key(limit.metric)[0]}") is not None
        key = f"{model}.{limit.metric}" if is_set_key and _get_metric(metrics, limit.metric) is None else limit.metric
        for side, bound in (("min", limit.min), ("max", limit.max)):
            if bound is not None:
                name = f"threshold {number} ({side})"
                yield _check_threshold(name, _get_metric(metrics, key), bound, key, is_minimum=side == "min")


def _find_recommended_model(metrics: Any) -> str:
    flags = _find_node(metrics, "recommended")
    models = [model for model, is_recommended in flags.items() if is_recommended] if isinstance(flags, dict) else []
    return models[0] if models else "<recommended>"


def _check_threshold(name: str, value: float | None, limit: float | None, key: str, is_minimum: bool) -> GateCheck:
    if limit is None:
        return GateCheck(name, "not applicable", value, detail=key)
    if value is None:
        return GateCheck(name, "fail", None, limit, f"Missing from {paths.METRICS.name}: {key}")
    return GateCheck(name, "pass" if (value >= limit if is_minimum else value <= limit) else "fail", value, limit, key)


def _get_metric(metrics: Any, key: str) -> float | None:
    value = _find_node(metrics, key)
    return value if type(value) in (int, float) and math.isfinite(value) else None


def _find_node(tree: Any, key: str) -> Any:
    """Return the value at the dotted path `key` of `tree`, or None. A label in the path may itself contain dots."""
    if not isinstance(tree, dict):
        return None
    nodes = (_find_node(tree[name], key.removeprefix(f"{name}.")) for name in tree if key.startswith(f"{name}."))
    return tree[key] if key in tree else next((node for node in nodes if node is not None), None)
