"""Time spurless's chrF and ROUGE against sacreBLEU's and rouge-score's: `python -m benchmarks.text_metrics`."""

import random
import time
import timeit
from collections.abc import Callable
from types import SimpleNamespace

from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.chrf import CHRF

import spurless
from benchmarks.project import ROOT
from spurless.config.schema import FileSettings
from spurless.data.catalogue import open_source
from spurless.text_metrics import chrf, rouge


def print_times(hypotheses: list[str], references: list[str]) -> None:
    """Print the best of three CPU times for each implementation on `hypotheses` and `references`."""
    grouped = [[reference] for reference in references]
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=SimpleNamespace(tokenize=rouge.tokenize_text))
    calls: dict[str, Callable[[], object]] = {
        "chrF, sacreBLEU": lambda: CHRF().corpus_score(hypotheses, [references]),
        "chrF, spurless": lambda: chrf.compute_score(chrf.compute_statistics(hypotheses, grouped)),
        "ROUGE, rouge-score": lambda: list(map(scorer.score_multi, grouped, hypotheses, strict=True)),
        "ROUGE, spurless": lambda: list(map(rouge.compute_rouge, hypotheses, grouped, strict=True)),
        "spurless.score": lambda: spurless.score(hypotheses, references),
    }
    word_count = sum(len(text.split()) for text in hypotheses) / len(hypotheses)
    for name, call in calls.items():
        seconds = min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3))
        print(f"RESULT {len(hypotheses):,} segments of {word_count:.0f} words, {name}: {seconds:.2f} s")


def main() -> None:
    rows = open_source(ROOT / "benchmarks/support_tickets.csv", FileSettings()).splits["all"]
    texts, rng = [row.texts[0] for row in rows], random.Random(0)
    for segment_count, ticket_count in ((2000, 1), (200, 15)):
        print_times(*([" ".join(rng.sample(texts, ticket_count)) for _ in range(segment_count)] for _ in range(2)))


if __name__ == "__main__":
    main()
