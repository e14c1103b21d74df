"""Validates the columns of `data.slices`, and normalizes their values."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from spurless.data.catalogue import DataSource
from spurless.data.columns import find_column_index, list_columns
from spurless.data.dataset import DataIssue
from spurless.data.labelled_file import LabelledFile
from spurless.data.labels import find_canonical_spellings, normalize_label
from spurless.data.row_issues import report_rows
from spurless.data.splits import Splits
from spurless.errors import SpurlessError
from spurless.examples import Example

EMPTY_VALUE, POOLED_VALUE = "(empty)", "(other)"
MAX_VALUES = 50
_MIN_UNPOOLED_ROWS = 5


def check_slice_columns(names: Sequence[str], sources: Iterable[DataSource]) -> None:
    """Raise unless each of `names` is a slice column in one of `sources`, which are consumed only as needed."""
    missing, files = list(names), list[LabelledFile]()
    for source in sources:
        files += source.files.values()
        if not (missing := [name for name in missing if not any(name in file.slice_names for file in files)]):
            return
    for file in files:
        if find_column_index(file.table, missing[0]) is not None:
            raise SpurlessError(
                f"data.slices: {missing[0]!r} is read as the text or the label of {file.table.path}, so it cannot be "
                "a slice. Accuracy by label is always reported. To read other columns, set --text or --label."
            )
    listing = "\n".join(dict.fromkeys(f"{file.table.path}: {list_columns(file.table)}" for file in files))
    raise SpurlessError(
        f'data.slices: no file has a column {missing[0]!r}. Correct --slice, or pass --set "data.slices=[]".\n{listing}'
    )


def count_slice_values(rows: Iterable[Example], names: Collection[str]) -> dict[str, Counter[str]]:
    """Count `rows` by value, for each of the slice columns `names` that they have."""
    counts = defaultdict[str, Counter[str]](Counter)
    for name, value in (item for row in rows for item in row.slices if item[0] in names):
        counts[name][value] += 1
    return dict(counts)


def normalize_slices(
    source: DataSource, splits: Splits, names: Collection[str], seen_rows: Sequence[Example] = ()
) -> tuple[Splits, list[DataIssue]]:
    """Merge the spellings of the values of the columns `names`, and pool rare values, alike in all `splits`.

    A value that `seen_rows` have keeps their spelling and is never pooled, so that test sets agree with training.
    """
    rows = [row for split_rows in splits.values() for row in split_rows]
    if not (counts_by_name := count_slice_values(rows, names)):
        return splits, []
    seen_counts, issues = count_slice_values(seen_rows, names), list[DataIssue]()
    replacements: dict[tuple[str, str], tuple[str, str]] = {}
    for name, counts in counts_by_name.items():
        values = _map_cells(counts, seen_counts.get(name, ()))
        replacements |= {(name, cell): (name, value) for cell, value in values.items()}
        pooled = {(name, cell) for cell, value in values.items() if value == POOLED_VALUE != cell}
        message = f"The slice column {name!r} has over {MAX_VALUES} values. Rare ones are pooled as {POOLED_VALUE!r}."
        issues += report_rows(source, "pooled_slices", (r for r in rows if not pooled.isdisjoint(r.slices)), message)

    def normalize_row(row: Example) -> Example:
        return replace(row, slices=tuple(replacements.get(item, item) for item in row.slices))

    return {split: list(map(normalize_row, split_rows)) for split, split_rows in splits.items()}, issues


def _map_cells(counts: Counter[str], known_values: Iterable[str]) -> dict[str, str]:
    """Return the slice value of each cell in `counts`. `known_values` take precedence over their other spellings."""
    keys, key_counts = {cell: normalize_label(cell) for cell in counts}, Counter[str]()
    for cell, count in counts.items():
        key_counts[keys[cell]] += count
    del key_counts[""]
    # Sorted, so that the order of the rows breaks no tie.
    spellings = find_canonical_spellings(" ".join(cell.split()) for cell in sorted(counts.elements()))
    common_keys = sorted(key_counts, key=lambda key: (-key_counts[key], key))
    if len(common_keys) > MAX_VALUES:
        common_keys = [key for key in common_keys[:MAX_VALUES] if key_counts[key] >= _MIN_UNPOOLED_ROWS]
    values = {key: spellings[key] for key in common_keys} | {normalize_label(value): value for value in known_values}
    return {cell: values.get(key, POOLED_VALUE) if key else EMPTY_VALUE for cell, key in keys.items()}
