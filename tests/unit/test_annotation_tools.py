"""Labelling tools' exports are read without column options, and export exactly."""

import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spurless import SpurlessError, check
from spurless.config.schema import FileSettings
from spurless.data.annotation_tools.annotations import parse_list
from spurless.data.json_rows import format_cell
from spurless.data.labelled_file import read_labelled_file
from spurless.examples import Example
from spurless.tasks.classification.reading import write_training_set
from spurless.tasks.ingestion import inspect_project
from tests.support.files import INPUT_DIRECTORY, get_issue_rows, write_json_lines
from tests.support.rows import make_settings, write_table

BALANCED = {"negative": 60, "positive": 60}
EXPORTS = {
    "prodigy_binary_reject_ignore.jsonl": ({"POSITIVE": 40, "NEGATIVE": 36}, {"ignored": 4, "rejected": 40}),
    "prodigy_one_label.jsonl": ({"accept": 56, "reject": 58}, {"ignored": 6}),
    "label_studio_full.json": (BALANCED, {}),
    "label_studio_full_second_annotator.json": (BALANCED, {}),
    "argilla_to_json.json": (BALANCED, {}),
    "argilla_two_agreeing.parquet": (BALANCED, {}),
    "hf_classlabel_minus_one.parquet": ({"negative": 52, "positive": 56}, {"no_gold_label": 12}),
}


def read_labels(path):
    return {record.number: row.label for row, record in read_labelled_file(path, FileSettings()).rows}


def make_annotation(*choices, control="sentiment", **fields):
    return {"result": [{"from_name": control, "type": "choices", "value": {"choices": list(choices)}}]} | fields


@pytest.mark.parametrize("name", EXPORTS)
def test_check_tool_export_needs_no_column_options(name):
    result = check(INPUT_DIRECTORY / name)
    assert (result.labels, {issue.kind: len(issue.rows) for issue in result.problems}) == EXPORTS[name]
    assert check(INPUT_DIRECTORY / name, **result.columns) == result  # An audit stores the inferred columns.


@pytest.mark.parametrize("name", [*EXPORTS, "sms_spam_spilled_text.csv", "formulas.csv"])
def test_write_training_set_any_reader_round_trips_through_parquet(tmp_path, name):
    path = INPUT_DIRECTORY / name
    if name == "formulas.csv":
        rows = [(f"{'@+-='[index % 4]}user {index} wrote", f"=v{index % 2}") for index in range(40)]
        path = write_table(tmp_path / name, ("text", "label"), rows)
    validation = inspect_project(make_settings({"data.source": path}))
    train = validation.splits["train"]
    other = next(row for row in train if row.label != train[0].label)
    flipped = Example("flipped", ("=1+1 @home",), other.label, source_id=train[0].id)
    write_training_set(tmp_path / "out", validation.source, train, [flipped])
    columns = validation.source.main_file.columns
    changes = {"data.columns.text": columns.text, "data.columns.label": columns.label}
    exported = inspect_project(make_settings({"data.source": tmp_path / "out/train.parquet"} | changes)).rows
    assert [(row.texts, row.label) for row in exported] == [(row.texts, row.label) for row in (*train, flipped)]


def test_label_studio_tasks_with_several_annotations_take_the_majority(tmp_path):
    annotations = [
        [make_annotation("a")],
        [make_annotation("a", was_cancelled=True), make_annotation("b")],
        [make_annotation("a"), make_annotation("b"), make_annotation("b")],
        [make_annotation("a"), make_annotation("b")],
        [make_annotation("b"), make_annotation("b"), make_annotation("a", ground_truth=True)],
        [],
        [{"result": [], "was_cancelled": True}],
    ]
    tasks = [
        {
            "data": {"body": f"text {index}", "label": "stale"},
            "annotations": items,
            "predictions": [make_annotation("c")],
        }
        for index, items in enumerate(annotations)
    ]
    path = write_json_lines(tmp_path / "tasks.json", [tasks])
    assert read_labels(path) == {1: "a", 2: "b", 3: "b", 5: "a"}
    assert get_issue_rows(check(path)) == {"majority_label": [3], "tied_annotations": [4], "unannotated": [6, 7]}


