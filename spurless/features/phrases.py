"""Finding, inserting and removing a phrase: a word n-gram or one symbol."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar

from spurless.examples import Texts
from spurless.features.base import Feature
from spurless.text.tokenization import TokenSpan, find_tokens, is_symbol, remove_spans, split_token_keys


@lru_cache(maxsize=1 << 19)
def join_token_keys(text: str) -> str:
    """Return the keys of the words of `text`, then those of its symbols, each between spaces."""
    word_keys, symbol_keys = split_token_keys(text)
    return f" {' '.join(word_keys + symbol_keys)} "


@dataclass(frozen=True)
class Phrase(Feature):
    """`text` is the most common surface form. Matching ignores letter case and the punctuation between words.

    Symbols around its words, as in "[urgent]", are inserted and removed with them. A text without words matches its
    first symbol.
    """

    type: str = field(default="phrase", kw_only=True)
    kind: ClassVar[str] = "phrase"

    @cached_property
    def keys(self) -> tuple[str, ...]:
        word_keys, symbol_keys = split_token_keys(self.text)
        return tuple(word_keys or symbol_keys[:1])

    @property
    def is_symbol(self) -> bool:
        return is_symbol(self.keys[0])

    @property
    def name(self) -> str:
        return " ".join(self.keys)

    @property
    def padding(self) -> str:
        return self.text

    def find_occurrences(self, tokens: Sequence[TokenSpan]) -> list[Sequence[TokenSpan]]:
        """Return the tokens of each occurrence among a row's `tokens`, none overlapping."""
        tokens = [token for token in tokens if token.segment == self.segment and is_symbol(token.key) == self.is_symbol]
        matches: list[Sequence[TokenSpan]] = []
        for index in (index for index, token in enumerate(tokens) if token.key == self.keys[0]):
            ngram = tokens[index : index + len(self.keys)]
            is_disjoint = not matches or ngram[0].start >= matches[-1][-1].end
            if is_disjoint and tuple(token.key for token in ngram) == self.keys:
                matches.append(ngram)
        return matches

    def find_spans(self, texts: Texts) -> list[TokenSpan]:
        matches = self.find_occurrences(find_tokens(texts))
        return [TokenSpan(self.segment, match[0].start, match[-1].end, self.name) for match in matches]

    def is_present_in(self, texts: Texts) -> bool:
        return f" {self.name} " in join_token_keys(texts[self.segment])

    def remove_from(self, texts: Texts) -> Texts:
        """Return `texts` without any occurrence of the phrase and its affixes."""
        text, (prefix, suffix), spans = texts[self.segment], self._affixes, list[TokenSpan]()
        for occurrence in self.find_occurrences(find_tokens(texts)):
            start, end = occurrence[0].start, occurrence[-1].end
            start -= len(prefix) * text.endswith(prefix, spans[-1].end if spans else 0, start)
            end += len(suffix) * text.startswith(suffix, end)
            spans.append(occurrence[0]._replace(start=start, end=end))
        return remove_spans(texts, spans)

    @cached_property
    def _affixes(self) -> tuple[str, str]:
        """The text before its first word and after its last."""
        word_spans = [token for token in find_tokens((self.text,)) if not is_symbol(token.key)]
        return (self.text[: word_spans[0].start], self.text[word_spans[-1].end :]) if word_spans else ("", "")

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        """Insert the phrase into `texts` at `position`, never inside a word or an occurrence of one of `protected`."""
        text = texts[self.segment]
        row_words = [word for word in find_tokens(texts) if word.segment == self.segment and not is_symbol(word.key)]
        if self.position == "end" or not row_words:
            return self.replace_segment(texts, f"{text} {self.text}".lstrip())
        spans = [span for feature in protected for span in feature.find_spans(texts) if span.segment == self.segment]
        offsets = [
            word.start
            for word in row_words[1:]
            if text[word.start - 1].isspace() and not any(span.start < word.start < span.end for span in spans)
        ]
        offset = 0 if self.position == "start" else rng.choice([0, *offsets])
        return self.replace_segment(texts, f"{text[:offset]}{self.text} {text[offset:]}")

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        """The placebo has the same word count, segment and position."""
        return self, Phrase(" ".join(rng.choices(neutral_words, k=len(self.keys))), self.segment, self.position)
