"""data/repaired: the rows, weights and offsets of a repair, in the columns of the user's file."""

import polars as pl
import pytest

from spurless import check
from spurless.data.export import LossTerms
from spurless.tasks.classification.reading import write_training_set
from spurless.tasks.ingestion import inspect_project
from tests.support.rows import make_reviews, make_row, make_settings, write_table

PROVENANCE_COLUMNS = ["spurless_generated", "spurless_source_row", "spurless_change"]


@pytest.fixture
def inspection(tmp_path):
    """A file whose label column has no usual name, and whose labels are renamed."""
    rows = [
        (f"#{index}", *row.texts, {"positive": 4 + index // 2 % 2, "negative": 1}[row.label], "Training")
        for index, row in enumerate(make_reviews(100))
    ]
    path = write_table(tmp_path / "rows.csv", ("id", "text", "stars", "split"), rows)
    renames = {"1": "negative", "4": "positive", "5": "positive"}
    return inspect_project(make_settings({"data.source": path, "data.rename_labels": renames}))


def export_rows(directory, inspection, added=(), weights=None, offsets=None):
    terms = LossTerms(weights or {}, offsets or {})
    write_training_set(directory, inspection.source, inspection.splits["train"], added, terms)
    return pl.read_parquet(directory / "train.parquet")


def test_write_training_set_replaced_row_is_omitted_and_lends_its_cells(tmp_path, inspection):
    train, records = inspection.splits["train"], inspection.source.records
    source = next(row for row in reversed(train) if records[row.id].cells[2] == "5")
    frame = export_rows(tmp_path, inspection, [source.derive_example(("so great",), "edited")], {source.id: 0.0})
    assert frame.columns[4:] == PROVENANCE_COLUMNS and len(frame) == len(train)
    number, (row_id, *_) = records[source.id]
    assert frame.filter(id=row_id).rows() == [(row_id, "so great", "5", "Training", True, number, "edited")]


def test_write_training_set_loss_terms_become_columns_with_neutral_defaults(tmp_path, inspection):
    first = inspection.splits["train"][0].id
    frame = export_rows(tmp_path, inspection, (), {first: 2.5}, {first: {"positive": -0.5, "negative": 0.25}})
    terms = frame.select("spurless_weight", "spurless_logit_offset_negative", "spurless_logit_offset_positive")
    assert terms.rows() == [(2.5, 0.25, -0.5)] + [(1, 0, 0)] * (len(inspection.splits["train"]) - 1)
    assert pl.read_csv(tmp_path / "train.csv").select(terms.columns).equals(terms)


def test_write_training_set_row_without_source_has_raw_label_and_split(tmp_path, inspection):
    frame = export_rows(tmp_path, inspection, [make_row("so poor", label="negative")])
    assert frame.row(-1) == ("", "so poor", "1", "train", False, None, "")


def test_repaired_file_audited_again_ignores_and_replaces_repair_columns(tmp_path, inspection):
    weights = {row.id: 1.0 + index % 2 for index, row in enumerate(inspection.splits["train"])}
    offsets = {key: {"positive": weight} for key, weight in weights.items()}
    frame = export_rows(tmp_path, inspection, [make_row("so poor", label="negative")], weights, offsets)
    result = check(tmp_path / "train.parquet")
    assert (result.columns, result.rows) == ({"text": "text", "label": "stars"}, len(frame))
    second = inspect_project(make_settings({"data.source": tmp_path / "train.parquet"}))
    frame = export_rows(tmp_path / "second", second, weights={row.id: 3.0 for row in second.splits["train"]})
    assert frame.columns[4:] == [*PROVENANCE_COLUMNS, "spurless_weight"] and set(frame["spurless_weight"]) == {3}
