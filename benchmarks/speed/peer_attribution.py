"""Captum and lime as in their tutorials, with spurless's IG path, word boundaries and output format."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
lazy from captum.attr import LayerIntegratedGradients
lazy from lime.lime_text import LimeTextExplainer

from spurless.attribution.alignment import aggregate_token_scores, mark_visible_words
from spurless.examples import Texts
from spurless.models import hardware
from spurless.models.embeddings import compute_label_log_odds
from spurless.models.interface import EncodedInput, TokenOffsets
from spurless.tasks.classification.model import get_baseline_token
from spurless.text.tokenization import find_tokens, remove_spans

LIME_BATCH_SIZE, IG_BATCH_SIZE = 64, 50


class ReferenceExplainer:
    def __init__(self, directory: Path, precision: Any) -> None:
        network = AutoModelForSequenceClassification.from_pretrained(
            directory, dtype=hardware.get_compute_dtype(precision)
        )
        self.network, self.tokenizer = (
            network.to(hardware.get_device()).eval(),
            AutoTokenizer.from_pretrained(directory),
        )

    def _tokenize_batch(self, inputs: list[Texts]) -> Any:
        sides = map(list, zip(*inputs, strict=True))
        return self.tokenizer(*sides, padding=True, truncation=True, return_tensors="pt").to(self.network.device)

    @torch.no_grad()
    def _predict_probabilities(self, inputs: list[Texts]) -> Any:
        return self.network(**self._tokenize_batch(inputs)).logits.float().softmax(-1).cpu().numpy()

    def _encode_input(self, texts: Texts) -> EncodedInput:
        encoding = self._tokenize_batch([texts]).encodings[0]
        tokens = zip(encoding.sequence_ids, encoding.offsets, strict=True)
        spans = [None if side is None else TokenOffsets(side, *offsets) for side, offsets in tokens]
        return EncodedInput({}, spans, bool(encoding.overflowing))

    def explain_with_ig(self, texts: Texts, steps: int) -> list[float | None]:
        """Return the word scores of `texts` for the predicted label, from Captum's layer IG with `steps` steps."""
        batch, encoded = self._tokenize_batch([texts]), self._encode_input(texts)
        label = int(self._predict_probabilities([texts]).argmax())
        ids = batch.pop("input_ids")
        baseline_id = self.tokenizer.convert_tokens_to_ids(get_baseline_token(self.tokenizer))
        baseline = ids.masked_fill(ids.new_tensor([span is not None for span in encoded.spans]).bool(), baseline_id)

        def forward(ids: torch.Tensor, *fields: torch.Tensor) -> torch.Tensor:
            logits = self.network(ids, **dict(zip(batch, fields, strict=True))).logits.float()
            return compute_label_log_odds(logits, ids.new_full((len(ids),), label))

        body, is_encoder_decoder = self.network.base_model, self.network.config.is_encoder_decoder
        layers = (
            [body.encoder.embed_tokens, body.decoder.embed_tokens]
            if is_encoder_decoder
            else body.get_input_embeddings()
        )
        attributions = LayerIntegratedGradients(forward, layers).attribute(
            ids,
            baseline,
            additional_forward_args=tuple(batch.values()),
            n_steps=steps,
            internal_batch_size=IG_BATCH_SIZE,
        )
        # T5's decoder input is shifted right by one position.
        tokens = attributions[0] + attributions[1].roll(-1, 1) if is_encoder_decoder else attributions
        return aggregate_token_scores(texts, encoded, tokens.float().sum(-1)[0].tolist())

    def explain_with_lime(self, texts: Texts, samples: int, seed: int, is_reference: bool) -> list[float | None]:
        """Return the word scores of `texts` for the predicted label, from lime with `samples` perturbations."""
        words, label = find_tokens(texts), int(self._predict_probabilities([texts]).argmax())
        visible_words = [
            word
            for word, is_visible in zip(words, mark_visible_words(words, self._encode_input(texts)), strict=True)
            if is_visible
        ]
        limits = {word.segment: word.start for word in reversed(words) if word not in visible_words}
        visible_texts = tuple(text[: limits.get(side)] for side, text in enumerate(texts))

        def predict_variants(variants: list[str]) -> Any:
            masks = (set(map(int, variant.split())) for variant in variants)
            inputs = [
                remove_spans(visible_texts, [w for index, w in enumerate(visible_words) if index not in mask])
                for mask in masks
            ]
            # A reference run is not timed, so it deduplicates and sorts by length.
            queries = sorted(set(inputs), key=lambda sides: (sum(map(len, sides)), sides)) if is_reference else inputs
            results = np.concatenate(
                [
                    self._predict_probabilities(queries[index : index + LIME_BATCH_SIZE])
                    for index in range(0, len(queries), LIME_BATCH_SIZE)
                ]
            )
            by_input = dict(zip(queries, results, strict=True))
            return np.array([by_input[sides] for sides in inputs])

        explanation = LimeTextExplainer(feature_selection="none", random_state=seed).explain_instance(
            " ".join(map(str, range(len(visible_words)))),
            predict_variants,
            (label,),
            num_features=len(visible_words),
            num_samples=samples,
        )
        return [weight for _, weight in sorted((int(index), weight) for index, weight in explanation.as_list(label))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--samples", type=int)
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--reference", action="store_true")
    arguments = parser.parse_args()
    peer = ReferenceExplainer(arguments.model, arguments.precision)
    for line in arguments.file.read_text(encoding="utf-8").splitlines():
        texts = tuple(line.split("\t"))
        if arguments.steps:
            print(json.dumps({"words": [{"score": score} for score in peer.explain_with_ig(texts, arguments.steps)]}))
        if arguments.samples:
            scores = peer.explain_with_lime(texts, arguments.samples, arguments.samples, arguments.reference)
            print(json.dumps({"words": [{"score": score} for score in scores]}))


if __name__ == "__main__":
    main()
