"""Text metrics of a repair method's generated rows against their source rows."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.fuzz import ratio

from spurless.config.schema import QualitySettings
from spurless.examples import Example, shuffle_rows
from spurless.text_metrics.bleu import BleuOptions
from spurless.text_metrics.results import GenerationQuality, TextScores
from spurless.text_metrics.scorer import TextScorer
lazy from spurless.text_metrics.perplexity import PerplexityScorer, compute_perplexity

_PERPLEXITY_CHARACTER_BUDGET = 20_000  # Without a limit, perplexity dominates the run time on long texts.


def score_generated_rows(
    new_rows: Sequence[Example], train: Sequence[Example], settings: QualitySettings, seed: int
) -> GenerationQuality:
    """Score a sample of `new_rows` against their sources in `train`, skipping copies and a pair's less edited text.

    A row without a source is the user's own, and is not scored.
    """
    texts_by_id = {row.id: row.texts for row in train}
    pairs = [
        min(zip(row.texts, texts_by_id[row.source_id], strict=True), key=lambda pair: ratio(*pair))
        for row in shuffle_rows(new_rows, "quality", seed)
        if row.source_id
    ]
    if not (pairs := [pair for pair in pairs if pair[0] != pair[1]][: settings.rows]):
        return GenerationQuality(TextScores(), None)
    texts, sources = zip(*pairs, strict=True)
    scores = TextScorer(texts, [[source] for source in sources], BleuOptions()).score_corpus()
    if not settings.perplexity_model:
        return GenerationQuality(scores, None)
    scorer = PerplexityScorer(settings.perplexity_model)
    limit = max(1, _PERPLEXITY_CHARACTER_BUDGET * len(texts) // sum(map(len, texts)))
    generated, source = (compute_perplexity(scorer.compute_surprisals(side[:limit])) for side in (texts, sources))
    return GenerationQuality(replace(scores, perplexity=generated, perplexity_signature=scorer.signature), source)
