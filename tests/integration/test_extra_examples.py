"""`repair.extra_examples`: reading the file, repairing with it, and DVC's tracking of it."""

from dataclasses import replace

import polars as pl
import pytest

from spurless import SpurlessError, audit, check, init
from spurless.config import paths
from spurless.orchestration.pipeline import select_pending_stages
from spurless.pipeline.runner import run_pipeline
from spurless.pipeline.store import ArtifactStore
from spurless.project import dvc_cli
from tests.support.rows import CUE_VERDICTS, make_reviews, make_row, make_settings, write_rows, write_table
from tests.support.toy_project import update_params
from tests.support.workspace import Workspace, audit_in_process

NEW_ROWS = [make_row(f"a great stay in room {number}") for number in range(6)]


@pytest.fixture
def params(tmp_path):
    return {
        "data.source": write_rows(tmp_path / "rows.csv", make_reviews(200)),
        "tests.other": write_rows(tmp_path / "other.csv", make_reviews(20, seed=1)),
        "repair.extra_examples": write_rows(tmp_path / "extra.csv", NEW_ROWS),
    }


def ingest_extra_examples(params, directory):
    run_pipeline(make_settings(params), directory, ["ingest", "ingest_test", "ingest_extra"])
    return ArtifactStore(directory).read_rows(paths.EXTRA_EXAMPLES)


def test_ingest_extra_drops_held_out_rows_and_assigns_new_ids(params, tmp_path, caplog):
    ingest_extra_examples(params, tmp_path)
    store = ArtifactStore(tmp_path)
    train, files = store.read_rows(paths.TRAIN), (paths.VALIDATION, paths.INTERNAL_TEST, paths.TESTS / "other.parquet")
    leaks = [store.read_rows(file)[0] for file in files]
    leaks = [row.replace_texts((f"{row.texts[0].upper()}!",)) for row in leaks]
    write_rows(params["repair.extra_examples"], [*leaks, train[0], *NEW_ROWS, NEW_ROWS[0]])
    with caplog.at_level("INFO"):
        rows = ingest_extra_examples(params, tmp_path)
    assert [row.texts for row in rows] == [row.texts for row in (train[0], *NEW_ROWS, NEW_ROWS[0])]
    assert len({row.id for row in rows} - {row.id for row in train}) == len(rows)
    assert {row.source_id for row in rows} == {None} and "Left out of the repair. Rows affected: 3." in caplog.text
    problems = check(params["data.source"], settings=params).problems
    assert [issue.rows for issue in problems if "extra.csv" in issue.message] == [[2, 3, 4]]


def test_ingest_extra_one_class_is_mapped_like_training_labels(params, tmp_path):
    write_rows(params["repair.extra_examples"], [replace(row, label="Positive") for row in NEW_ROWS])
    rows = ingest_extra_examples(params | {"data.rename_labels": {"positive": "good"}}, tmp_path)
    assert [row.label for row in rows] == ["good"] * len(NEW_ROWS)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (("text", "label"), [("a great stay", "spam")], r"labels \['spam'\], which the training data lacks"),
        (("premise", "hypothesis", "label"), [("a stay", "it was great", "positive")], "2 texts a row"),
        (("text", "label"), [(*row.texts, row.label) for row in make_reviews(20, seed=1)], "has no row that is not"),
        (("text", "label"), [], "no rows"),
        (None, None, "extra.csv"),
    ],
)
def test_audit_invalid_extra_examples_raises_and_writes_nothing(params, tmp_path, header, rows, message):
    (path := params["repair.extra_examples"]).unlink()
    if header:
        write_table(path, header, rows)
    with pytest.raises(SpurlessError, match=f"repair.extra_examples: .*{message}"):
        audit(params["data.source"], tmp_path / "out", settings=params)
    assert not (tmp_path / "out").exists()


def test_check_word_problems_with_extra_examples_raises(params, tmp_path):
    problems = init(tmp_path / "project") / "data/sample/problems.csv"
    with pytest.raises(SpurlessError, match=r"repair\.extra_examples must be null for task\.kind 'math'"):
        check(problems, settings={"repair.extra_examples": params["repair.extra_examples"]})


def test_audit_extra_examples_are_exported_and_edit_reruns_only_repair(params, tiny_params, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project, method = Workspace(init(tmp_path / "out")), "extra_examples+reweight"
    (project.directory / paths.VERDICTS).write_text(str(CUE_VERDICTS))
    changes = {"repair.extra_examples": "extra.csv", "repair.methods": [method], "repair.strengths": [1]}
    result, output = audit_in_process(params["data.source"], project.directory, settings=tiny_params | changes)
    added = pl.read_parquet(result.repaired_data).filter(pl.col("spurless_source_row").is_null())
    assert added.select("text", "spurless_generated").rows() == [(*row.texts, False) for row in NEW_ROWS]
    assert result.metrics[method]["new_rows"]["rows"] == len(NEW_ROWS) and f"with the new rows of {method}" in output

    write_rows(tmp_path / "extra.csv", NEW_ROWS[:3])
    pending = select_pending_stages(project.list_stale_stages(), dvc_cli.read_stage_graph(project.directory))
    assert {"ingest_extra@rows", f"retrain@{method}"} <= pending.keys()
    assert pending.keys().isdisjoint({"ingest", "train@first", "diagnose", "early_report"})
    assert project.run_repro(f"perturb@{method}") == {"ingest_extra@rows", f"perturb@{method}"}
    assert len(ArtifactStore(project.directory).read_rows(paths.NEW_ROWS / f"{method}.parquet")) == 3

    update_params(project.directory, {"repair.extra_examples": None, "repair.methods": ["auto"]})
    assert project.run_repro("ingest_extra") == {"ingest_extra@rows"}
    assert ArtifactStore(project.directory).read_rows(paths.EXTRA_EXAMPLES) == []