def test_label_studio_tasks_with_two_controls_require_a_choice(tmp_path):
    tasks = [
        {
            "data": {"premise": f"first {index}", "hypothesis": "second"},
            "annotations": [make_annotation("ab"[index % 2]), make_annotation("xy"[index % 2], control="topic")],
        }
        for index in range(8)
    ]
    path = write_json_lines(tmp_path / "tasks.json", tasks)
    with pytest.raises(SpurlessError, match=r"'sentiment', 'topic'.*--label"):
        check(path)
    result = check(path, label="topic")
    assert (result.labels, result.columns["pair"]) == ({"x": 4, "y": 4}, "data.hypothesis")


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_label_studio_annotation_rows_of_one_task_are_merged(tmp_path, suffix):
    header = ("text", "label", "id", "mood", "annotator", "annotation_id")
    votes = [(1, "a"), (1, "a"), (2, "a"), (2, "b"), (3, "b")]
    rows = [(f"text {task}", "stale", task, vote, index % 2, index) for index, (task, vote) in enumerate(votes)]
    path, offset = tmp_path / f"rows{suffix}", int(suffix == ".csv")
    if suffix == ".csv":
        write_table(path, header, rows)
    else:
        write_json_lines(path, [dict(zip(header, row, strict=True)) for row in rows])
    assert read_labels(path) == {1 + offset: "a", 5 + offset: "b"}
    assert get_issue_rows(check(path)) == {
        "merged_annotations": [2 + offset, 4 + offset],
        "tied_annotations": [3 + offset],
    }


@pytest.mark.parametrize("name", ["label_studio_two_choices.csv", "doccano_hash_joined_labels.csv"])
def test_check_tool_export_with_two_choices_raises(name):
    with pytest.raises(SpurlessError, match=r"row 11: .*several labels; multi-label"):
        check(INPUT_DIRECTORY / name)


def test_label_studio_json_min_with_two_choices_raises(tmp_path):
    rows = [
        {"text": f"text {index}", "id": index, "topic": topic, "annotator": 1, "annotation_id": index}
        for index, topic in enumerate(["a", {"choices": ["a", "b"]}, "b"])
    ]
    with pytest.raises(SpurlessError, match=r"row 2: .*several labels"):
        check(write_json_lines(tmp_path / "rows.json", [rows]))


def test_doccano_hash_inside_a_class_name_is_not_a_separator(tmp_path):
    header, labels = ("id", "text", "label", "Comments"), ["C#", "C", "FOOD#PRICE"]
    rows = [(index, f"text {index}", label, "") for index, label in enumerate(labels)]
    assert list(check(write_table(tmp_path / "rows.csv", header, rows)).labels) == labels
    with pytest.raises(SpurlessError, match=r"row 5: .*several labels"):
        check(write_table(tmp_path / "rows.csv", header, [*rows, (3, "text", "C#Go", "")]))


def test_doccano_json_lines_with_label_lists_are_plain_labels(tmp_path):
    labels = [["a"], [], ["b"]]
    rows = [
        {"id": number, "text": f"text {number}", "label": label, "Comments": []} for number, label in enumerate(labels)
    ]
    result = check(write_json_lines(tmp_path / "admin.jsonl", rows))
    assert (result.labels, get_issue_rows(result)) == ({"a": 1, "b": 1}, {"empty_label": [2]})


def test_prodigy_choice_tasks_use_accepted_options(tmp_path):
    answers = [(1, ["A"], "accept"), (2, ["B"], "reject"), (3, [], "accept"), (4, ["B"], "ignore")]
    answers += [(5, ["B"], "accept"), (5, ["B"], "accept")]
    options = [{"id": "A", "text": "A"}, {"id": "B", "text": "B"}]
    tasks = [
        {"text": f"text {task}", "_input_hash": task, "options": options, "accept": accepted, "answer": answer}
        for task, accepted, answer in answers
    ]
    result = check(write_json_lines(tmp_path / "tasks.jsonl", tasks))
    assert result.labels == {"A": 1, "B": 1}
    assert get_issue_rows(result) == {"rejected": [2], "empty_label": [3], "ignored": [4], "merged_annotations": [6]}
    with pytest.raises(SpurlessError, match=r"row 7: .*several labels"):
        check(write_json_lines(tmp_path / "tasks.jsonl", [*tasks, tasks[0] | {"_input_hash": 7, "accept": ["A", "B"]}]))


