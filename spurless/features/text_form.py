"""Patterns of a whole text: its letter case and its length."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import regex

from spurless.examples import Example, Texts
from spurless.features.base import Feature
from spurless.features.patterns import FORM_TOPICS

_INNER_LETTER = regex.compile(r"(?<=\w['\u2019]|\d)\p{Lu}")  # `str.title` gives "Don'T" and "2Nd".
_CASED_LETTER = regex.compile(r"\p{Ll}")
_CASINGS: dict[str, Callable[[str], str]] = {
    "uppercase": str.upper,
    "lowercase": str.lower,
    "title_case": lambda text: _INNER_LETTER.sub(lambda match: match[0].lower(), text.title()),
}
_MIN_CASED_WORDS = 2
_LENGTH_QUANTILES = (0.25, 0.5, 0.75, 0.9)
_MAX_REPETITIONS = 8


@dataclass(frozen=True)
class Casing(Feature):
    """`text` is `uppercase`, `lowercase` or `title_case`."""

    type: str = field(default="casing", kw_only=True)
    kind: ClassVar[str] = "pattern"
    edit: ClassVar[str | None] = "changing a text's letter case to it"

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        return (cls(name, segment) for segment in range(len(rows[0].texts)) for name in _CASINGS)

    @property
    def topics(self) -> frozenset[str]:
        return FORM_TOPICS | {"casing", "capitals", "caps", "uppercase", "shouting", "formal", "informal", "headline"}

    def is_present_in(self, texts: Texts) -> bool:
        text = texts[self.segment]
        return _CASINGS[self.text](text) == text != text.swapcase() and len(text.split()) >= _MIN_CASED_WORDS

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        return self.replace_segment(texts, _CASINGS[self.text](texts[self.segment]))

    def remove_from(self, texts: Texts) -> Texts:
        """Use sentence case. The first letter need not start the text, as in "@user hello"."""
        text = _CASED_LETTER.sub(lambda match: match[0].upper(), texts[self.segment].lower(), count=1)
        return self.replace_segment(texts, text) if self.is_present_in(texts) else texts


@dataclass(frozen=True)
class Length(Feature):
    """A text of at least `min_characters`. A text is lengthened by repeating it, which keeps its label."""

    min_characters: int = 0
    type: str = field(default="length", kw_only=True)
    kind: ClassVar[str] = "pattern"
    edit: ClassVar[str | None] = "repeating a shorter text up to that length"
    can_remove: ClassVar[bool] = False

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        for segment in range(len(rows[0].texts)):
            lengths = sorted(len(row.texts[segment]) for row in rows)
            for length in dict.fromkeys(lengths[int(quantile * len(lengths))] for quantile in _LENGTH_QUANTILES):
                yield cls(f"{length} characters or more", segment, min_characters=length)

    @property
    def name(self) -> str:
        return f"{self.kind}:length"

    @property
    def topics(self) -> frozenset[str]:
        return frozenset({"length", "long", "short", "verbose", "concise", "detailed", "brief", "thorough", "helpful"})

    def is_present_in(self, texts: Texts) -> bool:
        return len(texts[self.segment]) >= self.min_characters

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        text = texts[self.segment]
        count = min(_MAX_REPETITIONS, math.ceil(self.min_characters / max(len(text), 1)))
        return self.replace_segment(texts, " ".join([text] * max(count, 1)))
