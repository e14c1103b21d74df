"""The interface of a feature: a property of a row that can be detected and, for most kinds, edited."""

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from spurless.examples import Example, Texts
from spurless.text.tokenization import TokenSpan, remove_spans, tokenize_normalized

Position = Literal["start", "anywhere", "end"]
DOMINANT_FRACTION = 0.9


@dataclass(frozen=True)
class Feature:
    """The base class is never present and edits nothing, so it is also the placebo of an edit that adds no word.

    A subclass is stored with its fields in shortcuts.json and previous.json, so it must not depend on other state.
    """

    text: str = ""
    """The title in reports."""
    segment: int = 0
    position: Position = "anywhere"
    """The dominant position in its rows, at which it is inserted."""
    type: str = field(default="", kw_only=True)
    """The key of the class in `FEATURE_TYPES`."""

    kind: ClassVar[str] = ""
    edit: ClassVar[str | None] = "inserting it"
    """The edit that measures reliance, as a gerund phrase. None if the model does not read the feature."""
    can_insert: ClassVar[bool] = True
    can_remove: ClassVar[bool] = True

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        """Yield the features to test on `rows`. Of those with one name and segment, the most associated is kept."""
        yield from ()

    @property
    def name(self) -> str:
        """The stable id, which verdicts.yaml uses."""
        return f"{self.kind}:{self.text}"

    @property
    def topics(self) -> frozenset[str] | None:
        """The words by which a task says that this feature matters. None leaves the decision to the judge's models."""
        return None

    @property
    def exemplar(self) -> str:
        """The words that stand for the feature when a judge reads it outside any row."""
        return self.text

    @property
    def padding(self) -> str:
        """The longest text that `insert_into` adds."""
        return ""

    def list_terms(self) -> Sequence[str]:
        """Return the names of the phrases that the feature consists of, if it is a set of them."""
        return ()

    def list_cues(self, texts: Texts) -> Sequence[str]:
        """Return the parts of the feature in `texts`, if they can differ in how strongly they predict a label."""
        return ()

    def split_by_value(self) -> Sequence[Feature]:
        """Return one feature per value, such as female and male, since each value can predict another label."""
        return [self]

    def exclude_terms(self, names: Collection[str]) -> Self | None:
        """Return the feature without the terms among `names`, or None if it has no others."""
        return self

    def fit_to_rows(self, supporting_rows: Sequence[Example], other_rows: Sequence[Example], odds: float) -> Self:
        """Return a copy whose edits resemble `supporting_rows` more than `other_rows`, which lack its labels.

        Both have the feature. `odds` is the ratio of their counts that the class prior alone would give.
        """
        return self

    def detect(self, row: Example) -> bool:
        """Return whether `row` has the feature."""
        return self.is_present_in(row.texts)

    def is_present_in(self, texts: Texts) -> bool:
        """Return whether `texts` have the feature."""
        return bool(self.find_spans(texts))

    def find_spans(self, texts: Texts) -> list[TokenSpan]:
        """Return the disjoint occurrences in `texts`, in order. A property of a whole text has none."""
        return []

    def find_covered_tokens(self, texts: Texts, tokens: Sequence[TokenSpan]) -> list[TokenSpan]:
        """Return those of `tokens`, which are of `texts`, that overlap an occurrence."""
        spans = self.find_spans(texts)
        return [t for t in tokens if any(t.segment == s.segment and s.start < t.end and t.start < s.end for s in spans)]

    def covers_phrases(self) -> bool:
        """Return whether a phrase that occurs only within the spans is tested by this feature's edits."""
        return False

    def select_trial_rows(self, rows: Sequence[Example], labels: Sequence[str]) -> Iterator[Example]:
        """Yield the `rows` to edit in a reliance test: those on which the feature would predict the wrong `labels`."""
        return (row for row in rows if row.label not in labels and not self.detect(row))

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        """Return a feature to insert into `texts`, and its placebo, which may consist of `neutral_words`."""
        return self, Feature()

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        """Return `texts` with the feature, without splitting an occurrence of one of `protected`."""
        return texts

    def remove_from(self, texts: Texts) -> Texts:
        """Return `texts` without the feature."""
        return remove_spans(texts, self.find_spans(texts))

    def replace_segment(self, texts: Texts, text: str) -> Texts:
        """Return `texts` with `text` in the feature's segment."""
        return (*texts[: self.segment], text, *texts[self.segment + 1 :])


def exclude_terms(features: Iterable[Feature], names: Collection[str]) -> list[Feature]:
    """Return `features` without the terms among `names`, less the sets that have no others."""
    return [remainder for feature in features if (remainder := feature.exclude_terms(names))]


def remove_features(texts: Texts, features: Sequence[Feature]) -> Texts:
    """Remove each of `features` from `texts`, unless that would leave its segment without words."""
    for feature in features:
        if feature.can_remove and feature.is_present_in(texts):
            edited = feature.remove_from(texts)
            texts = edited if tokenize_normalized(edited[feature.segment]) else texts
    return texts
