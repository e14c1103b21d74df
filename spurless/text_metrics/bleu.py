"""BLEU with sacreBLEU's tokenization, counts and smoothing, plus n-gram weights and a linear brevity penalty."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, Self

import regex
from pydantic import Field, NonNegativeFloat, model_validator
from sacrebleu.metrics.bleu import BLEU, BLEUScore
from sacrebleu.metrics.helpers import extract_all_word_ngrams

from spurless.files import StrictModel
from spurless.text_metrics.results import BleuBreakdown, NgramPrecision

type References = Sequence[Sequence[str]]  # The references of each hypothesis.
# The sacreBLEU tokenizers that need neither a download nor another package.
TokenizerName = Literal["auto", "13a", "intl", "zh", "char", "none"]
_MAX_ORDER, _DEFAULT_ORDER, _MIN_SCRIPT_FRACTION = 10, 4, 0.05
_SCRIPT_PATTERNS: dict[TokenizerName, regex.Pattern[str]] = {
    "char": regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"),
    "zh": regex.compile(r"\p{Han}"),
    "intl": regex.compile(r"[\p{L}--[\p{Latin}\p{Hangul}]]", regex.VERSION1),
}


class BleuOptions(StrictModel):
    order: int | None = Field(default=None, ge=1, le=_MAX_ORDER)
    weights: tuple[NonNegativeFloat, ...] | None = Field(default=None, min_length=1, max_length=_MAX_ORDER)
    brevity: Literal["standard", "linear"] = "standard"
    smoothing: Literal["exp", "none"] = "exp"
    tokenizer: TokenizerName = "auto"
    lowercase: bool = False

    @model_validator(mode="after")
    def _validate_weights(self) -> Self:
        if self.weights and self.order not in (None, len(self.weights)):
            raise ValueError(f"the order {self.order} needs as many weights, not {len(self.weights)}")
        if self.weights and abs(sum(self.weights) - 1) > 0.02:
            raise ValueError(f"the weights must sum to 1, not {sum(self.weights):g}")
        return self


class BleuScorer:
    def __init__(self, options: BleuOptions, sample_texts: Sequence[str]) -> None:
        """Select the tokenizer by the script of `sample_texts`, unless `options` names one."""
        self._options, self._order = options, len(options.weights or ()) or options.order or _DEFAULT_ORDER
        self._metric = BLEU(
            lowercase=options.lowercase,
            force=True,
            tokenize=_select_tokenizer(" ".join(sample_texts)) if options.tokenizer == "auto" else options.tokenizer,
            smooth_method=options.smoothing,
            max_ngram_order=self._order,
            effective_order=True,
        )

    def compute_statistics(self, hypotheses: Sequence[str], references: References) -> BLEUScore:
        """Pool the n-gram counts of `hypotheses`. sacreBLEU takes `references` transposed and padded with None."""
        statistics: BLEUScore = self._metric.corpus_score(hypotheses, list(zip_longest(*references)))
        return statistics

    def compute_score(self, statistics: BLEUScore) -> float:
        """Reduce `statistics` to a score from 0 to 100."""
        terms = [term for term in zip(self._compute_weights(statistics), statistics.precisions, strict=True) if term[0]]
        if not terms or not all(precision for _, precision in terms):
            return 0.0
        return 100 * self._get_penalty(statistics) * math.exp(sum(weight * math.log(p / 100) for weight, p in terms))

    def _compute_weights(self, statistics: BLEUScore) -> list[float]:
        """Redistribute the weight of orders longer than every hypothesis, or a short exact match would score 0."""
        weights = self._options.weights or [1 / self._order] * self._order
        effective = [weight if total else 0.0 for weight, total in zip(weights, statistics.totals, strict=True)]
        return [weight and weight * sum(weights) / sum(effective) for weight in effective]

    def _get_penalty(self, statistics: BLEUScore) -> float:
        return min(1.0, statistics.ratio) if self._options.brevity == "linear" else statistics.bp

    def format_signature(self, statistics: BLEUScore) -> str:
        """Return sacreBLEU's signature for the most recent `statistics`, followed by any non-standard options."""
        signature = self._metric.get_signature()
        signature.update("eff", "no" if all(statistics.totals) else "yes")
        extras = {
            "order": self._order != _DEFAULT_ORDER and self._order,
            "weights": ",".join(f"{weight:g}" for weight in self._options.weights or ()),
            "bp": self._options.brevity == "linear" and "linear",
        }
        return "|".join([str(signature), *(f"{name}:{value}" for name, value in extras.items() if value)])

    def build_breakdown(self, hypotheses: Sequence[str], references: References, counts: BLEUScore) -> BleuBreakdown:
        """Itemize `counts` by n-gram order, adding the unclipped matches of `hypotheses` in `references`."""
        unclipped: Counter[int] = Counter()
        for hypothesis, texts in zip(hypotheses, references, strict=True):
            ngrams = {ngram for text in texts for ngram in self._count_ngrams(text)[0]}
            unclipped.update(len(ngram) for ngram in self._count_ngrams(hypothesis)[0].elements() if ngram in ngrams)
        rows = zip(counts.totals, counts.counts, counts.precisions, self._compute_weights(counts), strict=True)
        orders = [NgramPrecision(n, total, unclipped[n], *rest) for n, (total, *rest) in enumerate(rows, start=1)]  # type: ignore[arg-type]
        return BleuBreakdown(orders, counts.sys_len, counts.ref_len, self._get_penalty(counts))

    def compute_self_bleu(self, texts: Sequence[str]) -> float | None:
        """Return the mean BLEU of each of `texts` against all the others (Zhu et al., 2018). Lower is more diverse."""
        if len(texts) < 2:
            return None
        # An n-gram's two highest counts suffice to clip it against all texts but one, in linear time.
        top_counts: dict[tuple[str, ...], tuple[int, int]] = {}
        lengths = []
        for ngrams, length in map(self._count_ngrams, texts):
            lengths.append(length)
            for ngram, count in ngrams.items():
                first, second = top_counts.get(ngram, (0, 0))
                if count > second:
                    top_counts[ngram] = (count, first) if count > first else (first, count)
        lengths.sort()
        score_sum, order, smoothing = 0.0, self._order, self._options.smoothing
        for ngrams, length in map(self._count_ngrams, texts):
            matches, totals = [0] * order, [max(0, length - n) for n in range(order)]
            for ngram, count in ngrams.items():
                matches[len(ngram) - 1] += min(count, top_counts[ngram][1])
            rank = bisect_left(lengths, length)
            neighbors = lengths[max(0, rank - 1) : rank] + lengths[rank + 1 : rank + 2]
            reference_length = min(neighbors, key=lambda neighbor: abs(neighbor - length))
            statistics = BLEU.compute_bleu(matches, totals, length, reference_length, smoothing, None, True, order)
            score_sum += self.compute_score(statistics)
        return score_sum / len(texts)

    def _count_ngrams(self, text: str) -> tuple[Counter[tuple[str, ...]], int]:
        tokens = self._metric.tokenizer((text.lower() if self._options.lowercase else text).rstrip())
        return extract_all_word_ngrams(tokens, 1, self._order)


def _select_tokenizer(text: str) -> TokenizerName:
    """Select by the script of `text`: 13a treats a Chinese sentence as one word and keeps a Hindi danda attached."""
    if not text.isascii():
        for name, pattern in _SCRIPT_PATTERNS.items():
            if len(text) - len(pattern.sub("", text)) > _MIN_SCRIPT_FRACTION * len(text):
                return name
    return "13a"
