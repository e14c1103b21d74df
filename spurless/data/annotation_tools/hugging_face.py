"""Parquet files of Hugging Face `datasets`, whose metadata names the classes of each `ClassLabel` column."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from spurless.config.schema import ColumnSettings
from spurless.data.columns import get_column_index, has_label_name, infer_columns, normalize_name
from spurless.data.labels import MAX_CLASSES
from spurless.data.table import Table
from spurless.errors import SpurlessError

_METADATA_KEY = "huggingface"
# Unlike `topic` or `target`, these rarely name an input or a row's metadata.
_UNAMBIGUOUS_LABEL_NAMES = ("labels", "goldlabel", "class", "sentiment", "polarity", "intent")


def read_dataset(table: Table, columns: ColumnSettings) -> tuple[Table, ColumnSettings] | None:
    """Infer the label among the `ClassLabel` columns, unless another column is clearly named as the label."""
    if not (names := list(_read_class_features(table))):
        return None
    label_names = (
        [name for name in table.header if normalize_name(name) == "label"]
        or list(filter(has_label_name, names))
        or [name for name in table.header if normalize_name(name) in _UNAMBIGUOUS_LABEL_NAMES]
        or names
    )
    return table, infer_columns(table, columns, label_names=label_names)


def get_class_names(table: Table, column: str) -> dict[str, str]:
    """Return the column's class names by their integer codes; empty unless it is a `ClassLabel`."""
    names = _read_class_features(table).get(table.header[get_column_index(table, column)], [])
    return {str(code): str(name) for code, name in enumerate(names)}


def build_metadata(column: str, class_names: Mapping[str, str]) -> dict[str, str]:
    """Return Parquet metadata that declares `column` as a `ClassLabel`."""
    feature = {"names": list(class_names.values()), "_type": "ClassLabel"}
    return {_METADATA_KEY: json.dumps({"info": {"features": {column: feature}}})}


def _read_class_features(table: Table) -> dict[str, list[Any]]:
    """Return the class names of each column that is a `ClassLabel` or a list of them."""
    try:
        features = json.loads(table.metadata.get(_METADATA_KEY, "{}")).get("info", {}).get("features") or {}
        return {name: names for name, names in _find_class_features(features) if name in table.header}
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise SpurlessError(f"{table.path}: its {_METADATA_KEY!r} metadata is malformed: {error!r}.") from error


def _find_class_features(features: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield the dotted name and the class names of each `ClassLabel`. One without `names` is named by its codes."""
    for name, feature in features.items():
        item = feature[0] if isinstance(feature, list) else feature
        if "_type" not in item:
            yield from _find_class_features(item, f"{prefix}{name}.") if isinstance(item, dict) else ()
        elif "feature" in item:
            yield from _find_class_features({name: item["feature"]}, prefix)
        elif item["_type"] == "ClassLabel":
            yield prefix + name, item.get("names") or list(range(min(item["num_classes"], MAX_CLASSES)))
