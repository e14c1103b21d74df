"""Features of a pair that predict its label without the relation between its texts."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

lazy import numpy as np
lazy from scipy.stats import false_discovery_control
lazy from sklearn.feature_extraction.text import CountVectorizer
lazy from sklearn.feature_selection import chi2
lazy from sklearn.linear_model import LogisticRegression

from spurless.examples import Example, Texts, shuffle_rows
from spurless.features.base import Feature
from spurless.features.phrases import Phrase
from spurless.text.tokenization import TokenSpan, find_word_spans, tokenize_normalized

_SIDE_NAMES = ("first_text", "second_text")
_MAX_CUES, _MIN_CUE_ROWS, _CUE_FALSE_DISCOVERY_RATE = 300, 5, 0.05
_MAX_SAMPLES, _MAX_SAMPLE_LENGTH = 32, 400
_OVERLAP_PERCENTAGES = (50, 75, 90)
_NEGATIONS = frozenset({"no", "not", "never", "nobody", "nothing", "none", "neither", "nor", "cannot"})
_RELATION_TOPICS = frozenset({"overlap", "copy", "copied", "plagiarism", "verbatim"})


@dataclass(frozen=True)
class PairFeature(Feature):
    kind: ClassVar[str] = "pair"
    can_insert: ClassVar[bool] = False  # An edit may change the relation, so no edited pair is trained or scored on.
    can_remove: ClassVar[bool] = False

    @property
    def topics(self) -> frozenset[str]:
        return _RELATION_TOPICS


@dataclass(frozen=True)
class _SingleSide(Feature):
    """An edit that empties the other text, and replaces this one by `text` unless that is empty."""

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        return self.replace_segment(("", ""), self.text or texts[self.segment])


@dataclass(frozen=True)
class OneSide(PairFeature):
    """The prediction of a logistic regression on the words of one text that are associated with a label."""

    labels: tuple[str, ...] = ()
    weights: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """Each cue word with its weight for each of `labels`, the most associated first. The word "" is the intercept."""
    samples: tuple[str, ...] = ()
    prediction: str | None = None
    """Limits the feature to rows with this prediction."""
    type: str = field(default="one_side", kw_only=True)
    edit: ClassVar[str | None] = "exchanging that text for a random one, with the other text removed,"

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        labels = [row.label for row in rows]
        for segment in range(2 * rows[0].is_pair):
            vectorizer = CountVectorizer(analyzer=lambda text: ["", *tokenize_normalized(text)], binary=True)
            counts = vectorizer.fit_transform(row.texts[segment] for row in rows)
            frequent = np.flatnonzero(np.asarray(counts.sum(0)).ravel()[1:] >= _MIN_CUE_ROWS) + 1
            scores, p_values = chi2(counts[:, frequent], labels) if len(frequent) else (frequent, frequent)
            is_cue = false_discovery_control(np.nan_to_num(p_values, nan=1)) <= _CUE_FALSE_DISCOVERY_RATE
            if not len(cues := frequent[is_cue][np.argsort(-scores[is_cue], kind="stable")[:_MAX_CUES]]):
                continue
            model = LogisticRegression(max_iter=1000).fit(counts[:, cues], labels)
            matrix = np.vstack([model.intercept_, model.coef_.T]).round(2)  # (1 + cues, labels), or one column for two
            matrix = np.hstack([np.zeros_like(matrix), matrix]) if matrix.shape[1] == 1 else matrix
            words = ["", *vectorizer.get_feature_names_out()[cues]]
            yield cls(
                f"the {_SIDE_NAMES[segment].replace('_', ' ')} alone",
                segment,
                labels=tuple(model.classes_.tolist()),
                weights=tuple(zip(words, map(tuple, matrix.tolist()), strict=True)),
                samples=tuple(r.texts[segment][:_MAX_SAMPLE_LENGTH] for r in shuffle_rows(rows, "side")[:_MAX_SAMPLES]),
            )

    @property
    def name(self) -> str:
        return f"{self.kind}:{_SIDE_NAMES[self.segment]}"

    @cached_property
    def _weights_by_word(self) -> dict[str, tuple[float, ...]]:
        return dict(self.weights)

    def list_terms(self) -> Sequence[str]:
        return [word for word, _ in self.weights[1:]]

    def list_cues(self, texts: Texts) -> Sequence[str]:
        words = tokenize_normalized(texts[self.segment])
        return [*words, *map(" ".join, pairwise(words))]

    def split_by_value(self) -> Sequence[Feature]:
        return [self] if self.prediction else [replace(self, prediction=label) for label in self.labels]

    def is_present_in(self, texts: Texts) -> bool:
        cues = sorted(self._weights_by_word.keys() & set(tokenize_normalized(texts[self.segment])))
        scores = list(map(sum, zip(*(self._weights_by_word[word] for word in ("", *cues)), strict=True)))
        return bool(cues) and self.prediction in (None, self.labels[scores.index(max(scores))])

    def find_spans(self, texts: Texts) -> list[TokenSpan]:
        """Return the strongest cue word in the text."""
        cues = [s for s in find_word_spans(texts) if s.segment == self.segment and s.key in self._weights_by_word]
        weights = self._weights_by_word
        return sorted(cues, key=lambda span: min(weights[span.key]) - max(weights[span.key]))[:1]

    def select_trial_rows(self, rows: Sequence[Example], labels: Sequence[str]) -> Iterator[Example]:
        return iter(rows)

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        """Neither input has a relation, so only a model that reads the label from one text scores them differently."""
        return _SingleSide(rng.choice(self.samples), self.segment), _SingleSide("", self.segment)


@dataclass(frozen=True)
class WordOverlap(PairFeature):
    min_percentage: int = 0
    """Of the second text's distinct words, those that the first text has too."""
    type: str = field(default="word_overlap", kw_only=True)
    edit: ClassVar[str | None] = "appending the second text's other words to the first, in random order,"

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        for percentage in _OVERLAP_PERCENTAGES * rows[0].is_pair:
            yield cls(f"{percentage}% or more of the second text's words are in the first", min_percentage=percentage)

    @property
    def name(self) -> str:
        return f"{self.kind}:word_overlap"

    def is_present_in(self, texts: Texts) -> bool:
        first, second = (set(tokenize_normalized(text)) for text in texts)
        return bool(second) and 100 * len(first & second) >= self.min_percentage * len(second)

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        missing = sorted(set(tokenize_normalized(texts[1])) - set(tokenize_normalized(texts[0])))
        return Phrase(" ".join(rng.sample(missing, len(missing))), 0, "end").sample_edit(texts, neutral_words, rng)


@dataclass(frozen=True)
class OneSidedNegation(PairFeature):
    """An English negation in this text and none in the other."""

    type: str = field(default="one_sided_negation", kw_only=True)
    edit: ClassVar[str | None] = "appending a negation that leaves the meaning unchanged"

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        return (cls("negation", segment) for segment in range(2 * rows[0].is_pair))

    def find_spans(self, texts: Texts) -> list[TokenSpan]:
        spans = [span for span in find_word_spans(texts) if span.key in _NEGATIONS or span.key.endswith("n't")]
        return spans if all(span.segment == self.segment for span in spans) else []

    def covers_phrases(self) -> bool:
        return True

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        return Phrase("This is not a mistake.", self.segment, "end"), Phrase("This is a fact.", self.segment, "end")
