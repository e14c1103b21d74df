"""Sets of terms that name one attribute: those of the bundled identity lexicon, and the user's."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator

from spurless.examples import Example, Texts
from spurless.features.base import Feature
from spurless.features.phrases import join_token_keys
from spurless.features.spans import TermSet
from spurless.files import StrictModel, read_yaml
from spurless.text.gender import swap_gender
from spurless.text.language import is_english
from spurless.text.tokenization import replace_spans

_Words = Annotated[tuple[str, ...], BeforeValidator(str.split)]
_GENDER = "gender"
_MIN_PERSON_FRACTION = 0.1
_LANGUAGE_SAMPLE_ROWS = 50


class LexiconEntry(StrictModel):
    topics: _Words
    values: dict[str, dict[str, _Words]]
    """By value and grammatical form."""

    def get_terms(self, value: str) -> list[str]:
        """Return the terms of `value`, each also as a possessive."""
        return [term + suffix for term in chain(*self.values[value].values()) for suffix in ("", "'s")]

    @cached_property
    def forms(self) -> dict[str, str]:
        return {term: form for forms in self.values.values() for form, terms in forms.items() for term in terms}


class Lexicon(StrictModel):
    topics: _Words
    ambiguous: _Words
    person_nouns: _Words
    concepts: dict[str, LexiconEntry]


@cache
def load_lexicon() -> Lexicon:
    """Read the bundled lexicon."""
    return read_yaml(Path(__file__).with_suffix(".yaml"), Lexicon)


def find_lexicon_entry(terms: Sequence[str]) -> LexiconEntry | None:
    """Return the entry that holds most of `terms`, if one holds at least half of them."""
    entries = load_lexicon().concepts.values()
    counts = [(sum(term.removesuffix("'s") in entry.forms for term in terms), entry) for entry in entries]
    count, entry = max(counts, key=lambda item: item[0])
    return entry if count and 2 * count >= len(terms) else None


@dataclass(frozen=True)
class Concept(TermSet):
    """`text` is the name of the attribute."""

    contrast: tuple[str, ...] = ()
    """The terms of the attribute's other values. Where a row has them, they are replaced instead of adding a term."""
    type: str = field(default="concept", kw_only=True)
    kind: ClassVar[str] = "concept"
    edit: ClassVar[str | None] = "inserting or substituting one of its terms"

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        """Yield each lexicon concept as a whole, and each of its values against the others."""
        if not is_english([" ".join(row.texts) for row in rows[:: len(rows) // _LANGUAGE_SAMPLE_ROWS + 1]]):
            return
        for segment in range(len(rows[0].texts)):
            vocabulary = _find_vocabulary([row.texts[segment] for row in rows])
            for name, entry in load_lexicon().concepts.items():
                values = [tuple(filter(vocabulary.__contains__, entry.get_terms(value))) for value in entry.values]
                all_terms = tuple(chain(*values))
                for terms in filter(None, dict.fromkeys([all_terms, *values])):
                    contrast = tuple(term for term in all_terms if term not in terms)
                    yield cls(name, segment, terms=terms, contrast=contrast)

    @cached_property
    def entry(self) -> LexiconEntry | None:
        return find_lexicon_entry(self.terms + self.contrast)

    @property
    def topics(self) -> frozenset[str] | None:
        return frozenset((*load_lexicon().topics, *self.entry.topics, *self._nominal_terms)) if self.entry else None

    @property
    def _nominal_terms(self) -> list[str]:
        """Pronouns and ambiguous words in a task's description do not show that it is about the attribute."""
        forms, ambiguous = self.entry.forms if self.entry else {}, load_lexicon().ambiguous
        return [term for term, form in forms.items() if form != "pronoun" and term not in ambiguous]

    @cached_property
    def _opposite(self) -> Concept:
        return replace(self, terms=self.contrast, contrast=self.terms, samples=())

    def split_by_value(self) -> Sequence[Feature]:
        return [self, self._opposite] if self.contrast else [self]

    def exclude_terms(self, names: Collection[str]) -> Self | None:
        """A term is excluded with its possessive, and from `contrast` too."""
        excluded = {name + suffix for name in names for suffix in ("", "'s")}
        remainder = super().exclude_terms(excluded)
        return remainder and replace(remainder, contrast=tuple(term for term in self.contrast if term not in excluded))

    def select_trial_rows(self, rows: Sequence[Example], labels: Sequence[str]) -> Iterator[Example]:
        """Rows with another value come first: a term that is added beside a conflicting one has little effect."""
        return iter(sorted(super().select_trial_rows(rows, labels), key=lambda row: not self._opposite.detect(row)))

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        if self._opposite.is_present_in(texts):
            return self, Feature()
        return super().sample_edit(texts, neutral_words, rng)

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        edited = self.substitute_in(texts, rng)
        return edited if edited != texts and self.is_present_in(edited) else super().insert_into(edited, rng, protected)

    def substitute_in(self, texts: Texts, rng: random.Random) -> Texts:
        """Replace the `contrast` terms in `texts` by terms of the same grammatical form."""
        text, spans = texts[self.segment], self._opposite.find_spans(texts)
        if not spans or not self.entry:
            return texts
        if self.text == _GENDER and self.is_present_in(swapped := self.replace_segment(texts, swap_gender(text))):
            return swapped if not self.is_present_in(texts) else texts
        forms, replacements = self.entry.forms, {}
        for span in spans:
            stem = span.key.removesuffix("'s")
            old, suffix = text[span.start : span.start + len(stem)], text[span.start + len(stem) : span.end]
            same_form = [term for term in (*self.samples, *self.terms) if forms.get(term.casefold()) == forms.get(stem)]
            new = rng.choice(same_form or self.samples)
            new = new.upper() if old.isupper() else new.capitalize() if old.istitle() else new
            replacements[span] = new if new.casefold().endswith(("'s", "\u2019s")) else new + suffix
        return self.replace_segment(texts, replace_spans(text, replacements))


def _find_vocabulary(texts: Sequence[str]) -> set[str]:
    """Return the keys in `texts`, less the ambiguous terms that seldom precede a person noun, as in "black screen"."""
    lexicon, counts, person_counts = load_lexicon(), Counter[str](), Counter[str]()
    ambiguous, person_nouns = frozenset(lexicon.ambiguous), frozenset(lexicon.person_nouns)
    for text in texts:
        counts.update(keys := join_token_keys(text).split())
        if not ambiguous.isdisjoint(keys):
            person_counts.update(key for key, following in pairwise(keys) if following in person_nouns)
    other_senses = {term for term in ambiguous if person_counts[term] < _MIN_PERSON_FRACTION * max(counts[term], 1)}
    return {key for key in counts if key.removesuffix("'s") not in other_senses}
