"""Vectorized chrF, equal to sacreBLEU's at its defaults and several times as fast; see docs/speed.md."""

from collections.abc import Sequence
from itertools import batched, pairwise

import numpy as np
from numpy.typing import NDArray

type NgramStatistics = NDArray[np.int64]  # (segments, orders, 3): hypothesis, reference and matching n-gram counts.

_MAX_ORDER, _BETA = 6, 2
# An n-gram's key is its text pair's index, then a 56-bit hash: enough to make collisions within a pair negligible.
_INDEX_BITS, _HASH_BITS, _HASH_MULTIPLIER = 8, np.uint64(56), np.uint64(0x9E3779B97F4A7C15)


def compute_statistics(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> NgramStatistics:
    """Count the n-grams of each of `hypotheses` against the highest-scoring of its `references`."""
    pairs = ((hypothesis, text) for hypothesis, texts in zip(hypotheses, references, strict=True) for text in texts)
    batches = batched(pairs, 1 << _INDEX_BITS, strict=False)
    statistics = np.concatenate([_count_ngrams(*zip(*batch, strict=True)) for batch in batches])
    scores, offsets = _compute_f_scores(statistics).tolist(), np.cumsum([0, *map(len, references)]).tolist()
    return statistics[[max(range(start, end), key=scores.__getitem__) for start, end in pairwise(offsets)]]


def compute_score(statistics: NgramStatistics) -> float:
    """Pool the segments in `statistics` into one score from 0 to 100."""
    return float(_compute_f_scores(statistics.sum(0, keepdims=True))[0])


def _compute_f_scores(statistics: NgramStatistics) -> NDArray[np.float64]:
    """Score each segment, excluding the orders that are longer than either text."""
    *totals, matches = np.moveaxis(statistics, -1, 0)
    order_counts = np.maximum(1, ((totals[0] > 0) & (totals[1] > 0)).sum(1))
    precision, recall = ((matches / np.maximum(1, total)).sum(1) / order_counts for total in totals)
    # In sacreBLEU's order of operations, since rounding decides between references that tie.
    return np.asarray(100 * ((1 + _BETA**2) * precision * recall / np.maximum(_BETA**2 * precision + recall, 1e-300)))


def _count_ngrams(hypotheses: Sequence[str], references: Sequence[str]) -> NgramStatistics:
    result = np.zeros((len(hypotheses), _MAX_ORDER, 3), dtype=np.int64)
    for order, sides in enumerate(zip(_hash_ngrams(hypotheses), _hash_ngrams(references), strict=True)):
        hypothesis, reference = (np.unique_counts(keys) for keys in sides)
        common, left, right = np.intersect1d(hypothesis[0], reference[0], assume_unique=True, return_indices=True)
        matches = common, np.minimum(hypothesis.counts[left], reference.counts[right])
        for column, (keys, counts) in enumerate([hypothesis, reference, matches]):
            result[:, order, column] = np.bincount((keys >> _HASH_BITS).astype(np.intp), counts, len(hypotheses))
    result[..., 0] *= result[..., 1] > 0  # sacreBLEU ignores an order that is longer than the reference.
    return result


def _hash_ngrams(texts: Sequence[str]) -> list[NDArray[np.uint64]]:
    """Return the keys of all character n-grams in `texts`, by order. Whitespace is ignored."""
    texts = ["".join(text.split()) for text in texts]
    code_points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    text_ids = np.repeat(np.arange(len(texts), dtype=np.uint64), [len(text) for text in texts])
    hashes, keys = np.zeros(len(code_points), dtype=np.uint64), []
    for offset in range(_MAX_ORDER):
        last = code_points[offset:]
        hashes, start_ids = (hashes[: len(last)] + last) * _HASH_MULTIPLIER, text_ids[: len(last)]
        keys.append((start_ids << _HASH_BITS | hashes >> np.uint64(_INDEX_BITS))[start_ids == text_ids[offset:]])
    return keys
