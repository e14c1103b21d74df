import csv
import json

import pytest

import spurless
from benchmarks.project import ROOT
from spurless.data.catalogue import CatalogueEntry
from spurless.errors import SpurlessError
from spurless.files import read_yaml
from spurless.project.params import ParamsFile
from spurless.tasks.ingestion import inspect_project
from spurless.tasks.math.reading import get_masked_key
from tests.support.files import INPUT_DIRECTORY
from tests.support.problems import SAMPLE_PROBLEMS_PATH, make_math_settings
from tests.support.rows import write_table

with SAMPLE_PROBLEMS_PATH.open(encoding="utf-8") as file:
    HEADER, *ROWS = csv.reader(file)


def inspect_file(path, overrides=None):
    return inspect_project(make_math_settings({"data.source": path} | (overrides or {})))


def get_rows_by_issue(issues):
    return {issue.kind: issue.rows for issue in issues}


def test_check_equation_column_selects_math_task_and_reports_invalid_rows(tmp_path):
    edge_case_rows = [
        ("Al has 5 pens and buys 3. How many now?", "5 + 3", "9"),
        ("Al has 6 pens and buys 3. How many now?", "6 + x", "9"),
        ("Al has pens. How many?", "5", "5"),
        ("Al has 7 pens and buys 3. How many now?", "", "10"),
        ("Al shares 10 pies among 3. How many each?", "/ number0 number1", "3.33 pies"),
    ]
    result = spurless.check(write_table(tmp_path / "problems.csv", HEADER, [*edge_case_rows, *ROWS]))
    assert result.rows == len(ROWS) + 2
    assert set(result.labels) == {"addition", "subtraction", "multiplication", "division"}
    assert (get_rows_by_issue(result.problems)["wrong_answer"], get_rows_by_issue(result.problems)["empty_label"]) == (
        [2],
        [5],
    )
    first, second = (issue for issue in result.problems if issue.kind == "unreadable")
    assert (first.rows, second.rows) == ([3], [4])
    assert "the equation contains 'x'" in first.message
    assert "the problem has no number" in second.message


def test_check_non_arithmetic_equations_are_rejected(tmp_path):
    path = write_table(tmp_path / "problems.csv", HEADER, [(text, "sqrt(4) + 1", answer) for text, _, answer in ROWS])
    with pytest.raises(SpurlessError, match=r"96 of 96 rows cannot be read.*Row 2"):
        spurless.check(path)


@pytest.mark.parametrize("options", [{}, {"label": "expression"}])
def test_check_expression_column_without_equations_selects_classification(tmp_path, options):
    rows = [(text, ["smile", "frown 2"][n % 2], "ab"[n % 2]) for n, (text, *_) in enumerate(ROWS)]
    result = spurless.check(write_table(tmp_path / "problems.csv", ("text", "expression", "category"), rows), **options)
    assert set(result.labels) == ({"smile", "frown 2"} if options else {"a", "b"})


def test_inspect_source_body_and_question_fields_are_joined(tmp_path):
    parts = [(*text.rpartition(". ")[::2], equation) for text, equation, _ in ROWS if ". How" in text]
    path = tmp_path / "problems.json"
    path.write_text(json.dumps([{"Body": b, "Question": q, "Equation": e, "Type": "x"} for b, q, e in parts]))
    assert {row.texts[0] for row in inspect_file(path).rows} == {row[0] for row in ROWS if ". How" in row[0]}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("mawps_original_keys.json", {}),
        ("mwptoolkit_prefix_with_unknown.json", {}),
        ("mwptoolkit_keys_differ_by_case.json", {"text": "question", "label": "equation"}),
        ("mwptoolkit_keys_differ_by_case.json", {"text": "Question", "label": "Equation"}),
    ],
)
def test_check_public_word_problem_layouts_are_read(name, columns):
    result = spurless.check(INPUT_DIRECTORY / name, **columns)
    assert (result.rows, result.problems) == (60, [])
    assert {"subtraction", "division"} <= set(result.labels)


def test_inspect_source_equal_masked_texts_share_a_split(tmp_path):
    renumbered_rows = [(text.replace("1", "7").upper(), equation.replace("1", "7"), "") for text, equation, _ in ROWS]
    splits = inspect_file(write_table(tmp_path / "problems.csv", HEADER, ROWS + renumbered_rows)).splits
    masked_keys = [set(map(get_masked_key, rows)) for rows in splits.values()]
    assert sum(map(len, splits.values())) == 2 * len(ROWS)
    assert sum(map(len, masked_keys)) == len(set().union(*masked_keys)) == len(ROWS)


@pytest.fixture
def catalogue_path(tmp_path):
    """Two SVAMP-format splits. In fold 1, the first test problem has the masked text of a training problem."""
    header = ("Question", "Numbers", "Equation", "Answer", "Codes")
    nouns = [a + b for a in "bcdfgh" for b in ("ats", "ens", "ips", "ogs")]
    rows = [
        (f"al has number0 {noun} , and number1 more . how many ?", "9.0 4.0", f"{operator} number0 number1", "", "11")
        for noun, operator in zip(nouns, "+-" * 12, strict=True)
    ]
    write_table(tmp_path / "train.csv", header, rows[:20])
    write_table(tmp_path / "clean.csv", header, rows[20:])
    write_table(tmp_path / "leaky.csv", header, [(rows[0][0], "7 2", rows[0][2], "9", "11, 32"), *rows[21:]])
    entry = {
        "name": "Folds",
        "folds": [{"train": {"path": "train.csv"}, "test": {"path": f"{name}.csv"}} for name in ("clean", "leaky")],
        "slices": [{"column": "Codes", "heading": "category", "names": {"1": "question", "3": "structure"}}],
    }
    (tmp_path / "entry.yaml").write_text(json.dumps(entry))
    return tmp_path / "entry.yaml"


def test_inspect_source_train_test_leak_is_reported_and_dropped_by_default(catalogue_path):
    assert "leak" not in get_rows_by_issue(inspect_file(catalogue_path).issues)
    without_overlap, with_overlap = (
        inspect_file(catalogue_path, {"data.fold": 1, "data.keep_overlap": keep}) for keep in (False, True)
    )
    assert get_rows_by_issue(without_overlap.issues)["leak"] == get_rows_by_issue(with_overlap.issues)["leak"] == [2]
    assert len(without_overlap.splits["train"] + without_overlap.splits["validation"]) == 19
    assert len(with_overlap.splits["train"] + with_overlap.splits["validation"]) == 20
    first, second, *_ = with_overlap.splits["test"]
    assert (first.texts, first.target) == (("al has 7 bats, and 2 more. how many?",), "+ 7 2")
    assert {("wording", "seen in training"), ("category", "question"), ("category", "structure")} < set(first.slices)
    assert ("wording", "new") in second.slices
    with pytest.raises(SpurlessError, match="no files for fold 2"):
        inspect_file(catalogue_path, {"data.fold": 2})


@pytest.mark.parametrize(("name", "fold_count"), [("svamp", 0), ("mawps", 5), ("asdiv_a", 5)])
def test_math_preset_sets_source_and_is_reverted_by_classification_preset(name, fold_count):
    params, default_params = ParamsFile(), ParamsFile()
    params.apply_preset(name)
    assert params.to_settings().task.kind == "math"
    assert len(read_yaml(ROOT / params.to_settings().data.source, CatalogueEntry).folds) == fold_count
    params.apply_preset("sst2")
    default_params.apply_preset("sst2")
    assert params.to_settings() == default_params.to_settings()
