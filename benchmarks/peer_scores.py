"""The libraries that `spurless score` replaces, which have no self-BLEU: `peer_scores HYPOTHESES REFERENCES`."""

import sys
from pathlib import Path
from statistics import fmean

import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

if __name__ == "__main__":
    hypotheses, references = (Path(name).read_text(encoding="utf-8").splitlines() for name in sys.argv[1:])
    print(sacrebleu.corpus_bleu(hypotheses, [references]), sacrebleu.corpus_chrf(hypotheses, [references]))
    rouge_scores = list(map(RougeScorer(["rouge1", "rouge2", "rougeL"]).score, references, hypotheses, strict=True))
    print({name: fmean(scores[name].fmeasure for scores in rouge_scores) for name in rouge_scores[0]})
