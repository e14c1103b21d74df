"""`check`: summarizes a labelled file and its data issues. Does not import torch."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

from spurless.api.options import AnyPath, DataOptions, build_data_overrides
from spurless.config.objective import check_metric_keys
from spurless.config.settings import MAIN_TEST, Settings
from spurless.data.catalogue import DataSource
from spurless.data.dataset import DataIssue
from spurless.data.slices import count_slice_values
from spurless.data.validation import ValidationResult
from spurless.examples import Example
from spurless.project.params import ParamsFile
from spurless.tasks.ingestion import check_slices, open_data_source, read_extra_examples, read_test_set
from spurless.tasks.registry import get_task

_MAX_LISTED_VALUES, _MAX_LISTED_ROWS = 8, 10


@dataclass(frozen=True)
class CheckResult:
    rows: int
    """The number of rows with a text and a label."""
    labels: dict[str, int]
    problems: list[DataIssue]
    columns: dict[str, str]
    encoding: str | None
    """None if all texts are ASCII."""
    splits: dict[str, int]
    split_method: str
    slices: dict[str, dict[str, int]] = field(default_factory=dict)
    """Row counts by slice column and value, in the file and the main test file."""

    def __str__(self) -> str:
        columns = ", ".join(f"{role} from {name!r}" for role, name in self.columns.items())
        lines = [
            f"{self.rows:,} rows; {columns}{f'; read as {self.encoding}' if self.encoding else ''}.",
            f"{len(self.labels)} labels: {_format_counts(self.labels)}",
            f"Split {self.split_method}: {', '.join(f'{count:,} {name}' for name, count in self.splits.items())}.",
            *(f"Slices by {name!r}: {_format_counts(counts)}" for name, counts in self.slices.items()),
        ]
        for issue in self.problems:
            listed, omitted = issue.rows[:_MAX_LISTED_ROWS], issue.rows[_MAX_LISTED_ROWS:]
            suffix = f" and {len(omitted):,} more" if omitted else ""
            rows = f"\n    Rows {', '.join(map(str, listed))}{suffix}." if listed else ""
            lines.append(f"- {issue.message}{rows}")
        return "\n".join(lines if self.problems else [*lines, "No problems found."])


def _format_counts(counts: Mapping[str, int]) -> str:
    listed = [f"{name} ({count:,})" for name, count in counts.items()][:_MAX_LISTED_VALUES]
    return ", ".join(listed) + (", ..." if len(counts) > len(listed) else ".")


def check(file: AnyPath, *, settings: Mapping[str, Any] | None = None, **options: Unpack[DataOptions]) -> CheckResult:
    """Read and validate `file` as `audit` would, with the same data `options` and dotted `settings` overrides.

    Raises SpurlessError if the file cannot be read, or if the objective or a constraint does not fit it.
    """
    params = ParamsFile()
    source = open_source_and_detect_task(params, build_data_overrides(file, options) | dict(settings or {}))
    resolved = params.to_settings()
    validation = (task := get_task(resolved)).reading.inspect_source(source, resolved)
    check_metric_keys(resolved, task.probe_names, {row.label for row in validation.rows})
    return build_check_result(validation, resolved)


def open_source_and_detect_task(params: ParamsFile, overrides: Mapping[str, Any]) -> DataSource:
    """Apply `overrides` to `params` and open the data. Equations select the `math` preset unless the task is set."""
    can_detect_task = params.document["task"]["kind"] != "math" and not params.document["data"]["columns"]["label"]
    params.update_values(overrides)
    params.normalize_paths()
    source = open_data_source(params.to_settings())
    if source.has_equations and can_detect_task and "task.kind" not in overrides:
        params.apply_preset("math")
        params.update_values(overrides)
        params.normalize_paths()
    return source


def build_check_result(validation: ValidationResult, settings: Settings) -> CheckResult:
    """Summarize `validation`, together with any main test file and extra examples of `settings`."""
    check_slices(settings, validation.source)
    test_rows: list[Example] = []
    splits = {name: len(validation.splits[name]) for name in ("train", "validation", "test")}
    problems = validation.issues + [DataIssue("cannot_audit", message, []) for message in validation.blocking_errors]
    if MAIN_TEST in settings.tests and (seen_rows := validation.splits["train"] + validation.splits["validation"]):
        reading = get_task(settings).reading
        test_rows, test_issues = reading.inspect_test_set(settings.tests[MAIN_TEST], settings.data, seen_rows)
        splits["test"], problems = len(test_rows), problems + test_issues
    if (path := settings.repair.extra_examples) and (train := validation.splits["train"]):
        held_out = validation.splits["validation"] + validation.splits["test"]
        held_out += [row for test_path in settings.tests.values() for row in read_test_set(test_path, settings, train)]
        problems += read_extra_examples(path, settings, train, held_out)[1]
    file = validation.source.main_file
    slice_counts = count_slice_values(validation.rows + test_rows, settings.data.slices)
    return CheckResult(
        rows=len(validation.rows),
        labels=dict(Counter(row.label for row in validation.rows).most_common()),
        problems=problems,
        columns={role: name.strip() for role, name in file.columns if name and role in ("text", "pair", "label")},
        encoding=None if all(text.isascii() for row in validation.rows for text in row.texts) else file.table.encoding,
        splits=splits,
        split_method=validation.split_method,
        slices={name: dict(counts.most_common()) for name, counts in slice_counts.items()},
    )
