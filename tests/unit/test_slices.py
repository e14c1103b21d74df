"""`--slice`: from a file's column to `Example.slices` and accuracy by value."""

import json
from collections import Counter

import polars as pl
import pytest
from typer.testing import CliRunner

from benchmarks.project import ROOT
from spurless import SpurlessError, check
from spurless.cli import app
from spurless.config.schema import CompareSettings
from spurless.data.annotation_tools.hugging_face import build_metadata
from spurless.data.slices import MAX_VALUES
from spurless.evaluation.metrics import summarize_predictions
from spurless.evaluation.predictions import Prediction
from spurless.tasks.ingestion import read_dataset, read_test_set
from tests.support.files import get_issue_rows
from tests.support.rows import make_settings, write_table

HEADER = ("text", "label", "channel")


def write_sliced_table(path, values, header=HEADER, start=0):
    rows = enumerate(values, start)
    return write_table(path, header, [(f"the parcel {i} came late", "ab"[i % 2], value) for i, value in rows])


def read_splits(path, overrides):
    dataset = read_dataset(make_settings({"data.source": path} | overrides))
    return dataset.train, dataset.validation, dataset.test


def count_slices(rows):
    return Counter(item for row in rows for item in row.slices)


def test_read_dataset_slice_fills_every_split_and_keeps_ids_and_splits(tmp_path):
    path = write_sliced_table(tmp_path / "rows.csv", ["email", "chat", "phone"] * 40)
    for plain, sliced in zip(read_splits(path, {}), read_splits(path, {"data.slices": ["Channel"]}), strict=True):
        assert [row.id for row in sliced] == [row.id for row in plain] and not count_slices(plain)
        for row in sliced:
            assert row.slices == (("Channel", ["email", "chat", "phone"][int(row.texts[0].split()[2]) % 3]),)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Live chat", "Live chat", " live  CHAT", "email"], {"Live chat": 30, "email": 10}),
        (["", " ", "[]", "NA"], {"(empty)": 30, "NA": 10}),
        (["1", "1", "1.0", "1.5", "-1", "01"], {"1": 30, "1.5": 10, "-1": 10, "01": 10}),
        (["['web']", "web", "C++", "C#", "서울"], {"web": 20, "C++": 10, "C#": 10, "서울": 10}),
    ],
)
def test_check_slice_cells_are_normalized(tmp_path, cells, expected):
    assert check(write_sliced_table(tmp_path / "rows.csv", cells * 10), slice="channel").slices == {"channel": expected}


def test_check_parquet_slices_use_class_names_and_numbers(tmp_path):
    columns = {"text": [f"the parcel {i} came late" for i in range(40)], "label": ["a", "b"] * 20}
    frame = pl.DataFrame(columns | {"genre": [0, 0, 1, 1] * 10, "stars": [1.0, 2.5, None, 1.0] * 10})
    frame.write_parquet(tmp_path / "rows.parquet", metadata=build_metadata("genre", {"0": "news", "1": "fiction"}))
    assert check(tmp_path / "rows.parquet", slice=["genre", "stars"]).slices == {
        "genre": {"news": 20, "fiction": 20},
        "stars": {"1": 20, "2.5": 10, "(empty)": 10},
    }


def test_check_many_values_pools_and_lists_rare_ones(tmp_path):
    rare_values = [f"customer {index}" for index in range(MAX_VALUES)]
    path = write_sliced_table(tmp_path / "rows.csv", [*["acme"] * 40, "", *rare_values])
    result = check(path, slice="channel")
    assert result.slices == {"channel": {"(other)": MAX_VALUES, "acme": 40, "(empty)": 1}}
    assert get_issue_rows(result) == {"pooled_slices": list(range(43, 43 + MAX_VALUES))}
    assert check(write_sliced_table(path, rare_values), slice="channel").slices["channel"].keys() == set(rare_values)


def test_read_test_set_values_agree_with_training(tmp_path):
    source = write_sliced_table(tmp_path / "rows.csv", ["Email", "Chat"] * 30)
    cells = ["EMAIL", *["phone"] * 5, *map(str, range(MAX_VALUES))]
    test_path = write_sliced_table(tmp_path / "extra.csv", cells, ("text", "label", "CHANNEL "), start=100)
    settings = make_settings({"data.source": source, "data.slices": ["channel"]})
    counts = count_slices(read_test_set(test_path, settings, read_dataset(settings).train))
    assert counts == {("channel", "Email"): 1, ("channel", "phone"): 5, ("channel", "(other)"): MAX_VALUES}


