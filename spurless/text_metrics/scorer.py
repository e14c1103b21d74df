"""BLEU, chrF, ROUGE and self-BLEU of a set of texts, per corpus or per sentence."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from spurless.text_metrics import chrf
from spurless.text_metrics.bleu import BleuOptions, BleuScorer, References
from spurless.text_metrics.results import TextScores
from spurless.text_metrics.rouge import compute_rouge


class TextScorer:
    def __init__(self, hypotheses: Sequence[str], references: References, options: BleuOptions) -> None:
        """Prepare to score `hypotheses`. `references` has one or more texts for each hypothesis, or is empty."""
        # Some systems save Korean and accented letters in NFD, which looks the same as NFC but would not match it.
        self._hypotheses = [unicodedata.normalize("NFC", text) for text in hypotheses]
        self._references = [[unicodedata.normalize("NFC", text) for text in texts] for texts in references]
        self._bleu = BleuScorer(options, [texts[0] for texts in self._references] or self._hypotheses)
        fold_case = str.lower if options.lowercase else str
        folded = [list(map(fold_case, texts)) for texts in self._references]
        self._chrf = chrf.compute_statistics(list(map(fold_case, self._hypotheses)), folded) if folded else None

    def score_corpus(self, explain: bool = False) -> TextScores:
        """Score all hypotheses together; `explain` adds the BLEU breakdown."""
        scores = self._score_segments(slice(None), explain)
        return replace(scores, self_bleu=self._bleu.compute_self_bleu(self._hypotheses))

    def score_sentences(self, explain: bool = False) -> list[TextScores]:
        """Score each hypothesis separately; `explain` adds the BLEU breakdown."""
        return [self._score_segments(slice(index, index + 1), explain) for index in range(len(self._hypotheses))]

    def _score_segments(self, segments: slice, explain: bool) -> TextScores:
        hypotheses, references = self._hypotheses[segments], self._references[segments]
        if self._chrf is None:
            return TextScores(segments=len(hypotheses))
        statistics = self._bleu.compute_statistics(hypotheses, references)
        rouge1, rouge2, rouge_l = map(fmean, zip(*map(compute_rouge, hypotheses, references, strict=True), strict=True))
        return TextScores(
            bleu=self._bleu.compute_score(statistics),
            chrf=chrf.compute_score(self._chrf[segments]),
            rouge1=rouge1,
            rouge2=rouge2,
            rougeL=rouge_l,
            segments=len(hypotheses),
            signature=self._bleu.format_signature(statistics),
            working=self._bleu.build_breakdown(hypotheses, references, statistics) if explain else None,
        )
