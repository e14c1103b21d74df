"""N-gram counts by label, computed on arrays of token ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spurless.diagnosis.association import Indices, LabelledRows
from spurless.examples import Example
from spurless.text.tokenization import is_symbol, split_token_keys

BOUNDARY = 0


@dataclass(frozen=True)
class NgramOccurrences:
    starts: Indices  # The index in `Corpus.tokens` at which each occurrence starts.
    length: int

    @property
    def token_indices(self) -> Indices:
        return self.starts[:, None] + np.arange(self.length)  # (occurrences, length)


class Corpus(LabelledRows):
    """The token ids of all texts, concatenated and separated by `BOUNDARY`. A word has one id per segment.

    A text's distinct symbols follow it, each between boundaries, so a symbol is counted alone and splits no n-gram.
    """

    def __init__(self, rows: Sequence[Example]) -> None:
        super().__init__(rows)
        token_ids = {(0, ""): BOUNDARY}
        tokens, ends = [BOUNDARY], []
        for row in rows:
            for segment, text in enumerate(row.texts):
                word_keys, symbol_keys = split_token_keys(text)
                for keys in (word_keys, *([key] for key in dict.fromkeys(symbol_keys))):
                    tokens += [token_ids.setdefault((segment, key), len(token_ids)) for key in keys]
                    tokens.append(BOUNDARY)
            ends.append(len(tokens))
        self.vocabulary = list(token_ids)
        self.tokens: Indices = np.array(tokens, dtype=np.int64)
        self.token_row_indices: Indices = np.repeat(np.arange(len(rows)), np.diff([0, *ends]))
        label_ids = {label: label_id for label_id, label in enumerate(self.labels)}
        self.row_labels: Indices = np.array([label_ids[row.label] for row in rows])

    def count_rows_by_label(self, starts: Indices) -> Indices:
        """Count, by label, the rows that contain one of the token indices `starts`."""
        return np.bincount(self.row_labels[np.unique(self.token_row_indices[starts])], minlength=len(self.labels))

    def get_matching_rows(self, ngram: NgramOccurrences) -> list[Example]:
        """Return the rows that contain `ngram`."""
        return [self.rows[index] for index in np.unique(self.token_row_indices[ngram.starts]).tolist()]

    @cached_property
    def symbol_row_counts(self) -> dict[tuple[int, str], int]:
        """The number of rows that contain each symbol, by segment and key."""
        counts = np.bincount(self.tokens).tolist()
        return {entry: counts[index] for index, entry in enumerate(self.vocabulary) if index and is_symbol(entry[1])}

    def decode_ngram(self, ngram: NgramOccurrences) -> str:
        """Return the token keys of `ngram`, joined by spaces."""
        return " ".join(self.vocabulary[token][1] for token in self.tokens[ngram.token_indices[0]])

    def find_frequent_ngrams(self, min_support: int, max_words: int) -> Iterator[tuple[NgramOccurrences, Indices]]:
        """Yield each n-gram of up to `max_words` in at least `min_support` rows, with its row counts by label."""
        groups = [np.flatnonzero(self.tokens != BOUNDARY)]
        for length in range(1, max_words + 1):
            frequent = []
            for group in groups:
                for starts in self._group_by_token(group, length - 1, min_support):
                    if (counts := self.count_rows_by_label(starts)).sum() >= min_support:
                        frequent.append(starts)
                        yield NgramOccurrences(starts, length), counts
            groups = frequent  # Only frequent n-grams are extended.

    def _group_by_token(self, starts: Indices, offset: int, min_size: int) -> Iterator[Indices]:
        next_tokens = self.tokens[starts + offset]
        sorted_starts = starts[np.argsort(next_tokens, kind="stable")]
        tokens, sizes = np.unique(next_tokens, return_counts=True)
        ends = np.cumsum(sizes)
        for index in np.flatnonzero((sizes >= min_size) & (tokens != BOUNDARY)):
            yield sorted_starts[ends[index] - sizes[index] : ends[index]]

    def extend_ngram(self, ngram: NgramOccurrences, min_fraction: float) -> NgramOccurrences:
        """Extend `ngram` by the neighbors common to `min_fraction` of its occurrences, to match a whole signature."""
        min_count = min_fraction * len(ngram.starts)
        for leftward in (True, False):
            while True:
                neighbors = self.tokens[ngram.starts + (-1 if leftward else ngram.length)]
                most_common = np.bincount(neighbors).argmax()
                if most_common == BOUNDARY or (neighbors == most_common).sum() < min_count:
                    break
                ngram = NgramOccurrences(ngram.starts[neighbors == most_common] - leftward, ngram.length + 1)
        return ngram
