"""Normalizes label spellings, and detects missing-label markers and multi-label values."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

import regex

MAX_CLASSES = 1000

_INTEGRAL_FLOAT = regex.compile(r"(-?\d+)\.0")
_ITEM = r"""(?:"[^"]*"|'[^']*'|\d+)"""
_LIST = regex.compile(rf"[\[{{(]\s*{_ITEM}(?:[\s,]+{_ITEM})+\s*[\]}})]")
_SHORT_LIST = regex.compile(r"""\[(?|"([^"]*)"|'([^']*)'|())\]""")
_NESTED = regex.compile(rf"\[?\s*\{{\s*{_ITEM}\s*:|\[\s*\[")
_LIST_SEPARATOR = regex.compile(r"\s*[,;|+#\n]\s*")
_BOUND = r"\s*([-+]?(?:\d+(?:\.\d+)?|inf))\s*"
_INTERVAL = regex.compile(rf"[\[(]{_BOUND},{_BOUND}[\])]")
# `-` is SNLI's and MultiNLI's, `unsup` is IMDb's, and `#N/A` is a spreadsheet's failed lookup.
_NO_LABEL_MARKERS = frozenset(("-", "unsup", "unlabeled", "unlabelled", "#n/a"))


def normalize_label(label: str) -> str:
    """Return a key of `label` that ignores case, character width, spacing, a final full stop and a `.0` suffix."""
    visible = "".join(char for char in unicodedata.normalize("NFKC", label) if unicodedata.category(char) != "Cf")
    key = " ".join(visible.casefold().split()).removesuffix(".")
    return match[1] if (match := _INTEGRAL_FLOAT.fullmatch(key)) else key


def find_canonical_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Return the most frequent spelling in `labels` for each normalized label."""
    return {normalize_label(label): label for label, _ in reversed(Counter(labels).most_common())}


def unwrap_label(label: str) -> str:
    """Return the item of a one-item list, as pandas writes `['a']` to CSV; an empty string for `[]`."""
    return match[1].strip() if (match := _SHORT_LIST.fullmatch(label)) else label


def find_no_label_markers(labels: Collection[str], class_names: Mapping[str, str]) -> set[str]:
    """Return the labels that mean "no gold label". `class_names` is keyed by code, as in the file's metadata."""
    keys = set(map(normalize_label, labels))
    markers = set(_NO_LABEL_MARKERS)
    if any("+" in key and not key.strip("+-/") for key in keys):
        markers.remove("-")
    if len(keys) == 2:  # As in `spam` and `-`, where the marker would leave one class.
        markers.clear()
    # -1 is a class on the scales -1, 1 and -1, 0, 1, and a marker beside the codes 0, 1, 2 and so on.
    codes = keys - markers - {"-1"}
    if class_names or (len(codes) > 2 and codes == set(map(str, range(len(codes))))):
        markers.add("-1")
    return {label for label in labels if normalize_label(label) in markers}


def is_nested(label: str) -> bool:
    """Return whether the label is a serialized object or a list of lists."""
    return bool(_NESTED.match(label))


def _find_intervals(labels: Collection[str]) -> set[str]:
    """Return the labels that are intervals. `[0, 9]` is one only if all such labels are disjoint ranges."""
    bounds = {label: (float(match[1]), float(match[2])) for label in labels if (match := _INTERVAL.fullmatch(label))}
    half_open = {label for label in bounds if label[0] + label[-1] in ("[)", "(]")}
    ordered = sorted(bounds.values())
    are_disjoint = all(low < high for low, high in ordered)
    are_disjoint &= all(left[1] <= right[0] for left, right in pairwise(ordered))
    return set(bounds) if are_disjoint and (half_open or 2 * len(bounds) > len(labels)) else half_open


def find_multi_labels(labels: Collection[str]) -> set[str]:
    """Return the `labels` that are a list, or that join two or more other `labels` with a separator."""
    known_keys = set(map(normalize_label, labels))

    def is_joined(label: str) -> bool:
        parts = set(map(normalize_label, _LIST_SEPARATOR.split(label.strip("[]"))))
        is_decimal = regex.fullmatch(r"\d+,[05]", label) and not label.startswith("0")
        return len(parts & known_keys) > 1 and not is_decimal

    return {label for label in labels if _LIST.fullmatch(label) or is_joined(label)} - _find_intervals(labels)
