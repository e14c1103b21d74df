"""Small edits of a text pair. Each favors one relation, but the judge assigns the label."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched, chain, pairwise

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from spurless.examples import Example, Texts
from spurless.judge.labels import LabelQuery
from spurless.repair.context import RepairContext
from spurless.repair.graft import MIN_LABEL_CONFIDENCE
from spurless.repair.results import Attempt
from spurless.repair.text_formatting import copy_final_punctuation, strip_final_punctuation
from spurless.seeding import create_rng
from spurless.text.tokenization import TokenSpan, find_word_spans, replace_spans, tokenize_normalized

# A trailing phrase that starts with one of these can usually be removed, or appended to another text.
_CONNECTIVES = frozenset(
    "across along and as at behind by down during for from in inside into near on outside over through to under "
    "wearing while with".split()
)
_MIN_PREFIX_WORDS, _STEM_SIZE, _MAX_SUBSTITUTIONS = 3, 4, 2
_BOUNDARY = ""


def generate_attempts(context: RepairContext) -> Iterator[Attempt]:
    """Yield the edits of `context.sources`, each with the label that the judge is most confident of."""
    donors, labels, edits = DonorIndex(context.train), context.schema.labels, []
    for row in context.source_rows:
        edits += [(row, texts) for texts in generate_edits(row, donors, create_rng(context.seed, row.id, "graft"))]
    queries = [LabelQuery(texts, label, row.label) for row, texts in edits for label in labels]
    confidences_by_edit = batched(context.judge.compute_confidences(queries), len(labels), strict=True)
    for (row, texts), confidences in zip(edits, confidences_by_edit, strict=True):
        confidence, label = max(zip(confidences, labels, strict=True))
        yield Attempt(row, label, texts, "kept" if confidence >= MIN_LABEL_CONFIDENCE else "rejected", confidence)


def generate_edits(row: Example, donors: DonorIndex, rng: random.Random) -> list[Texts]:
    """Return distinct swaps, substitutions, truncations and extensions of `row`, with text from `donors`."""
    first, second = row.texts
    nearest = donors.find_nearest_second_texts(row, 2)
    edits = [(second, first), *((first, text) for text in nearest[:1])]
    edits += [(text, second) for text in _substitute_common_words(first, second, donors, rng)]
    edits += [(first, text) for text in _substitute_common_words(second, first, donors, rng)]
    if offsets := _find_connectives(first):
        edits += [(_truncate_text(first, rng.choice(offsets)), second), (first, _truncate_text(first, offsets[0]))]
    if offsets := _find_connectives(second):
        edits += [(first, _truncate_text(second, offsets[0])), (_extend_text(first, second[offsets[-1] :]), second)]
    for text in nearest[1:]:
        edits += [(first, _extend_text(second, text[offset:])) for offset in _find_connectives(text)[-1:]]
    return [texts for texts in dict.fromkeys(edits) if texts != row.texts]


def _substitute_common_words(text: str, other_text: str, donors: DonorIndex, rng: random.Random) -> Iterator[str]:
    """Yield variants of `text`, each with a substitute for one word whose stem occurs in `other_text`."""
    stems = {key[:_STEM_SIZE] for key in tokenize_normalized(other_text)}
    words = [word for word in find_word_spans((text,)) if _is_content_word(word.key) and word.key[:_STEM_SIZE] in stems]
    for word in rng.sample(words, min(_MAX_SUBSTITUTIONS, len(words))):
        if substitute := donors.sample_substitute(text, word, rng):
            yield replace_spans(text, {word: substitute})


def _find_connectives(text: str) -> list[int]:
    return [word.start for word in find_word_spans((text,))[_MIN_PREFIX_WORDS:] if word.key in _CONNECTIVES]


def _truncate_text(text: str, offset: int) -> str:
    return copy_final_punctuation(text, text[:offset])


def _extend_text(text: str, suffix: str) -> str:
    return f"{strip_final_punctuation(text)} {suffix}"


class DonorIndex:
    """An index of the training pairs, for finding substitute words and similar second texts."""

    def __init__(self, train: Sequence[Example]) -> None:
        first_texts, self._second_texts = (sorted({row.texts[segment] for row in train}) for segment in (0, 1))
        self._bigrams: dict[str, Counter[str]] = defaultdict(Counter)
        for text in chain(first_texts, self._second_texts):
            for key, next_key in pairwise((_BOUNDARY, *tokenize_normalized(text), _BOUNDARY)):
                self._bigrams[key][next_key] += 1
        self._unigrams = {key: counts.total() for key, counts in self._bigrams.items()}
        self._vectorizer = TfidfVectorizer(analyzer=_extract_terms).fit(first_texts + self._second_texts)
        self._vectors = self._vectorizer.transform(self._second_texts)

    def sample_substitute(self, text: str, word: TokenSpan, rng: random.Random) -> str | None:
        """Sample another content word that forms known bigrams with both neighbors of `word` in `text`."""
        keys, index = (_BOUNDARY, *tokenize_normalized(text), _BOUNDARY), find_word_spans((text,)).index(word) + 1
        weights = {
            key: count * self._bigrams[key][keys[index + 1]] / self._unigrams[key]
            for key, count in self._bigrams[keys[index - 1]].items()
            if _is_content_word(key) and key != word.key and self._bigrams[key][keys[index + 1]]
        }
        if not weights:
            return None
        (substitute,) = rng.choices(list(weights), list(weights.values()))
        return substitute.capitalize() if text[word.start].isupper() else substitute

    def find_nearest_second_texts(self, row: Example, count: int) -> list[str]:
        """Return the `count` second texts of other pairs that are most similar to the first text of `row`."""
        similarities = (self._vectors @ self._vectorizer.transform(row.texts[:1]).T).toarray()[:, 0]
        nearest = (self._second_texts[index] for index in np.argsort(-similarities, kind="stable")[: count + 2])
        return [text for text in nearest if text not in row.texts][:count]


def _is_content_word(key: str) -> bool:
    """Return whether the normalized word `key` is neither a stop word nor a text boundary."""
    return key != _BOUNDARY and key not in ENGLISH_STOP_WORDS


def _extract_terms(text: str) -> list[str]:
    return list(filter(_is_content_word, tokenize_normalized(text))) or [_BOUNDARY]  # An empty vocabulary is an error.
