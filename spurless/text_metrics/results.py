"""Result types. Their field names are keys in `--json` output and in stored files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NgramPrecision:
    n: int
    total: int  # The n-grams in the hypotheses.
    raw: int  # Those that occur in a reference.
    clipped: int  # The same, each limited to its highest count in one reference.
    precision: float  # Smoothed if there is no match.
    weight: float


@dataclass(frozen=True)
class BleuBreakdown:
    orders: list[NgramPrecision]
    hypothesis_length: int
    reference_length: int
    brevity_penalty: float


@dataclass(frozen=True)
class TextScores:
    """Scores from 0 to 100, except perplexity. A score is None if its inputs are missing."""

    bleu: float | None = None
    chrf: float | None = None
    rouge1: float | None = None
    rouge2: float | None = None
    rougeL: float | None = None  # noqa: N815
    self_bleu: float | None = None
    perplexity: float | None = None
    segments: int = 0
    signature: str | None = None
    perplexity_signature: str | None = None
    working: BleuBreakdown | None = None


@dataclass(frozen=True)
class GenerationQuality:
    scores: TextScores  # The source rows are the references.
    source_perplexity: float | None
