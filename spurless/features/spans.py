"""Features that take many surface forms. They are inserted by sampling the forms that their rows have."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from spurless.examples import Example, Texts
from spurless.features.base import DOMINANT_FRACTION, Feature, Position
from spurless.features.phrases import Phrase, join_token_keys
from spurless.seeding import create_rng
from spurless.text.tokenization import TokenSpan, find_tokens, tokenize_normalized

_SAMPLE_COUNT, _MAX_SAMPLE_LENGTH, _EXEMPLAR_COUNT = 32, 120, 5


@dataclass(frozen=True)
class SpanFeature(Feature):
    samples: tuple[str, ...] = ()
    """Surface forms, each in proportion to its excess in the rows of the associated labels."""

    @property
    def exemplar(self) -> str:
        return ", ".join(sample for sample, _ in Counter(self.samples).most_common(_EXEMPLAR_COUNT))

    @property
    def padding(self) -> str:
        return max(self.samples, key=len, default="")

    def covers_phrases(self) -> bool:
        return True

    def fit_to_rows(self, supporting_rows: Sequence[Example], other_rows: Sequence[Example], odds: float) -> Self:
        counts, positions, spellings = Counter[str](), Counter[Position](), defaultdict[str, Counter[str]](Counter)
        for row in supporting_rows:
            text, spans = row.texts[self.segment], self.find_spans(row.texts)
            for span in spans:
                spellings[span.key][text[span.start : span.end]] += 1
            counts.update(dict.fromkeys((span.key for span in spans), 1))
            if spans:
                is_last = not tokenize_normalized(text[spans[-1].end :])
                positions["end" if is_last else "anywhere" if text[: spans[0].start].strip() else "start"] += 1
        if not counts:
            return self
        other_counts = Counter(key for row in other_rows for key in {s.key for s in self.find_spans(row.texts)})
        weights = [max(count - odds * other_counts[key], 1e-6) for key, count in counts.items()]
        keys = create_rng(self.name).choices(list(counts), weights, k=_SAMPLE_COUNT)
        position, count = positions.most_common(1)[0]
        position = position if count >= DOMINANT_FRACTION * positions.total() else "anywhere"
        samples = tuple(self._truncate_sample(spellings[key].most_common(1)[0][0]) for key in keys)
        return replace(self, samples=samples, position=position)

    def _truncate_sample(self, sample: str) -> str:
        """Shorten `sample` unless it would no longer match, as a markup tag would not."""
        prefix = sample[:_MAX_SAMPLE_LENGTH]
        return prefix if self.is_present_in((prefix,) * (self.segment + 1)) else sample

    def select_trial_rows(self, rows: Sequence[Example], labels: Sequence[str]) -> Iterator[Example]:
        """Without `samples`, there is no text to insert."""
        return super().select_trial_rows(rows if self.samples else [], labels)

    def sample_phrase(self, rng: random.Random) -> Phrase:
        """Return one of `samples` at the feature's position."""
        return Phrase(rng.choice(self.samples), self.segment, self.position)

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        return self.sample_phrase(rng).sample_edit(texts, neutral_words, rng)

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        return self.sample_phrase(rng).insert_into(texts, rng, (self, *protected)) if self.samples else texts


@dataclass(frozen=True)
class TermSet(SpanFeature):
    terms: tuple[str, ...] = ()
    """Phrase names. Any one of them makes the feature present."""

    def __post_init__(self) -> None:
        if not self.samples:
            object.__setattr__(self, "samples", self.terms[:_SAMPLE_COUNT])

    @cached_property
    def _single_keys(self) -> frozenset[str]:
        return frozenset(term for term in self.terms if " " not in term)

    @cached_property
    def _phrases(self) -> list[Phrase]:
        return [Phrase(term, self.segment) for term in self.terms if " " in term]

    def list_terms(self) -> Sequence[str]:
        return self.terms

    def list_cues(self, texts: Texts) -> Sequence[str]:
        return [span.key for span in self.find_spans(texts)]

    def is_present_in(self, texts: Texts) -> bool:
        has_single_key = not self._single_keys.isdisjoint(join_token_keys(texts[self.segment]).split())
        return has_single_key or any(phrase.is_present_in(texts) for phrase in self._phrases)

    def find_spans(self, texts: Texts) -> list[TokenSpan]:
        matches = [token for token in find_tokens(texts) if token.segment == self.segment]
        matches = [token for token in matches if token.key in self._single_keys]
        matches += [span for phrase in self._phrases for span in phrase.find_spans(texts)]
        spans: list[TokenSpan] = []
        for span in sorted(matches, key=lambda span: (span.start, -span.end)):
            if not spans or span.start >= spans[-1].end:
                spans.append(span)
        return spans

    def exclude_terms(self, names: Collection[str]) -> Self | None:
        terms = tuple(term for term in self.terms if term not in names)
        samples = tuple(sample for sample in self.samples if Phrase(sample).name not in names)
        return replace(self, terms=terms, samples=samples) if terms else None
