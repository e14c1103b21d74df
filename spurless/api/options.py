"""The options that `check` and `audit` share, as overrides of params.yaml."""

from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import date
from os import PathLike
from typing import Any, TypedDict

from spurless.config.settings import MAIN_TEST
from spurless.files import validate_path

AnyPath = str | PathLike[str]


class DataOptions(TypedDict, total=False):
    text: str | None
    pair: str | None
    label: str | None
    split: str | None
    group: str | None
    time: str | None
    cutoff: str | date | None
    date_order: str | None
    sheet: str | None
    encoding: str | None
    test: AnyPath | None
    slice: str | Sequence[str] | None


_PARAM_KEYS = {
    **{name: f"data.columns.{name}" for name in ("text", "pair", "label", "split", "group", "time")},
    **{name: f"data.{name}" for name in ("cutoff", "date_order", "sheet", "encoding")},
    "test": f"tests.{MAIN_TEST}",
    "slice": "data.slices",
}


def convert_to_list(value: object) -> list[Any]:
    """Return the items of a repeatable option's `value`. A string or a mapping is one item, and a set is sorted."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        value = [value]
    items = sorted(value, key=str) if isinstance(value, Set) else value
    return [str(item) if isinstance(item, str) else item for item in items]  # YAML cannot represent NumPy's strings.


def build_data_overrides(file: AnyPath, options: Mapping[str, Any]) -> dict[str, Any]:
    """Map `file` and `options` to keys of params.yaml. An option that is None keeps the project's setting."""
    if unknown := set(options) - set(_PARAM_KEYS):
        raise TypeError(f"Unknown options {sorted(unknown)}; choose from {list(_PARAM_KEYS)}.")
    overrides = {_PARAM_KEYS[name]: value for name, value in options.items() if value is not None}
    if _PARAM_KEYS["test"] in overrides:
        overrides[_PARAM_KEYS["test"]] = validate_path(options["test"], "test").absolute()
    if _PARAM_KEYS["slice"] in overrides:
        overrides[_PARAM_KEYS["slice"]] = convert_to_list(options["slice"])
    return {"data.source": validate_path(file, "file").absolute()} | overrides
