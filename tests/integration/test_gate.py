"""The gate, on constructed results. tests/e2e/test_audit.py applies it to a real audit."""

import json

import pytest

from spurless import gate
from spurless.config import paths
from spurless.diagnosis.results import Finding
from spurless.evaluation.history import AuditSnapshot, collect_flagged_features, read_previous_snapshot
from spurless.features.pairs import OneSidedNegation
from spurless.files import read_json, write_json
from spurless.project.params import ParamsFile
from tests.support.commands import run_spurless
from tests.support.findings import make_finding
from tests.support.toy_project import update_params


@pytest.fixture
def directory(tmp_path):
    """A project that passes the gate: its second audit found one shortcut, which the user has confirmed."""
    ParamsFile(tmp_path).save_file()
    (tmp_path / paths.VERDICTS).touch()
    write_json(tmp_path / paths.PREVIOUS, AuditSnapshot("audit-1", "2026-02-23", "week1.csv", "", 0.9, []))
    write_finding(tmp_path, verdict="shortcut", decided_by="user")
    write_metrics(tmp_path, counter=0.9, test=0.9)
    return tmp_path


def write_metrics(directory, **repaired_accuracies):
    rebalance = {name: {"accuracy": value} for name, value in repaired_accuracies.items()}
    metrics = {"recommended": {"rebalance": 1}, "baseline": {"test": {"accuracy": 0.9}}, "rebalance": rebalance}
    write_json(directory / paths.METRICS, metrics)


def write_finding(directory, **fields):
    write_json(directory / paths.SHORTCUTS, [make_finding("tablet", **fields)])


def start_next_audit(directory):
    findings = read_json(directory / paths.SHORTCUTS, list[Finding])
    flagged = collect_flagged_features(findings, read_previous_snapshot(directory))
    write_json(directory / paths.PREVIOUS, AuditSnapshot("audit-2", "2026-03-02", "week2.csv", "", 0.9, flagged))


def list_failed_checks(directory):
    return [check.name for check in gate(directory).checks if check.status == "fail"]


def test_gate_command_pass_fail_and_bad_input_set_exit_code(directory):
    assert json.loads(run_spurless("gate", directory, "--json").stdout)["passed"]
    write_finding(directory, verdict="shortcut", phrase="a|<b>")
    markdown = run_spurless("gate", directory, exit_code=1).stdout
    assert r"| new shortcuts | **fail** | 1 | 0 | Rule in verdicts.yaml on a\|\<b\> |" in markdown
    assert "no params.yaml" in run_spurless("gate", directory / "reports", exit_code=2).stderr


def test_gate_new_shortcut_fails_only_once(directory):
    write_finding(directory, verdict="shortcut")
    assert list_failed_checks(directory) == ["new shortcuts"]
    start_next_audit(directory)
    assert list_failed_checks(directory) == []


def test_gate_new_undecided_phrase_fails_until_overridden(directory):
    write_finding(directory)
    for _ in range(3):
        assert list_failed_checks(directory) == ["new undecided phrases"]
        start_next_audit(directory)
    (directory / paths.VERDICTS).write_text("Tablet: genuine\n")
    assert list_failed_checks(directory) == []


def test_gate_undecided_phrase_not_relied_on_passes(directory):
    write_finding(directory, relied_on=False)
    assert list_failed_checks(directory) == []


@pytest.mark.parametrize(
    ("accuracies", "expected"),
    [
        ({"counter": 0.7, "test": 0.88}, []),
        ({"counter": 0.69, "test": 0.9}, ["counter accuracy"]),
        ({"counter": 0.9, "test": 0.87}, ["loss of clean accuracy"]),
        ({"test": 0.9}, ["counter accuracy"]),
        ({"counter": 0.9, "test": None}, ["loss of clean accuracy"]),
    ],
)
def test_gate_metric_past_threshold_or_missing_fails(directory, accuracies, expected):
    write_metrics(directory, **accuracies)
    assert list_failed_checks(directory) == expected


def test_gate_threshold_in_params_is_applied(directory):
    params = ParamsFile(directory)
    params.update_values({"gate.min_counter_accuracy": 0.95})
    params.save_file()
    assert list_failed_checks(directory) == ["counter accuracy"]


