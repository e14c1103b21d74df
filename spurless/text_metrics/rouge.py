"""ROUGE F-measures for any script, equal to rouge-score's on English and several times as fast; see docs/speed.md."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import regex
from rapidfuzz.distance import LCSseq

from spurless.text.tokenization import tokenize_normalized

_TOKEN_PATTERN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*")


def compute_rouge(hypothesis: str, references: Sequence[str]) -> tuple[float, ...]:
    """Return ROUGE-1, ROUGE-2 and ROUGE-L of `hypothesis`, from 0 to 100, each the maximum over `references`."""
    tokens = tokenize_text(hypothesis)
    return tuple(map(max, zip(*(_score_tokens(tokens, tokenize_text(text)) for text in references), strict=True)))


def tokenize_text(text: str) -> list[str]:
    """Split `text` into normalized words, and further at apostrophes and decimal points, as rouge-score does."""
    return _TOKEN_PATTERN.findall(" ".join(tokenize_normalized(text)))


def _score_tokens(hypothesis: list[str], reference: list[str]) -> tuple[float, float, float]:
    total_length = len(hypothesis) + len(reference)
    return (
        _compute_f_measure((Counter(hypothesis) & Counter(reference)).total(), total_length),
        _compute_f_measure((Counter(pairwise(hypothesis)) & Counter(pairwise(reference))).total(), total_length - 2),
        _compute_f_measure(LCSseq.similarity(hypothesis, reference), total_length),
    )


def _compute_f_measure(match_count: int, total_length: int) -> float:
    return match_count and 200 * match_count / total_length
