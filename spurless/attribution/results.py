"""Stored attribution results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from spurless.text.tokenization import TokenSpan

WordScores = list[float | None]
COMBINED = "combined"


@dataclass(frozen=True)
class Importance:
    scores: list[float | None]  # One per word, positive in favour of the row's label; None for a truncated word.
    convergence_error: float | None = None
    evaluations: int = 0  # The number of IG steps or of distinct LIME samples.
    baseline: str | None = None  # The token that replaced every word at the start of the IG path.


@dataclass(frozen=True)
class Faithfulness:
    comprehensiveness: float  # The probability lost when the top words are removed; higher is better.
    sufficiency: float  # The probability lost when only the top words remain; lower is better.


@dataclass(frozen=True)
class Explanation:
    row_id: str
    importance: dict[str, Importance]  # By method.
    faithfulness: dict[str, Faithfulness]  # By method, and for a random ranking.


@dataclass(frozen=True)
class Attributions:
    """One model's explanations, with the settings that produced them."""

    settings: dict[str, str | int | float]
    explanations: list[Explanation]


def _normalize_scores(scores: WordScores) -> WordScores:
    total = sum(abs(score) for score in scores if score is not None) or 1.0
    return [None if score is None else score / total for score in scores]


def normalize_scores_by_method(importance: Mapping[str, Importance]) -> dict[str, WordScores]:
    """Return each method's L1-normalized scores in `importance`, and their mean under the key `COMBINED`."""
    normalized = {method: _normalize_scores(result.scores) for method, result in importance.items()}
    scores_by_word = zip(*normalized.values(), strict=True)
    return normalized | {COMBINED: [None if None in scores else fmean(scores) for scores in scores_by_word]}


def rank_words(scores: Sequence[float | None]) -> list[int]:
    """Return the indices of the `scores` that are not None, highest score first."""
    scores_by_index = {index: score for index, score in enumerate(scores) if score is not None}
    return sorted(scores_by_index, key=lambda index: -scores_by_index[index])


def get_top_words(words: Sequence[TokenSpan], scores: Sequence[float | None], count: int) -> list[str]:
    """Return the `count` distinct keys of `words` with the highest `scores`."""
    return list(dict.fromkeys(words[index].key for index in rank_words(scores)))[:count]
