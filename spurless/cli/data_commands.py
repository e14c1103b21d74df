"""The commands that take a labelled file."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spurless.cli.output import JsonOption, print_result, print_text
from spurless.errors import SpurlessError
lazy from spurless.api import auditing, checking, watching
lazy from spurless.project.params import parse_assignment

FileArgument = Annotated[Path, Argument(help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx; may be compressed.")]
# A list, so that `_get_single_value` detects a repeated option; the parser would keep only the last value.
Values = list[str] | None
_DATA_OPTIONS = {
    "text": Annotated[Values, Option(metavar="COLUMN", help="The texts. Inferred if obvious.")],
    "pair": Annotated[Values, Option(metavar="COLUMN", help="The second text of each pair.")],
    "label": Annotated[Values, Option(metavar="COLUMN", help="The labels or equations. Inferred if obvious.")],
    "test": Annotated[list[Path] | None, Option(metavar="FILE", help="Test on this file, which has the same columns.")],
    "split": Annotated[Values, Option(metavar="COLUMN", help="Each row's split: train, validation or test.")],
    "group": Annotated[Values, Option(metavar="COLUMN", help="Rows of one group, such as a customer, share a split.")],
    "time": Annotated[Values, Option(metavar="COLUMN", help="Test on the latest rows.")],
    "cutoff": Annotated[Values, Option(metavar="YYYY-MM-DD", help="With --time: test on the rows after this day.")],
    "date_order": Annotated[Values, Option(metavar="ymd|dmy|mdy", help="The field order of ambiguous dates.")],
    "slice": Annotated[Values, Option(metavar="COLUMN", help="Report accuracy by this column's values. Repeats.")],
    "sheet": Annotated[Values, Option(metavar="NAME", help="The sheet of a spreadsheet.")],
    "encoding": Annotated[Values, Option(metavar="NAME", help="Such as cp1252. Detected by default.")],
    "assignments": Annotated[Values, Option("--set", metavar="KEY=VALUE", help="Any key of params.yaml. Repeats.")],
}


def _add_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace `**options` with `_DATA_OPTIONS` in the signature of `command`, from which Typer reads its options."""
    option = partial(Parameter, kind=Parameter.KEYWORD_ONLY, default=None)
    parameters = [option(name, annotation=annotation) for name, annotation in _DATA_OPTIONS.items()]
    parameters += [parameter for name, parameter in signature(command).parameters.items() if name != "options"]
    command.__signature__ = Signature(sorted(parameters, key=lambda item: item.kind))  # type: ignore[attr-defined]
    return command


def _get_single_value(name: str, values: list[Any] | None) -> Any:
    """Return the value of the option `name`, or None. Raise if its `values` differ."""
    if len(distinct_values := list(dict.fromkeys(values or ()))) > 1:
        conflict = " and ".join(repr(str(value)) for value in distinct_values)
        raise SpurlessError(f"--{name.replace('_', '-')} was given more than once, as {conflict}. It takes one value.")
    return values[0] if values else None


def _parse_options(assignments: Values, **options: Any) -> dict[str, Any]:
    slices = options.pop("slice") or None
    single_values = {name: _get_single_value(name, values) for name, values in options.items()}
    return single_values | {"slice": slices, "settings": dict(map(parse_assignment, assignments or ()))}


@_add_data_options
def audit(
    file: FileArgument,
    out: Annotated[Path, Option(metavar="DIR", help="The project directory. Reuse it for next week's file.")],
    task: Annotated[str | None, Option(metavar="TEXT", help='Label descriptions, as in "0 = ham, 1 = spam".')] = None,
    model: Annotated[str | None, Option(metavar="DIR_OR_ID", help="Audit this trained classifier as it is.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="Such as quick, which trains one model.")] = None,
    watch: Annotated[
        Values, Option(metavar="TERM", help="Test a term, /expression/ or NAME=term,term however rare it is. Repeats.")
    ] = None,
    **options: Any,
) -> None:
    """Audit a labelled file: write a report, a repaired training set and a model."""
    entries = [watching.parse_watch_argument(argument) for argument in watch] if watch else None
    options = _parse_options(**options)
    auditing.audit(file, out, task=task, model=model, preset=preset, watch=entries, say=print_text, **options)


@_add_data_options
def check(file: FileArgument, *, as_json: JsonOption = False, **options: Any) -> None:
    """Show how a file is read and what is wrong with its rows."""
    print_result(checking.check(file, **_parse_options(**options)), as_json)