def test_read_dataset_column_only_in_catalogue_test_set_slices_only_that_set(tmp_path):
    source = write_sliced_table(tmp_path / "rows.csv", ["email"] * 60)
    write_table(tmp_path / "templates.csv", ("text", "label", "topic"), [("I met {person} at work", "a", "work")])
    entry = {"name": "Templates", "gender_templates": True, "files": {"test": {"path": "templates.csv"}}}
    (tmp_path / "entry.yaml").write_text(json.dumps(entry | {"columns": {"text": "text", "label": "label"}}))
    settings = make_settings({"data.source": source, "data.slices": ["topic"], "tests.extra": tmp_path / "entry.yaml"})
    train = read_dataset(settings).train
    assert not count_slices(train)
    assert count_slices(read_test_set(settings.tests["extra"], settings, train)) == {("topic", "work"): 10}


def test_read_dataset_column_in_no_file_lists_the_columns_of_each(tmp_path):
    source = write_sliced_table(tmp_path / "rows.csv", ["email"] * 60)
    test_path = write_sliced_table(tmp_path / "extra.csv", ["north"] * 9, ("text", "label", "region"), start=100)
    message = r"(?s)no file has a column 'city'.*rows.csv.*'channel'.*extra.csv.*'region'"
    with pytest.raises(SpurlessError, match=message):
        read_splits(source, {"data.slices": ["region", "city"], "tests.extra": test_path})
    with pytest.raises(SpurlessError, match=message):
        check(source, test=test_path, slice="city")


def test_check_slice_only_breaks_ties_in_column_inference(tmp_path):
    path = write_sliced_table(tmp_path / "rows.csv", ["x", "y", "z"] * 20, ("text", "team", "channel"))
    with pytest.raises(SpurlessError, match="cannot tell which column holds the label"):
        check(path)
    assert check(path, slice="channel").columns == {"text": "text", "label": "team"}
    write_sliced_table(path, ["x", "y", "z"] * 20, ("text", "team", "topic"))
    with pytest.raises(SpurlessError, match="'topic' is read as the text or the label"):
        check(path, slice="topic")
    assert check(path, slice="topic", label="team").slices == {"topic": {"x": 20, "y": 20, "z": 20}}


def test_check_command_repeated_slice_prints_each_column(tmp_path):
    source = write_sliced_table(tmp_path / "rows.csv", ["email", "email", "chat"] * 20)
    test_path = write_sliced_table(tmp_path / "extra.csv", ["north"] * 9, ("text", "label", "region"), start=100)
    arguments = ["check", str(source), "--test", str(test_path), "--slice", "channel", "--slice", "region"]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    assert "Slices by 'channel': email (40), chat (20).\nSlices by 'region': north (9)." in output


def test_read_dataset_math_column_joins_or_replaces_built_in_slices(tmp_path):
    rows = [(f"{name} has 3 pens and buys 2 more. How many?", "3 + 2") for name in ("Ann", "Bob", "Eve", "Joe", "Kim")]
    rows += [(text.replace("buys", "loses"), "3 - 2") for text, _ in rows]
    header = ("problem", "equation", "grade", "numbers", "operators")
    path = write_table(tmp_path / "problems.csv", header, [(*row, "2.0", "", "few") for row in rows])
    train, *_ = read_splits(path, {"task.kind": "math", "data.slices": ["grade", "operators"]})
    for row in train:
        assert row.slices == (("grade", "2.0"), ("operators", "few"), ("operation", row.label), ("numbers", "2"))


def test_read_dataset_catalogue_entry_lacks_column_raises():
    with pytest.raises(SpurlessError, match=r"reviews\.csv: Its columns are 'text', 'label'"):
        read_splits(ROOT / "data/catalogue/sample.yaml", {"data.slices": ["city"]})


def test_summarize_predictions_slices_have_counts_intervals_and_order():
    values = ["(empty)", "web", "10", "App", "9.5", "-1"]
    predictions = [
        Prediction("baseline", "test", f"{value}{index}", None, "", "a", "a", index < 8, 1.0, slices=(("x", value),))
        for value in values
        for index in range(10)
    ]
    slices = summarize_predictions(predictions, CompareSettings(resamples=100), 0)["baseline"]["test"].slices["x"]
    assert list(slices) == ["-1", "9.5", "10", "App", "web", "(empty)"]
    assert (slices["web"].rows, slices["web"].accuracy) == (10, 0.8)
    assert slices["web"].interval == pytest.approx((0.4902, 0.9433), abs=1e-4)
