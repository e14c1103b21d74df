"""Detects non-fatal issues in a file's rows."""

import html
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from html.entities import html5

import regex

from spurless.data.catalogue import DataSource
from spurless.data.dataset import DataIssue
from spurless.data.splits import MIN_SPLIT_CLASS_SIZE, compute_content_key
from spurless.data.table import report_row_numbers
from spurless.examples import Example

_TINY_CLASS_THRESHOLD = 10
_MAX_LISTED_VALUES = 8
# UTF-8 that was decoded as Windows-1252 upstream, and the replacement character.
_MOJIBAKE = regex.compile("\u00c3[\u00a0-\u00bf]|\u00e2\u20ac|\ufffd")
_HTML_ENTITY = regex.compile(r"&#?\w{1,32};")


def report_rows(source: DataSource, kind: str, rows: Iterable[Example], message: str) -> Iterator[DataIssue]:
    """Yield one issue of `kind` with the row numbers that `rows` have in `source`, or nothing if there are none."""
    return report_row_numbers(kind, (source.records[row.id].number for row in rows), message)


def prefix_messages(file_name: str, issues: Iterable[DataIssue]) -> list[DataIssue]:
    """Prefix the messages of `issues` with `file_name`, to which their row numbers refer."""
    return [replace(issue, message=f"{file_name}: {issue.message}") for issue in issues]


def collect_table_issues(source: DataSource) -> Iterator[DataIssue]:
    """Yield the rows that were dropped, merged or reinterpreted while the source's files were parsed."""
    for file in source.files.values():
        table = file.table
        yield from prefix_messages(table.path.name, table.issues) if len(source.files) > 1 else table.issues


def find_text_issues(source: DataSource, rows: list[Example]) -> Iterator[DataIssue]:
    """Yield the rows whose texts have mojibake or HTML entities."""
    garbled = [row for row in rows if any(not text.isascii() and _MOJIBAKE.search(text) for text in row.texts)]
    yield from report_rows(source, "garbled_text", garbled, "Garbled characters, from a mix-up of encodings.")
    entities = {row: matches for row in rows if (matches := _find_html_entities(row.texts))}
    counts = Counter(entity for matches in entities.values() for entity in matches)
    listing = ", ".join(entity for entity, _ in counts.most_common(_MAX_LISTED_VALUES))
    message = f"HTML entities in texts: {listing}. They are not decoded, so a model reads them as they are written."
    yield from report_rows(source, "html_entities", entities, message)


def _find_html_entities(texts: Sequence[str]) -> list[str]:
    matches = (match for text in texts if "&" in text for match in _HTML_ENTITY.findall(text))
    return [match for match in matches if match[1:] in html5 or (match[1] == "#" and html.unescape(match) != match)]


def find_empty_rows(source: DataSource, dropped_rows: Sequence[Example]) -> Iterator[DataIssue]:
    """Yield issues for the `dropped_rows` that are blank or lack a text or a label."""
    blank = {row for row in dropped_rows if source.records[row.id].is_blank}
    yield from report_rows(source, "empty_rows", blank, "Empty rows. Left out.")
    no_text = [row for row in dropped_rows if row not in blank and not all(row.texts)]
    yield from report_rows(source, "empty_text", no_text, "Empty text. Left out.")
    no_label = [row for row in dropped_rows if all(row.texts) and not row.label]
    yield from report_rows(source, "empty_label", no_label, "Empty label. Left out.")


def find_duplicate_rows(
    source: DataSource, rows: list[Example], get_answer: Callable[[Example], object]
) -> Iterator[DataIssue]:
    """Yield issues for `rows` with equal texts: duplicates if `get_answer` agrees on them, conflicts otherwise."""
    groups = defaultdict(list)
    for row in rows:
        groups[compute_content_key(row)].append(row)
    repeated = [(group, Counter(map(get_answer, group))) for group in groups.values() if len(group) > 1]
    duplicates = [row for group, answers in repeated for row in group if answers[get_answer(row)] > 1]
    message = "Duplicates: the same text and label. They share one split."
    yield from report_rows(source, "duplicates", duplicates, message)
    conflicting = [row for group, answers in repeated if len(answers) > 1 for row in group]
    message = "Conflicting labels: the same text has different labels."
    yield from report_rows(source, "conflicting_labels", conflicting, message)


def find_classification_issues(source: DataSource, rows: list[Example]) -> Iterator[DataIssue]:
    """Yield the duplicate, text and class size issues of `rows`, which all have a text and a label."""
    yield from find_duplicate_rows(source, rows, lambda row: row.label)
    yield from find_text_issues(source, rows)
    sizes = Counter(row.label for row in rows)
    tiny = {label: size for label, size in sorted(sizes.items()) if size < _TINY_CLASS_THRESHOLD}
    listing = ", ".join(f"{label!r} ({size})" for label, size in list(tiny.items())[:_MAX_LISTED_VALUES])
    message = f"Tiny classes: {listing}{' and more' if len(tiny) > _MAX_LISTED_VALUES else ''}. "
    message += f"A class of under {MIN_SPLIT_CLASS_SIZE} rows is not drawn for testing."
    yield from report_rows(source, "tiny_classes", (row for row in rows if row.label in tiny), message)