def apply_thresholds(directory, *thresholds):
    """Return the checks of `thresholds`, for an audit that recommends a combined method."""
    scores = {"accuracy": 0.9, "class_accuracy": {"1": 0.5, "1.5": 0.6}, "vs_baseline": {"auc": {"low": -0.01}}}
    metrics = {"recommended": {"baseline": 0, "a+b": 1}, "findings": {"shortcut": 2}, "baseline": {"test": scores}}
    metrics["a+b"] = {"test": scores | {"accuracy": 0.89}, "counter": {"accuracy": 0.8}, "strength": 0.4}
    write_json(directory / paths.METRICS, metrics)
    update_params(directory, {"gate.thresholds": thresholds})
    result = gate(directory)
    checks = [check for check in result.checks if check.name.startswith("threshold")]
    assert result.passed == all(check.status == "pass" for check in checks)
    return checks


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("test.accuracy", 0.89),
        ("baseline.test.accuracy", 0.9),
        ("test.class_accuracy.1", 0.5),
        ("test.class_accuracy.1.5", 0.6),
        ("test.vs_baseline.auc.low", -0.01),
        ("a+b.strength", 0.4),
        ("findings.shortcut", 2),
    ],
)
def test_gate_thresholds_resolve_key_and_include_bounds(directory, key, expected):
    checks = apply_thresholds(directory, {"metric": key, "min": expected, "max": expected})
    assert [(check.status, check.value) for check in checks] == [("pass", expected)] * 2


def test_gate_thresholds_value_past_bound_fails_without_label_in_name(directory):
    key = "test.class_accuracy.1.5"
    checks = apply_thresholds(directory, {"metric": key, "min": 0.7, "max": 0.8}, {"metric": key, "max": 0.5})
    expected = {"threshold 1 (min)": "fail", "threshold 1 (max)": "pass", "threshold 2 (max)": "fail"}
    assert {check.name: check.status for check in checks} == expected
    assert {check.detail for check in checks} == {f"a+b.{key}"}


@pytest.mark.parametrize("key", ["test.acuracy", "harmless.accuracy", "test.class_accuracy", "test.accuracy.low"])
def test_gate_thresholds_missing_key_fails_and_is_named(directory, key):
    [check] = apply_thresholds(directory, {"metric": key, "max": 1})
    assert check.status == "fail" and check.detail.startswith("Missing") and check.detail.endswith(key)


def test_gate_without_findings_skips_counter_accuracy(directory):
    write_json(directory / paths.SHORTCUTS, [])
    write_metrics(directory, test=0.9)
    result = gate(directory)
    statuses = {check.name: check.status for check in result.checks}
    assert result.passed and statuses["counter accuracy"] == "not applicable"


def test_gate_pair_shortcut_is_named_once_and_skips_counter_accuracy(directory):
    findings = [make_finding(OneSidedNegation("negation", segment), verdict="shortcut") for segment in (0, 1)]
    write_json(directory / paths.SHORTCUTS, findings)
    write_metrics(directory, test=0.9)
    checks = {check.name: (check.status, check.detail) for check in gate(directory).checks}
    assert checks["new shortcuts"] == ("fail", "Rule in verdicts.yaml on pair:negation")
    reason = "There is no counter set, since these shortcuts cannot be inserted: pair:negation"
    assert checks["counter accuracy"] == ("not applicable", reason)


def test_gate_unfinished_or_missing_results_fail(directory):
    (directory / paths.LOCAL).mkdir(parents=True)
    (directory / paths.UNFINISHED).touch()
    assert list_failed_checks(directory) == ["results"]
    (directory / paths.UNFINISHED).unlink()
    (directory / paths.METRICS).unlink()
    assert list_failed_checks(directory) == ["results"]


@pytest.mark.parametrize(("clean_accuracy", "expected"), [(0.79, []), (0.7, ["loss of clean accuracy"])])
def test_gate_accuracy_loss_is_measured_without_shortcuts(directory, clean_accuracy, expected):
    write_metrics(directory, counter=0.78, test=0.77, without_shortcuts=clean_accuracy)
    metrics = json.loads((directory / paths.METRICS).read_bytes())
    metrics["baseline"]["without_shortcuts"] = {"accuracy": 0.8}
    write_json(directory / paths.METRICS, metrics)
    assert list_failed_checks(directory) == expected
