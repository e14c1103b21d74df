"""The features that are tested regardless of their support: watched ones, earlier findings and ruled phrases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from spurless.config.verdict_overrides import Verdict
from spurless.config.watchlist import WatchEntry, get_expression
from spurless.diagnosis.association import LabelledRows
from spurless.diagnosis.feature_search import SIGNIFICANCE
from spurless.diagnosis.results import Candidate
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.features.concepts import Concept
from spurless.features.patterns import Pattern
from spurless.features.phrases import Phrase

type InferLabel = Callable[[Feature], str | None]
"""Returns the label toward which a feature moves the audited model."""


def parse_watchlist(entries: Sequence[WatchEntry]) -> list[Feature]:
    """Return the distinct features that `entries` of `features.watchlist` name, in the first segment."""
    features: list[Feature] = []
    for entry in entries:
        if isinstance(entry, str):
            expression = get_expression(entry)
            features.append(Pattern(entry, expression=expression) if expression else Phrase(entry))
        else:
            for name, terms in entry.items():
                spellings = {key: term for term in terms if (key := Phrase(term).name)}
                features.append(Concept(name.casefold(), samples=tuple(spellings.values()), terms=tuple(spellings)))
    return list({feature.name: feature for feature in features if feature.name}.values())


def select_tracked_associations(
    previous: Sequence[Association],
    overrides: Mapping[str, Verdict],
    candidates: Sequence[Candidate],
    corpus: LabelledRows,
) -> list[Association]:
    """Return the associations of `previous` and `overrides` that apply to `corpus` and are not among `candidates`."""
    tracked = []
    for association in previous:
        current = Association(association.feature, tuple(filter(corpus.labels.__contains__, association.labels)))
        min_text_count = 2 if current.feature.kind == "pair" else current.feature.segment + 1
        is_applicable = current.labels and min_text_count <= len(corpus.rows[0].texts)
        if is_applicable and not any(_is_covered_by(current, candidate) for candidate in candidates):
            tracked.append(current)
    names = {association.feature.name for association in tracked} | {item.feature.name for item in candidates}
    variants = {name for candidate in candidates for name in candidate.variants}
    for name, verdict in sorted(overrides.items()):
        # `genuine` and `undecided` on a variant apply to its finding.
        if name and name == Phrase(name).name and name not in names and (verdict == "shortcut" or name not in variants):
            tracked += infer_associations(Phrase(name), corpus)
    return tracked


def _is_covered_by(association: Association, candidate: Candidate) -> bool:
    """Return whether testing `candidate` tests the whole feature of `association`."""
    feature, other = association.feature, candidate.feature
    if other.segment != feature.segment or feature.name not in (other.name, *candidate.variants):
        return False
    if not isinstance(feature, Phrase):
        return True
    is_whole = not isinstance(other, Phrase) or replace(feature, segment=0).is_present_in((other.text,))
    return is_whole and association.labels[0] in candidate.association.labels


def infer_associations(
    feature: Feature, corpus: LabelledRows, infer_label: InferLabel | None = None
) -> Iterator[Association]:
    """Associate `feature` with its most over-represented label, in each segment of `corpus` that has it.

    With `infer_label`, that function decides where the rows show no association, and for a feature that none has.
    """
    features = [replace(feature, segment=segment) for segment in range(len(corpus.rows[0].texts))]
    matches = [item for item in zip(features, corpus.find_matching_rows(features), strict=True) if item[1]]
    for item, rows in matches or ([(features[-1], [])] if infer_label else []):
        counts = corpus.count_labels(rows)
        is_associated = corpus.compute_p_values(counts).min() <= SIGNIFICANCE / len(counts)
        label = infer_label(item.fit_to_rows(rows, [], 0)) if infer_label and not is_associated else None
        yield Association(item, (label or corpus.get_most_overrepresented_label(counts),))
