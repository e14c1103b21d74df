"""The judge's pretrained models. They run in fp32, so that verdicts do not depend on the hardware."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoModelForSequenceClassification

from spurless.errors import SpurlessError
from spurless.examples import Texts
from spurless.models import hardware
from spurless.models.batching import batch_by_token_count
from spurless.models.cpu_optimizations.weight_packing import pack_weights
from spurless.models.hub import load_pretrained
from spurless.models.padding import run_padded_batch
from spurless.models.token_limits import get_token_limit

Vectors = NDArray[np.float32]
_MAX_TOKENS = 128


class _Encoder:
    def __init__(self, auto_class: Any, source: str, batch_tokens: int, max_tokens: int = _MAX_TOKENS) -> None:
        network, self.tokenizer = load_pretrained(auto_class, source, dtype=torch.float32)
        self.network = network.to(hardware.get_device()).eval().requires_grad_(False)
        pack_weights(self.network)
        self.batch_tokens = batch_tokens
        self._max_tokens = get_token_limit(network, self.tokenizer, max_tokens)

    @torch.inference_mode()
    def _run_network(self, reduce: Callable[[Any, Any], torch.Tensor], *segments: Sequence[str]) -> Vectors:
        encoded = self.tokenizer(*map(list, segments), truncation=True, max_length=self._max_tokens)
        results: dict[int, Vectors] = {}
        for indices in batch_by_token_count([len(ids) for ids in encoded["input_ids"]], self.batch_tokens):
            rows = {name: [values[index] for index in indices] for name, values in encoded.items()}
            batch = self.tokenizer.pad(rows, return_attention_mask=True, return_tensors="pt").to(self.network.device)
            outputs = run_padded_batch(self.network, dict(batch), lambda group: reduce(self.network(**group), group))
            results.update(zip(indices, outputs.cpu().numpy(), strict=True))
        return np.stack([results[index] for index in range(len(results))])


class EntailmentModel(_Encoder):
    def __init__(self, source: str, batch_tokens: int, max_tokens: int = _MAX_TOKENS) -> None:
        super().__init__(AutoModelForSequenceClassification, source, batch_tokens, max_tokens)
        classes = {name.lower(): index for index, name in self.network.config.id2label.items()}
        if "entailment" not in classes:
            raise SpurlessError(f"judge.entailment_model: {source!r} has no class named 'entailment'.")
        self._entailment = classes["entailment"]

    def compute_log_odds(self, premises: Sequence[str], descriptions: Sequence[str]) -> Vectors:
        """Return the log-odds that each of `premises` is an example of the corresponding label in `descriptions`."""
        hypotheses = [f"This example is {description}." for description in descriptions]
        logits = self._run_network(lambda output, _: output.logits, premises, hypotheses)
        other_logits: Vectors = np.logaddexp.reduce(np.delete(logits, self._entailment, axis=1), axis=1)
        return logits[:, self._entailment] - other_logits


class PairClassifier(_Encoder):
    def __init__(self, source: str, batch_tokens: int, max_tokens: int) -> None:
        super().__init__(AutoModelForSequenceClassification, source, batch_tokens, max_tokens)

    def predict_probabilities(self, pairs: Sequence[Texts]) -> Vectors:
        """Return the class probabilities of `pairs`, shape (pairs, classes)."""
        return self._run_network(lambda output, _: output.logits.softmax(-1), *zip(*pairs, strict=True))


class Embedder(_Encoder):
    def __init__(self, source: str, batch_tokens: int) -> None:
        super().__init__(AutoModel, source, batch_tokens)
        self._cache: dict[str, Vectors] = {}

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Return cached mean-pooled unit vectors for `texts`, shape (texts, width)."""
        if misses := [text for text in dict.fromkeys(texts) if text not in self._cache]:
            self._cache.update(zip(misses, self._run_network(self._pool_embeddings, misses), strict=True))
        return np.stack([self._cache[text] for text in texts])

    @staticmethod
    def _pool_embeddings(output: Any, batch: Any) -> torch.Tensor:
        return torch.nn.functional.normalize((output.last_hidden_state * batch["attention_mask"][..., None]).sum(1))

    def has_token(self, word: str) -> bool:
        """Return whether `word` is a single token, which indicates that it was common in pretraining."""
        pieces = self.tokenizer.tokenize(word)
        return len(pieces) == 1 and pieces != [self.tokenizer.unk_token]
