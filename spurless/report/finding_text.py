"""Descriptions of one finding, shared by the page and the terminal."""

from collections.abc import Callable, Sequence

from spurless.diagnosis.results import Finding, Group
from spurless.features.clusters import Cluster
from spurless.features.concepts import Concept
from spurless.features.metadata import Metadata
from spurless.features.pairs import OneSide, OneSidedNegation, WordOverlap
from spurless.features.patterns import Pattern
from spurless.features.phrases import Phrase
from spurless.features.text_form import Casing, Length
from spurless.report.conclusion import format_count

_MAX_LISTED_LABELS, _MAX_LISTED_TERMS = 2, 3
_PATTERN_NAMES = {
    "link": "links",
    "mention": "@mentions",
    "hashtag": "hashtags",
    "email": "email addresses",
    "phone": "phone numbers",
    "markup": "HTML tags",
    "capitals": "words in capitals",
    "mixed_id": "codes of letters and digits",
}


def format_truncated_list(items: Sequence[str], limit: int, format_item: Callable[[str], str] = str) -> str:
    """Join the first `limit` of `items`, followed by the number of omitted ones."""
    omitted = f" and {len(items) - limit:,} more" if items[limit:] else ""
    return ", ".join(map(format_item, items[:limit])) + omitted


def format_labels(finding: Finding, format_label: Callable[[str], str] = str) -> str:
    """List the labels that the feature of `finding` predicts."""
    return format_truncated_list(finding.tie.labels, _MAX_LISTED_LABELS, format_label)


def format_segment(finding: Finding, has_text_pairs: bool) -> str:
    """Name the text of a pair that holds the feature. Empty if its title names the text, or if no text holds it."""
    feature = finding.tie.feature
    is_ambiguous = has_text_pairs and not isinstance(feature, OneSide | WordOverlap | Metadata)
    return f"in text {feature.segment + 1}" if is_ambiguous else ""


def describe_feature(finding: Finding, has_text_pairs: bool) -> str:
    """Name the feature of `finding` in plain words, for use within a sentence."""
    match feature := finding.tie.feature:
        case Phrase():
            name = f"“{feature.text}”"
        case Cluster():
            name = f"words such as {_quote_terms(feature.text.split(', '))}"
        case Concept():
            terms = sorted(feature.terms, key=lambda term: -finding.terms[term].rows if term in finding.terms else 0)
            name = f"words for {feature.text.replace('_', ' ')}, such as {_quote_terms(terms)}"
        case Pattern():
            kind = "text that matches" if feature.text.startswith("/") else "codes of the form"
            name = _PATTERN_NAMES.get(feature.text, f"{kind} {feature.text}")
        case Casing():
            name = f"texts all in {feature.text.replace('_', ' ')}"
        case Length():
            name = f"texts of {feature.text}"
        case OneSide():
            name = f"the wording of {feature.text}"
        case WordOverlap():
            name = f"pairs in which {feature.text}"
        case OneSidedNegation():
            name = "a negation only"
        case _:
            name = feature.text
    return f"{name} {format_segment(finding, has_text_pairs)}".rstrip()


def _quote_terms(terms: Sequence[str]) -> str:
    return ", ".join(f"“{term}”" for term in terms[:_MAX_LISTED_TERMS])


def list_all_terms(finding: Finding) -> list[str]:
    """Return the distinct terms of every value of the feature of `finding`, such as female and male."""
    feature = finding.tie.feature
    return list(dict.fromkeys(term for value in (feature, *feature.split_by_value()) for term in value.list_terms()))


def has_opposing_values(finding: Finding) -> bool:
    """Return whether the groups of `finding` also count a value of its feature that predicts another label."""
    return any(group.feature == "agrees" and group.label not in finding.tie.labels for group in finding.groups)


def find_worst_group(groups: Sequence[Group]) -> Group | None:
    """Return the group with the most excess errors among `groups` in which the feature disagrees with the label.

    The lowest accuracy is no criterion, since it would often select a group of one row.
    """

    def count_excess_errors(group: Group) -> float:
        accuracy, row_count = _pool_other_rows(group, groups)
        return group.rows * (accuracy - group.accuracy) if row_count else 0

    return max((group for group in groups if group.feature == "disagrees"), key=count_excess_errors, default=None)


def describe_worst_group(finding: Finding) -> str:
    """Compare the accuracy in the worst group of `finding` with that on the other rows of the group's label."""
    if not (group := find_worst_group(finding.groups)):
        return "it misleads on no validation row" if finding.groups else "its harm was not measured"
    label = "of other labels" if group.label is None else f"of {group.label!r}"
    text = f"{group.accuracy:.0%} right on {format_count(group.rows, 'validation row')} {label} where it misleads"
    accuracy, row_count = _pool_other_rows(group, finding.groups)
    return f"{text}, against {accuracy:.0%} on the other {row_count:,}" if row_count else text


def describe_reliance(finding: Finding) -> str:
    """Name the edit of `finding` and its cost to the audited member."""
    if finding.evidence == "observed":
        return "no edit was tested"
    return f"{finding.tie.feature.edit} costs {finding.cost:z.0%} of the right answer's probability"


def _pool_other_rows(group: Group, groups: Sequence[Group]) -> tuple[float, int]:
    """Return the accuracy and the row count of the other `groups` with the label of `group`."""
    others = [other for other in groups if other.label == group.label and other is not group]
    row_count = sum(other.rows for other in others)
    return sum(other.rows * other.accuracy for other in others) / max(row_count, 1), row_count