def test_prodigy_binary_tasks_vote_on_each_question(tmp_path):
    answers = [(1, "A", "reject"), (1, "B", "accept"), (2, "A", "accept"), (2, "A", "reject"), (3, "A", "accept")]
    tasks = [
        {"text": f"text {number}", "_input_hash": number, "label": label, "answer": answer}
        for number, label, answer in answers
    ]
    assert read_labels(write_json_lines(tmp_path / "tasks.jsonl", tasks)) == {2: "B", 5: "A"}


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".csv"])
def test_argilla_flat_records_count_only_submitted_responses(tmp_path, suffix):
    responses = [
        (["a", "b"], ["draft", "submitted"]),
        (["a"], ["discarded"]),
        (None, None),
        (["a", "b"], ["submitted", "submitted"]),
        (["a"], ["submitted"]),
    ]
    records = [
        {"text": f"text {index}", "label.suggestion": "c", "label.responses": values}
        | {"label.responses.users": values, "label.responses.status": statuses}
        for index, (values, statuses) in enumerate(responses)
    ]
    path, offset = tmp_path / f"records{suffix}", int(suffix == ".csv")
    if suffix == ".csv":  # As pandas writes NumPy arrays.
        write_table(path, records[0], [[str(cell or "").replace(",", "") for cell in row.values()] for row in records])
    else:
        (pl.DataFrame.write_parquet if suffix == ".parquet" else pl.DataFrame.write_ndjson)(pl.DataFrame(records), path)
    assert read_labels(path) == {1 + offset: "b", 5 + offset: "a"}
    assert get_issue_rows(check(path)) == {"unannotated": [2 + offset, 3 + offset], "tied_annotations": [4 + offset]}


def test_argilla_nested_records_with_pending_status_are_dropped(tmp_path):
    records = [
        {"fields": {"text": "text"}, "responses": {"label": [{"value": "a", "user_id": "u"}]}, "status": status}
        for status in ("completed", "pending")
    ]
    assert read_labels(write_json_lines(tmp_path / "records.json", [records])) == {1: "a"}


def test_hugging_face_labels_can_be_renamed_by_code_or_by_name():
    renames = {"data.rename_labels": {"0": "bad", "positive": "good"}}
    assert check(INPUT_DIRECTORY / "hf_classlabel_minus_one.parquet", settings=renames).labels == {
        "bad": 52,
        "good": 56,
    }


def test_hugging_face_malformed_metadata_is_named(tmp_path):
    pl.DataFrame({"text": ["a"], "label": [0]}).write_parquet(tmp_path / "a.parquet", metadata={"huggingface": "[]"})
    with pytest.raises(SpurlessError, match="'huggingface' metadata is malformed"):
        check(tmp_path / "a.parquet")


@given(st.lists(st.text("ab ,'\"", min_size=1).map(lambda text: f"x{text}x"), max_size=4))
def test_parse_list_any_notation_returns_the_items(items):
    assert parse_list(format_cell(items)) == parse_list(repr(items)) == parse_list(json.dumps(items)) == items


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["a", "submitted", "[", "accept"]),
        lambda children: (
            st.lists(children, max_size=2)
            | st.dictionaries(
                st.sampled_from(["result", "value", "choices", "taxonomy", "status"]), children, max_size=2
            )
        ),
        max_leaves=6,
    )
)
def test_read_labelled_malformed_annotations_raise_only_spurless_error(tmp_path_factory, value):
    path = tmp_path_factory.mktemp("export") / "rows.json"
    for record in (
        {"data": {"text": "a"}, "annotations": value},
        {"data": {"text": "a"}, "annotations": [{"result": [{"value": {"choices": value}}, value]}]},
        {"text": "a", "_input_hash": 1, "accept": value, "answer": "accept"},
        {"fields": {"text": "a"}, "responses": {"label": value}},
        {"text": "a", "label.responses": value, "label.responses.users": 1, "label.responses.status": value},
    ):
        try:
            examples = read_labelled_file(write_json_lines(path, [[record]]), FileSettings()).examples
        except SpurlessError as error:
            assert str(path) in str(error)
        else:
            assert [row.texts for row in examples] == [("a",)]


