"""`spurless check`, through the Python API and the command line."""

import json
import sys

import pytest

from spurless import SpurlessError, check
from spurless.cli import app
from tests.support.commands import run_spurless
from tests.support.files import INPUT_DIRECTORY, get_issue_rows
from tests.support.rows import make_reviews, make_row, write_rows, write_table


def test_cli_check_issues_have_spreadsheet_row_numbers(tmp_path):
    invalid_rows = [
        ("two\nlines", "positive", "train"),
        ("", "", ""),
        ("", "positive", "train"),
        ("unlabelled", "", "train"),
        ("Twice.", "negative", "train"),
        ("twice", " NEGATIVE", "train"),
        ("disputed", "positive", "train"),
        ("disputed", "negative", "train"),
        ("leaked", "positive", "train"),
        ("leaked", "positive", "test"),
        ("alone", "NA", "train"),
    ]
    valid_rows = [
        (f"{row.texts[0]} {index}", row.label, ("train", "test")[index > 40])
        for index, row in enumerate(make_reviews(60))
    ]
    path = write_table(tmp_path / "rows.csv", ["text", "label", "split"], invalid_rows + valid_rows)
    result = json.loads(run_spurless("check", path, "--json").stdout)
    assert (result["rows"], result["labels"]) == (68, {"positive": 34, "negative": 33, "NA": 1})
    assert {issue["kind"]: issue["rows"] for issue in result["problems"]} == {
        "empty_rows": [3],
        "empty_text": [4],
        "empty_label": [5],
        "merged_labels": [7],
        "duplicates": [6, 7, 10, 11],
        "conflicting_labels": [8, 9],
        "split_overlap": [10],
        "tiny_classes": [12],
    }


def test_check_test_file_overlap_is_dropped_and_listed(tmp_path):
    rows = make_reviews(60)
    result = check(
        write_rows(tmp_path / "a.csv", rows), test=write_rows(tmp_path / "b.csv", [make_row("new"), rows[0]])
    )
    assert [(issue.kind, issue.rows) for issue in result.problems] == [("split_overlap", [3])]
    assert result.splits["test"] == 1


@pytest.mark.parametrize(
    "label",
    ["positive, negative", "positive|negative", "positive#negative", "['a', 'b']", "[1, 2]", '{"choices": ["a", "b"]}'],
)
def test_check_multi_label_data_raises(tmp_path, label):
    with pytest.raises(SpurlessError, match=r"row 22: .*multi-label"):
        check(write_rows(tmp_path / "rows.csv", [*make_reviews(20), make_row("both", label=label)]))


def test_check_comma_inside_a_class_name_is_one_label(tmp_path):
    path = write_rows(tmp_path / "rows.csv", [*make_reviews(20), make_row("other", label="Billing, refunds")])
    assert "Billing, refunds" in check(path).labels


def test_check_too_many_classes_raises(tmp_path):
    with pytest.raises(SpurlessError, match="1,001 different labels; the limit is 1,000"):
        check(write_rows(tmp_path / "rows.csv", [make_row("a", label=f"c{index}") for index in range(1001)]))


def test_cli_check_rename_labels_merges_and_drops_classes(tmp_path):
    path = write_rows(
        tmp_path / "rows.csv", [make_row(f"text {index}", label=str(index % 5 + 1)) for index in range(100)]
    )
    process = run_spurless(
        "check", path, "--json", "--set", "data.rename_labels={1: bad, 2: bad, 3: null, 4: good, 5: good}"
    )
    assert json.loads(process.stdout)["labels"] == {"bad": 40, "good": 40}
    [excluded] = json.loads(process.stdout)["problems"]
    assert (excluded["kind"], excluded["rows"]) == ("excluded_labels", list(range(4, 102, 5)))


def test_cli_check_invalid_input_exits_with_2_and_empty_stdout(tmp_path):
    process = run_spurless(
        "check", write_rows(tmp_path / "rows.csv", make_reviews(20)), "--text", "body", "--json", exit_code=2
    )
    assert process.stdout == "" and "Its columns are 'text', 'label'" in process.stderr


def test_cli_help_and_check_do_not_import_torch(tmp_path):
    for arguments in (["--help"], ["check", write_rows(tmp_path / "rows.csv", make_reviews(20))]):
        imports = run_spurless(*arguments, program=(sys.executable, "-X", "importtime", "-m", "spurless")).stderr
        assert " typer" in imports and " torch" not in imports


def test_check_labels_that_differ_by_case_are_merged_unless_renamed():
    path = INPUT_DIRECTORY / "labels_differ_by_case.csv"
    [merged] = check(path).problems
    assert (merged.kind, merged.rows) == ("merged_labels", list(range(3, 74, 3)))
    assert "'us' into 'US'" in merged.message
    separated = check(path, settings={"data.rename_labels": {"US": "country", "us": "pronoun"}})
    assert (separated.labels, separated.problems) == ({"country": 24, "pronoun": 24, "UK": 24}, [])


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["[0, 10)", "[10, 20)"], None),
        (["[0, 10]", "(10, 20]", "(20, inf)"], None),
        (["[0, 9]", "[10, 19]"], None),
        (["-1", "0", "1"], None),
        (["-1", "1"], None),
        (["+", "-", "0"], None),
        (["-1", "0", "1", "2"], ["0", "1", "2"]),
        (["entailment", "neutral", "-"], ["entailment", "neutral"]),
        (["['a']", "['b']", "[]"], ["a", "b"]),
    ],
)
def test_check_unusual_labels_are_classes_unless_they_mark_a_missing_label(tmp_path, labels, expected):
    result = check(
        write_rows(
            tmp_path / "rows.csv", [make_row(f"text {index}", label=label) for index, label in enumerate(labels)]
        )
    )
    assert list(result.labels) == (expected or labels)
    assert len(get_issue_rows(result).get("no_gold_label", [])) == len(labels) - len(result.labels)


def test_check_html_entities_are_listed(tmp_path):
    texts = ["wait&#8230;", "salt &amp; pepper", "R&D; then Q&A", "a&#x27;b"]
    result = check(write_rows(tmp_path / "rows.csv", [*map(make_row, texts), *make_reviews(40)]))
    assert get_issue_rows(result) == {"html_entities": [2, 3, 5]}
    assert "&#8230;, &amp;, &#x27;" in str(result)


def test_check_rows_dropped_from_a_test_file_are_listed_with_its_name(tmp_path):
    test_path = write_rows(tmp_path / "held.csv", [make_row("new"), make_row("unlabelled", label="")])
    [issue] = check(write_rows(tmp_path / "rows.csv", make_reviews(60)), test=test_path).problems
    assert (issue.message, issue.rows) == ("held.csv: Empty label. Left out.", [3])


def test_check_signed_numbers_are_not_duplicates():
    result = check(INPUT_DIRECTORY / "signed_numbers.csv")
    assert (sum(result.splits.values()), result.problems) == (80, [])


@pytest.mark.parametrize("command", [["check"], ["audit", "--out", "unused"]])
@pytest.mark.parametrize("option", ["--text", "--pair", "--label", "--split", "--group", "--time", "--test", "--sheet"])
def test_cli_single_valued_option_given_twice_raises(command, option):
    with pytest.raises(SpurlessError, match=f"{option} was given more than once, as 'a' and 'b'"):
        app([*command, "missing.csv", option, "a", option, "b"], standalone_mode=False)
