"""The mutable state of a row while its passages are rewritten."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import regex

from spurless.examples import Example, Texts
from spurless.features.base import remove_features
from spurless.features.phrases import Phrase
from spurless.repair.results import Attempt, AttemptOutcome, Triple, WordAnnotations
from spurless.repair.text_formatting import detokenize_text, match_source_style, split_passages
from spurless.seeding import create_rng
from spurless.text.gender import swap_gender
from spurless.text.tokenization import tokenize_normalized

_RATING = regex.compile(r"(?<![\d/.])(\d|10)(\s*(?:/|out of)\s*(5|10))(?![\d/])")


@dataclass(eq=False)
class Passage:
    text: str
    before: list[Triple] = field(default_factory=list)
    after: list[Triple] = field(default_factory=list)
    rewritten: str | None = None  # Empty if the language model's reply was unusable; None if it was not prompted.


@dataclass(eq=False)
class Draft:
    source: Example
    label: str
    annotations: WordAnnotations
    required_phrases: list[Phrase]  # The spurious phrases that the result must contain.
    restorable_shortcuts: list[Phrase]  # Those that can be reinserted anywhere without changing the label.
    swaps_gender: bool
    inverts_ratings: bool
    seed: int
    passages: list[Passage] = field(init=False)

    def __post_init__(self) -> None:
        # A greeting or signature contains no fact. `build_attempt` reinserts it at its position.
        anchored = [phrase for phrase in self.restorable_shortcuts if phrase.position != "anywhere"]
        text = detokenize_text(remove_features(self.source.texts, anchored)[self.segment])
        self.passages = list(map(Passage, split_passages(text)))

    @property
    def flips_label(self) -> bool:
        return self.label != self.source.label

    @property
    def segment(self) -> int:
        """The index of the text to rewrite. In a pair it is the second, unless only that one has required phrases."""
        return 0 if {phrase.segment for phrase in self.required_phrases} == {1} else len(self.source.texts) - 1

    @property
    def other_text(self) -> str | None:
        return detokenize_text(self.source.texts[1 - self.segment]) if self.source.is_pair else None

    def build_texts(self, text: str) -> Texts:
        """Return the source's texts with `text` as the rewritten segment."""
        return tuple(
            match_source_style(original, text) if index == self.segment else self.apply_gender_swap(original)
            for index, original in enumerate(self.source.texts)
        )

    def find_phrases(self, text: str, phrases: Sequence[Phrase]) -> list[Phrase]:
        """Return the `phrases` that occur in `text` as the rewritten segment."""
        texts = self.build_texts(text)
        return [phrase for phrase in phrases if phrase.segment == self.segment and phrase.is_present_in(texts)]

    def apply_gender_swap(self, text: str) -> str:
        """Swap the gendered words of `text` if `swaps_gender` is set."""
        return swap_gender(text) if self.swaps_gender else text

    def get_passage_text(self, passage: Passage) -> str:
        """Return the rewrite of `passage`, or its original text if there is none."""
        return passage.rewritten or self.apply_gender_swap(passage.text)

    def drop_passage(self, passage: Passage) -> None:
        """Remove `passage`, unless it contains a spurious phrase or is the only one."""
        if len(self.passages) > 1 and not self.find_phrases(self.get_passage_text(passage), self.annotations.spurious):
            self.passages.remove(passage)

    def build_attempt(self) -> Attempt:
        """Join the passages into an attempt whose label is not yet checked."""
        text, shortcuts = " ".join(map(self.get_passage_text, self.passages)), self.restorable_shortcuts
        if self.flips_label and self.inverts_ratings:
            original_ratings = {match[0] for match in _RATING.finditer(self.source.texts[self.segment])}
            text = _RATING.sub(lambda match: _invert_rating(match) if match[0] in original_ratings else match[0], text)
        texts = self.build_texts(text)
        missing = [phrase for phrase in shortcuts if not phrase.is_present_in(texts)]
        for phrase in missing:
            texts = phrase.insert_into(texts, create_rng(self.seed, self.source.id), protected=shortcuts)
        before = [triple for passage in self.passages for triple in passage.before]
        after = [triple for passage in self.passages for triple in passage.after]
        outcome, restored = self._classify_outcome(texts), [phrase.name for phrase in missing]
        return Attempt(self.source, self.label, texts, outcome, None, self.annotations, before, after, restored)

    def _classify_outcome(self, texts: Texts) -> AttemptOutcome:
        if not (rewritten := [passage for passage in self.passages if passage.rewritten]):
            return "unparseable"
        # With unchanged facts, a flip could pass only through an error of the judge or a wrong label in the data.
        before = chain.from_iterable(passage.before for passage in rewritten)
        old_facts = {tokenize_normalized(self.apply_gender_swap(" ; ".join(triple))) for triple in before}
        new_facts = {tokenize_normalized(" ".join(triple)) for passage in rewritten for triple in passage.after}
        if self.flips_label and new_facts <= old_facts:
            return "unchanged"
        return "kept" if all(phrase.is_present_in(texts) for phrase in self.required_phrases) else "lost_spurious"


def _invert_rating(match: regex.Match[str]) -> str:
    """Invert a rating such as "2/10", which a language model tends to leave unchanged when it flips a review."""
    rating, scale = int(match[1]), int(match[3])
    return f"{min(scale, scale + 1 - rating)}{match[2]}" if rating <= scale else match[0]