@pytest.mark.parametrize(
    ("extra_cells", "text_names"),
    [
        ({"id": 1, "data": "2026-01-01"}, ["review"]),
        ({"answer": "reject"}, ["review"]),
        ({"id": 1, "Comments": "", "text": "first", "text_pair": "second"}, ["text", "text_pair"]),
        ({"id": 1, "annotator": 1, "annotation_id": 1, "topic": "x"}, ["review"]),
        ({"data.source": "web", "annotations": "[]"}, ["review"]),
        ({"fields.source": "web", "responses.count": 2}, ["review"]),
    ],
)
def test_check_plain_table_with_a_tools_column_names_is_read_as_a_table(tmp_path, extra_cells, text_names):
    rows = [[*extra_cells.values(), f"the parcel {index} came late", "ab"[index % 2]] for index in range(8)]
    result = check(write_table(tmp_path / "rows.csv", [*extra_cells, "review", "label"], rows))
    assert result.labels == {"a": 4, "b": 4}
    assert list(filter(None, result.columns.values())) == [*text_names, "label"]


@pytest.mark.parametrize(
    "record",
    [
        {"data": {"text": "t", "label": "z"}, "completions": [make_annotation("a")]},
        {"data": {"text": "t"}, "annotations": [make_annotation("a"), make_annotation("z", skipped=True)]},
        {"data": {"text": "t"}, "annotations": [{"result": [{"type": "pairwise", "value": {"selected": "a"}}]}]},
        {"text": "t", "_input_hash": 1, "category": "a", "answer": "accept"},
        {"text": "t", "_server_id": "s", "label.responses": ["a"], "label.suggestion": "z"},
        {"text": "t", "mood": [{"value": "z", "status": "draft"}, {"value": "a"}], "mood-suggestion": "z"},
        {"text": "t", "mood": {"value": ["z", "a"], "status": ["draft", "submitted"]}, "mood-suggestion": "z"},
        {"text": "t", "annotation": "a", "annotation_agent": "u", "prediction_agent": "m", "status": "Validated"},
    ],
)
def test_read_labelled_export_variant_uses_the_submitted_label(tmp_path, record):
    assert read_labels(write_json_lines(tmp_path / "rows.json", [[record]])) == {1: "a"}


def test_prodigy_span_tasks_raises(tmp_path):
    task = {"text": "t", "_input_hash": 1, "spans": [{"start": 0, "end": 1, "label": "X"}], "answer": "accept"}
    with pytest.raises(SpurlessError, match="label spans"):
        check(write_json_lines(tmp_path / "tasks.json", [[task]]))


CLASS_LABEL = {"_type": "ClassLabel", "names": ["a", "b"]}


@pytest.mark.parametrize(
    ("columns", "features", "expected"),
    [
        ({"label": [0, 1], "topic": [1, 1]}, {"label": CLASS_LABEL, "topic": CLASS_LABEL}, "ab"),
        ({"sentiment": ["x", "y"], "language": [0, 1]}, {"language": CLASS_LABEL}, "xy"),
        ({"target": ["x", "y"], "stance": [0, 1]}, {"stance": CLASS_LABEL}, "ab"),
        ({"gold": [{"label": 0}, {"label": 1}]}, {"gold": {"label": CLASS_LABEL}}, "ab"),
        ({"label": [[0], [1]]}, {"label": {"_type": "Sequence", "feature": CLASS_LABEL}}, "ab"),
        ({"label": [0, 1]}, {"label": {"_type": "ClassLabel", "num_classes": 2}}, "01"),
    ],
)
def test_hugging_face_label_is_inferred_from_features_and_names(tmp_path, columns, features, expected):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pl.DataFrame({"text": ["one", "two"]} | columns).write_parquet(tmp_path / "rows.parquet", metadata=metadata)
    assert sorted(check(tmp_path / "rows.parquet").labels) == list(expected)
