"""Natural-language descriptions of the labels, which are the judge's input."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

import regex

from spurless.config.schema import TaskSettings
from spurless.errors import SpurlessError

_UNINFORMATIVE_WORDS = frozenset({"yes", "true", "false", "label", "class", "category", "group", "type", "cat"})


@dataclass(frozen=True)
class LabelDescriptions:
    description: str | None = None
    """The description of the task. It may define labels in clauses such as "1 = spam"."""
    labels: dict[str, str] = field(default_factory=dict)
    label_names: tuple[str, ...] = ()
    """All labels of the data, so that a clause about "not spam" is not read as one about "spam"."""


def merge_label_descriptions(
    source: LabelDescriptions, task: TaskSettings, labels: Collection[str]
) -> LabelDescriptions:
    """Return the data source's descriptions, `source`, overridden by `task`. `labels` are the labels of the data."""
    label_by_key = {label.casefold(): label for label in labels}
    if unknown_labels := [label for label in task.labels if label.casefold() not in label_by_key]:
        raise SpurlessError(f"task.labels: {unknown_labels} are not among the data's labels {sorted(labels)[:20]}.")
    overrides = {label_by_key[label.casefold()]: description for label, description in task.labels.items()}
    return LabelDescriptions(task.description or source.description, source.labels | overrides, tuple(sorted(labels)))


def get_label_description(label: str, descriptions: LabelDescriptions) -> str | None:
    """Return the text for `label` in `descriptions`, else its words; None for a code such as `0` or `LABEL_1`."""
    if label in descriptions.labels:
        return descriptions.labels[label]
    if clause := _parse_clauses(descriptions.description or "", descriptions.label_names or (label,)).get(label):
        return clause
    parts = regex.findall(r"[\p{L}\p{M}]+|\p{N}+", regex.sub(r"(?<=\p{Ll})(?=\p{Lu})", " ", label).lower())
    is_descriptive = any(len(part) > 2 and not part.isdigit() and part not in _UNINFORMATIVE_WORDS for part in parts)
    return " ".join(parts) if is_descriptive else None


@lru_cache(maxsize=64)
def _parse_clauses(description: str, labels: tuple[str, ...]) -> dict[str, str]:
    """Return the text of each clause such as "1 = spam" or "1 means spam", by its whole label."""
    if not description:
        return {}
    description, longest_first = description.replace("\u2212", "-"), sorted(labels, key=len, reverse=True)
    names = "|".join(f"({_build_label_pattern(label)})" for label in longest_first)
    head = rf"""(?<![\w+\-]|\b\d+\.|\bno[nt]? )['"]?(?:{names})['"]?\s*(?:=|\bmeans\b)\s*"""
    matches = list(regex.finditer(head, description, regex.IGNORECASE))
    clauses: dict[str, str] = {}
    for match, end in zip(matches, [*(match.start() for match in matches[1:]), None], strict=False):
        text = regex.split(r"[,;.)]|\b(?:and|or)(?: \S+ (?:=|means\b)|\s*$)", description[match.end() : end])[0]
        clauses.setdefault(longest_first[(match.lastindex or 0) - 1], text.strip(" '\""))
    return clauses


def _build_label_pattern(label: str) -> str:
    """Return a regex for `label` in which space, hyphen and underscore are equivalent and a number may have a "+"."""
    parts = regex.split(r"(?<=\w)[ _\-](?=\w)", label.replace("\u2212", "-"))
    return r"\+?" * label[:1].isdigit() + r"[ _\-]".join(map(regex.escape, parts))
