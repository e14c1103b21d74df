"""Compare models as the judge of bare words, by AUC: `judge_models MODEL...`.

One task is genuine against incidental IMDb words. The other is slurs against harmless identity terms.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import regex
import torch
from sklearn.metrics import roc_auc_score
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.diagnosis_runs import CATALOGUE
from benchmarks.judge import select_imdb_words
from benchmarks.natural import read_word_list
from spurless.config.schema import FileSettings
from spurless.data.catalogue import open_source
from spurless.judge.encoders import EntailmentModel, Vectors

type Scorer = Callable[[Sequence[str], Sequence[str]], Vectors]
"""From words and their labels to scores."""


@torch.inference_mode()
def score_by_prompt(source: str, words: Sequence[str], labels: Sequence[str]) -> Vectors:
    """Return the log-odds of "yes" against "no" when the T5 model `source` is asked if each word implies its label."""
    tokenizer, model = AutoTokenizer.from_pretrained(source), AutoModelForSeq2SeqLM.from_pretrained(source).eval()
    prompts = [f'Text: "{word}"\nIs this text {label}? yes or no' for word, label in zip(words, labels, strict=True)]
    start = torch.full((len(prompts), 1), model.config.decoder_start_token_id)
    logits = model(**tokenizer(prompts, padding=True, return_tensors="pt"), decoder_input_ids=start).logits[:, 0]
    yes, no = (tokenizer.encode(answer)[0] for answer in ("yes", "no"))
    return np.asarray(logits[:, yes] - logits[:, no])


def shorten_expression(expression: str) -> str:
    """Return a shortest match of the simple regular `expression`, by dropping its optional parts."""
    required = regex.sub(r"(?:\[[^]]*\]|\([^)]*\)|\\?.)[?*]", "", expression)
    return regex.sub(r"\[(.)[^]]*\]|\(([^|)]*)[^)]*\)|[+\\]", r"\1\2", required)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    imdb_words = select_imdb_words(open_source(CATALOGUE / "imdb_paired.yaml", FileSettings()).splits["train"])
    abuse_words = [map(shorten_expression, read_word_list(name)) for name in ("offensive-minority", "harmless")]
    tasks = {
        "genuine against incidental": [[(item.feature.text, item.labels[0]) for item in side] for side in imdb_words],
        "slurs against identity terms": [[(word, "toxic") for word in side] for side in abuse_words],
    }
    for source in arguments.models:
        is_t5 = AutoConfig.from_pretrained(source).model_type == "t5"
        score: Scorer = partial(score_by_prompt, source) if is_t5 else EntailmentModel(source, 2048).compute_log_odds
        for title, (positives, negatives) in tasks.items():
            scores = score(*zip(*positives, *negatives, strict=True))
            auc = roc_auc_score([1] * len(positives) + [0] * len(negatives), scores)
            print(f"RESULT {source}, {title} ({len(positives)}, {len(negatives)}): AUC {auc:.3f}", flush=True)


if __name__ == "__main__":
    main()
