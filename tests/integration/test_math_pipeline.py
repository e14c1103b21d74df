"""Word problems from a user's file to a report."""

import csv
import json
from statistics import fmean

import pytest

import spurless
from spurless.config import paths
from spurless.examples import Example
from spurless.files import read_json, read_records
from spurless.models.interface import RuntimeOptions
from spurless.project import dvc_cli
from spurless.tasks.math.arithmetic.equations import evaluate_equation
from spurless.tasks.math.arithmetic.parsing import parse_answer, parse_equation
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.model import load_for_inference
from spurless.training.record import TrainingRecord
from tests.support.problems import SAMPLE_PROBLEMS_PATH, make_solver_member
from tests.support.workspace import audit_in_process, read_specs


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("math") / "project"


@pytest.fixture(scope="module")
def audit_result(directory, tiny_params):
    members = {
        "first": make_solver_member("graph2tree") | {"epochs": 60},
        "orderless": make_solver_member("constrained"),
    }
    settings = tiny_params | {"ensemble": members, "train.watch_test": True, "candidates.min_support": 4}
    return audit_in_process(SAMPLE_PROBLEMS_PATH, directory, settings=settings)[0]


def test_repaired_solver_learned_variations(audit_result, directory):
    """A dozen held-out problems are too few to show a gain, so this evaluates the new rows themselves."""
    rows = read_records(directory / paths.NEW_ROWS / "variations.parquet", Example)

    def compute_accuracy(parent):
        model = load_for_inference(directory / parent / "variations", RuntimeOptions("fp32"))
        return fmean(outcome.correct for outcome in model.evaluate_rows(rows))

    assert compute_accuracy(paths.RETRAINED) > compute_accuracy(paths.CONTROLS) + 0.15


def test_metrics_include_every_probe(audit_result, directory):
    metrics, (_, control) = audit_result.metrics, read_specs(directory, "variations")
    assert metrics["variations"]["new_rows"]["rows"] == len(control.rows) > 0
    for model in (metrics["baseline"], metrics["majority"], metrics["members"]["orderless"]):
        assert model["no_question"]["rows"] == model["shuffled"]["rows"] == model["test"]["rows"]
        assert set(model["test"]["by"]) == {"operation", "operators", "numbers", "difficulty"}
    assert metrics["members"]["orderless"]["shuffled"]["changed_share"] == 0
    assert metrics["baseline"]["shuffled"]["changed_share"] > 0


def test_accuracy_if_chosen_on_test_is_maximum_over_checks(audit_result, directory):
    record = read_json(directory / paths.MEMBERS / "first" / paths.TRAINING_RECORD, TrainingRecord)
    accuracies, scores = [check.test_accuracy for check in record.checks], audit_result.metrics["baseline"]["test"]
    assert len(set(accuracies)) > 1
    assert scores["accuracy_if_chosen_on_test"] == pytest.approx(max(accuracies), abs=1e-4)
    assert any(scores["accuracy"] == pytest.approx(accuracy, abs=1e-4) for accuracy in accuracies)


def test_diagnosis_associates_each_with_multiplication_or_division(audit_result):
    [finding] = [finding for finding in audit_result.findings if finding.phrase == "each"]
    assert finding.label in {"multiplication", "division"}
    assert set(finding.tie.labels) <= {"multiplication", "division"}
    assert set(finding.interventions) == {"first", "orderless"}
    assert {finding.kind for finding in audit_result.findings} == {"phrase"}


def test_report_shows_probes(audit_result):
    page = audit_result.report.read_text(encoding="utf-8")
    assert audit_result.conclusion.startswith("The solver gets")
    for part in ("Question removed", "Words shuffled", "Operators in the equation", "Type of variation", "optimistic"):
        assert part in page
    assert 'id="attention-orderless"' in page


def test_repaired_data_equations_evaluate_to_answers(audit_result):
    assert audit_result.repaired_data.name == "train.parquet"
    with audit_result.repaired_data.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["spurless_generated"] for row in rows} == {"true", "false"}
    for row in rows:
        equation = parse_equation(row["equation"], ProblemText(row["problem"]))
        assert evaluate_equation(equation) == parse_answer(row["answer"])


def test_best_model_solves_and_project_is_up_to_date(audit_result, directory):
    [solution] = spurless.predict(audit_result.model, "Nora has 10 stickers. She buys 3 more stickers. How many now?")
    assert evaluate_equation(parse_equation(solution.equation, ProblemText(""))) == pytest.approx(solution.answer)
    assert not dvc_cli.find_stale_stages(directory)
    assert json.loads((directory / paths.METRICS).read_text()) == audit_result.metrics
    statuses = {check.name: check.status for check in spurless.gate(directory).checks}
    assert statuses["counter accuracy"] != "not applicable"
