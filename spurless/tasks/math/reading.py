"""Parsing, validation, splitting and export of word-problem data sets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.schema import DataSettings
from spurless.config.settings import MAIN_TEST, Settings
from spurless.data import export, row_issues, validation
from spurless.data.catalogue import DataSource
from spurless.data.columns import ANSWER_NAMES, NUMBERS_NAME, normalize_name
from spurless.data.dataset import DataIssue
from spurless.data.labelled_file import LabelledFile
from spurless.data.slices import normalize_slices
from spurless.data.split_assignment import assign_splits
from spurless.data.splits import Splits, drop_overlapping_rows
from spurless.errors import SpurlessError
from spurless.examples import Example
from spurless.seeding import compute_hash
from spurless.tasks.math.arithmetic import equations, parsing
from spurless.tasks.math.arithmetic.numbers import format_number
from spurless.tasks.math.arithmetic.problem_text import ProblemText, parse_problem

_LABEL_DESCRIPTIONS = LabelDescriptions("Decide which arithmetic operation solves a word problem.")
# A higher fraction indicates that the file's columns or format were misdetected.
_MAX_UNREADABLE_FRACTION = 0.2
_WARNINGS = {
    "wrong_answer": "The equation disagrees with the answer. The equation is used.",
    "unstated_numbers": "The equation uses a number that the text does not give, which a solver must memorize.",
}


@lru_cache(maxsize=1 << 16)
def _mask_text(text: str) -> str:
    return ProblemText(text).masked_text


def get_masked_key(row: Example) -> str:
    """Return the text of `row` with its numbers masked. Rows with equal keys are assigned to the same split."""
    return _mask_text(row.texts[0])


def inspect_source(source: DataSource, settings: Settings) -> validation.ValidationResult:
    """Parse, validate and split the problems in `source`."""
    data, needs_test = settings.data, MAIN_TEST not in settings.tests
    if data.shuffle_labels:
        raise SpurlessError("data.shuffle_labels does not apply to word problems, whose equations fit one text only.")
    source, rows_by_file, issues = _parse_source(source, data)
    rows = [row for file_rows in rows_by_file.values() for row in file_rows]
    splits, method = assign_splits(source, rows_by_file, data, needs_test, get_masked_key)
    issues += row_issues.find_duplicate_rows(source, rows, _compute_answer)
    issues += [*row_issues.find_text_issues(source, rows), *_find_leaks(source, splits, data)]
    if data.keep_overlap:
        seen_keys = set(map(get_masked_key, splits["train"] + splits["validation"]))
        overlaps = ((row, "seen in training" if get_masked_key(row) in seen_keys else "new") for row in splits["test"])
        splits["test"] = [_add_slices(row, [("wording", overlap)]) for row, overlap in overlaps]
    else:
        splits, overlap_issues = validation.remove_split_overlap(source, splits, get_masked_key)
        issues += overlap_issues
    errors = list(validation.find_split_errors(splits, method, data, needs_test))
    return validation.ValidationResult(source, rows, splits, method, issues, errors, _LABEL_DESCRIPTIONS)


def inspect_test_set(path: Path, settings: DataSettings, seen: list[Example]) -> tuple[list[Example], list[DataIssue]]:
    """Parse the test problems at `path`, dropping those whose masked text occurs in `seen`."""
    source, rows_by_file, issues = _parse_source(validation.open_test_source(path, settings), settings, seen)
    rows = rows_by_file.get("test") or rows_by_file.get("all", [])
    rows, overlap_issues = validation.drop_seen_rows(source, rows, seen, get_masked_key)
    return rows, row_issues.prefix_messages(path.name, issues) + overlap_issues


def write_training_set(
    directory: Path, source: DataSource, train: Sequence[Example], added: Sequence[Example], terms: export.LossTerms
) -> None:
    """Write `train` and `added` to `directory` in fixed columns; other cells of `source` do not fit a variation."""

    def format_cells(row: Example, _record_id: str | None) -> list[str]:
        equation = equations.to_infix(equations.from_prefix(row.target or ""))
        return [row.texts[0], equation, format_number(_compute_answer(row))]

    export.write_training_rows(directory, source, ["problem", "equation", "answer"], format_cells, train, added, terms)


def _compute_answer(row: Example) -> Fraction:
    return equations.evaluate_subexpressions(equations.from_prefix(row.target or ""))[-1]


def _find_leaks(source: DataSource, splits: Splits, settings: DataSettings) -> Iterator[DataIssue]:
    test = splits["test"]
    leaked = set(test) - set(drop_overlapping_rows(test, splits["train"] + splits["validation"], get_masked_key))
    message = (
        f"Leak: {len(leaked) / max(len(test), 1):.1%} of test problems have the wording of a training problem, "
        f"numbers aside. {'Kept, and scored apart too.' if settings.keep_overlap else 'Training leaves those out.'}"
    )
    yield from row_issues.report_rows(source, "leak", leaked, message)


def _parse_source(
    source: DataSource, settings: DataSettings, seen: Sequence[Example] = ()
) -> tuple[DataSource, Splits, list[DataIssue]]:
    """Return `source` with a record for each row id, the parsed rows of each file, and the issues."""
    rows_by_file: Splits = {name: [] for name in source.files}
    rows_by_issue, records, empty_rows = defaultdict[tuple[str, str], list[Example]](list), dict(source.records), []
    for name, file in source.files.items():
        for row, record in file.rows:
            if not (row.label and any(row.texts)):
                empty_rows.append(row)
                continue
            # A row can occur in several files, so ids outside the main file include the file's name.
            row = row if file is source.main_file else replace(row, id=compute_hash(row.id, name))
            records[row.id] = record
            try:
                row, warning_kinds = _parse_row(row, _get_cells_by_column(file, record.cells), source)
            except SpurlessError as error:
                rows_by_issue["unreadable", f"Unreadable: {error}. Left out."].append(row)
                continue
            rows_by_file[name].append(row)
            for kind in warning_kinds:
                rows_by_issue[kind, _WARNINGS[kind]].append(row)
    source, issues = replace(source, records=records), list[DataIssue]()
    for (kind, message), rows in rows_by_issue.items():
        issues += row_issues.report_rows(source, kind, rows, message)
    _check_readable_fraction(source, sum(map(len, rows_by_file.values())), issues)
    file_issues = [*row_issues.collect_table_issues(source), *row_issues.find_empty_rows(source, empty_rows)]
    rows_by_file, slice_issues = normalize_slices(source, rows_by_file, settings.slices, seen)
    return source, rows_by_file, file_issues + issues + slice_issues


def _check_readable_fraction(source: DataSource, readable_count: int, issues: list[DataIssue]) -> None:
    path, unreadable = source.main_file.table.path, [issue for issue in issues if issue.kind == "unreadable"]
    count = sum(len(issue.rows) for issue in unreadable)
    if count > max(1, _MAX_UNREADABLE_FRACTION * (total := count + readable_count)):
        largest = max(unreadable, key=lambda issue: len(issue.rows))
        raise SpurlessError(
            f"{path}: {count} of {total} rows cannot be read as a problem with an equation in the column "
            f"{source.main_file.columns.label!r}. Row {largest.rows[0]}: {largest.message.removesuffix(' Left out.')}"
        )
    if not readable_count:
        raise SpurlessError(f"{path}: no row has both a problem and a readable equation. Are the columns right?")


def _get_cells_by_column(file: LabelledFile, cells: Sequence[str]) -> dict[str, str]:
    """Map each normalized column name of `file`, except that of the equation, to its cell."""
    by_column = {normalize_name(name): cell.strip() for name, cell in zip(file.table.header, cells, strict=False)}
    return {name: cell for name, cell in by_column.items() if name != normalize_name(file.columns.label or "")}


def _parse_row(row: Example, cells: dict[str, str], source: DataSource) -> tuple[Example, list[str]]:
    """Parse the raw equation in `row.label`. Return the parsed row and the keys of _WARNINGS that apply to it."""
    text, numbers = _join_segments(row.texts), cells.get(NUMBERS_NAME, "").split()
    if has_placeholders := bool(numbers and parsing.PLACEHOLDER.search(text)):
        text = parsing.detokenize_text(parsing.substitute_placeholders(text, numbers))
    problem = parse_problem(text)
    numbers = numbers if has_placeholders else list(map(format_number, problem.values))
    equation = parsing.parse_equation(parsing.substitute_placeholders(row.label, numbers), problem)
    label, answer = equations.get_root_operation(equation), equations.evaluate_subexpressions(equation)[-1]
    raw_answer = next((cells[name] for name in ANSWER_NAMES if cells.get(name)), None)
    warning_kinds = ["wrong_answer"] if raw_answer and not parsing.is_matching_answer(raw_answer, answer) else []
    if any(isinstance(token, Fraction) and token not in problem.values for token in equation):
        warning_kinds.append("unstated_numbers")
    operator_count, number_count = equations.count_operators(equation), len(problem.values)
    slices = [("operation", label), ("operators", str(operator_count)), ("numbers", str(number_count))]
    for column in source.entry.slices:
        slices += column.get_slices(cells.get(normalize_name(column.column), ""))
    parsed = replace(row, texts=(text,), label=label, target=equations.to_prefix(equation))
    return _add_slices(parsed, slices), warning_kinds


def _add_slices(row: Example, slices: Sequence[tuple[str, str]]) -> Example:
    """Add the built-in `slices` to `row`. A column of `data.slices` replaces those that have its name as heading."""
    headings = dict(row.slices)
    return replace(row, slices=(*row.slices, *(item for item in slices if item[0] not in headings)))


def _join_segments(texts: Sequence[str]) -> str:
    """Join body and question columns, normalizing whitespace and adding any missing full stop after a body."""
    *bodies, question = texts
    return " ".join(" ".join([*(body + "." * (body[-1:] not in ".?!,;:") for body in bodies), question]).split())
