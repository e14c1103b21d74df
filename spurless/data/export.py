"""Writes the repaired training set, with the source of each row."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

lazy import polars as pl  # `check` imports this module through the task's reader, but does not need polars.

from spurless.data.annotation_tools.hugging_face import build_metadata
from spurless.data.catalogue import DataSource
from spurless.data.columns import get_column_index
from spurless.data.table import GENERATED_COLUMN, is_repair_column
from spurless.examples import Example

_FORMULA_START = r"^\s*[=+\-@]"
_NUMBER = r"^[+-]?[\d.,]+$"


class LossTerms(NamedTuple):
    """A repair's changes to the training loss, by row id."""

    sample_weights: Mapping[str, float]
    logit_offsets: Mapping[str, Mapping[str, float]]


NO_LOSS_TERMS = LossTerms({}, {})


def write_training_rows(
    output_directory: Path,
    source: DataSource,
    header: Sequence[str],
    get_cells: Callable[[Example, str | None], list[str]],
    train: Sequence[Example],
    added: Sequence[Example],
    terms: LossTerms,
) -> None:
    """Write an exact train.parquet and a formula-escaped train.csv, without the rows that `terms` gives the weight 0.

    `get_cells(row, record_id)` fills `header`. `record_id` is a key of `source.records`, or None for an extra example.
    """
    entries = [*((row, row.id) for row in train), *((row, row.source_id) for row in added)]
    entries = [(row, record_id) for row, record_id in entries if terms.sample_weights.get(row.id, 1)]
    cells = [get_cells(row, record_id) for row, record_id in entries]
    file_columns = source.main_file.columns
    input_names = (file_columns.text, file_columns.pair, file_columns.label)
    # If `source` is itself a repaired training set, the columns that describe its repair are outdated.
    columns = [
        pl.Series(name, [row_cells[index] for row_cells in cells], pl.String)
        for index, name in enumerate(header)
        if name in input_names or not is_repair_column(name, header)
    ]
    columns += [
        pl.Series(GENERATED_COLUMN, [key not in (row.id, None) for row, key in entries], pl.Boolean),
        pl.Series("spurless_source_row", [source.records[key].number if key else None for _, key in entries], pl.Int64),
        pl.Series("spurless_change", [row.reason or "" for row, _ in entries], pl.String),
        *_build_loss_columns([row.id for row, _ in entries], terms),
    ]
    names = _deduplicate_names([column.name for column in columns])
    frame, metadata = pl.DataFrame(dict(zip(names, columns, strict=True))), None
    output_directory.mkdir(parents=True, exist_ok=True)
    if class_names := source.main_file.class_names:
        label_name = _deduplicate_names(header)[get_column_index(source.main_file.table, file_columns.label or "")]
        if (codes := frame[label_name].cast(pl.Int64, strict=False)).null_count() == 0:
            frame, metadata = frame.with_columns(codes), build_metadata(label_name, class_names)
    frame.write_parquet(output_directory / "train.parquet", metadata=metadata)
    write_safe_csv(output_directory / "train.csv", frame)


def _build_loss_columns(row_ids: Sequence[str], terms: LossTerms) -> Iterator[pl.Series]:
    """Yield the weights of `row_ids` if `terms` has any above 0, and their offsets for each label that has some."""
    if any(terms.sample_weights.values()):
        yield pl.Series("spurless_weight", [terms.sample_weights.get(key, 1.0) for key in row_ids], pl.Float64)
    offsets = [terms.logit_offsets.get(key, {}) for key in row_ids]
    for label in sorted(set[str]().union(*offsets)):
        yield pl.Series(f"spurless_logit_offset_{label}", [row.get(label, 0.0) for row in offsets], pl.Float64)


def write_safe_csv(path: Path, frame: pl.DataFrame) -> None:
    """Write `frame` to `path` with formulas escaped in its cells and its header."""
    header = pl.DataFrame({"name": frame.columns}).select(_escape_formulas())["name"]
    escaped = frame.with_columns(_escape_formulas()).rename(dict(zip(frame.columns, header, strict=True)))
    escaped.write_csv(path, include_bom=True)


def _escape_formulas() -> pl.Expr:
    """Prefix an apostrophe to each cell that a spreadsheet would evaluate as a formula."""
    cell = pl.col(pl.String)
    is_formula = cell.str.contains(_FORMULA_START) & ~cell.str.contains(_NUMBER)
    return pl.when(is_formula).then("'" + cell).otherwise(cell).name.keep()


def _deduplicate_names(names: Sequence[str]) -> list[str]:
    counts: Counter[str] = Counter()
    distinct = []
    for name in (name.strip() or "unnamed" for name in names):
        counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return distinct
