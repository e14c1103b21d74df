"""Perplexity under a causal language model, in fp32 so that results do not depend on batching or hardware."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM

from spurless.errors import SpurlessError
from spurless.execution.console import create_progress_bar
from spurless.models import hardware
from spurless.models.batching import batch_by_token_count
from spurless.models.hub import load_pretrained

_MAX_WINDOW_SIZE = 1024  # Logits take tokens x vocabulary x 4 bytes, so a model's full context could exhaust memory.


class Surprisal(NamedTuple):
    nats: float
    token_count: int


class _Window(NamedTuple):
    text_index: int
    ids: list[int]
    context_length: int  # The number of leading ids that are not scored.


def compute_perplexity(surprisals: Sequence[Surprisal]) -> float | None:
    """Return the token-weighted perplexity of `surprisals`, or None if no token was scored."""
    token_count = sum(surprisal.token_count for surprisal in surprisals)
    return math.exp(sum(surprisal.nats for surprisal in surprisals) / token_count) if token_count else None


class PerplexityScorer:
    def __init__(self, source: str, batch_tokens: int = 512) -> None:
        network, self._tokenizer = load_pretrained(AutoModelForCausalLM, source, strict=True, dtype=torch.float32)
        self._network = network.to(hardware.get_device()).eval()
        if not self._is_causal():
            raise SpurlessError(f"{source!r} is not a causal language model: its logits depend on later tokens.")
        self._batch_tokens = min(batch_tokens, _MAX_WINDOW_SIZE)
        self._window_size = min(_MAX_WINDOW_SIZE, getattr(network.config, "max_position_embeddings", _MAX_WINDOW_SIZE))
        # Without a BOS token the first token is only context. Substituting the EOS token would inflate the result.
        self._bos = [] if self._tokenizer.bos_token_id is None else [self._tokenizer.bos_token_id]
        self._stride = self._window_size // 2
        self.signature = f"bos:{'yes' if self._bos else 'no'}|window:{self._window_size}|stride:{self._stride}"

    @torch.inference_mode()
    def _is_causal(self) -> bool:
        """Test the attention direction, since `AutoModelForCausalLM` also loads BERT."""
        first, second = self._network(torch.tensor([[10, 11], [10, 12]], device=self._network.device)).logits[:, 0]
        return torch.allclose(first, second, atol=1e-3)

    @torch.inference_mode()
    def compute_surprisals(self, texts: Sequence[str]) -> list[Surprisal]:
        """Return the negative log-likelihood and the number of scored tokens for each of `texts`."""
        encoded = self._tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        windows = [w for index, ids in enumerate(encoded) for w in self._split_windows(index, self._bos + ids)]
        nats, token_counts = [0.0] * len(texts), [0] * len(texts)
        with create_progress_bar("perplexity", len(windows)) as progress:
            for indices in batch_by_token_count([len(window.ids) for window in windows], self._batch_tokens):
                batch = [windows[index] for index in indices]
                # A causal model never attends to right padding, so it needs neither a mask nor a pad token.
                padded = [window.ids + [0] * (len(batch[-1].ids) - len(window.ids)) for window in batch]
                ids = torch.tensor(padded, device=self._network.device)
                logits = self._network(ids[:, :-1], use_cache=False).logits
                losses = logits.logsumexp(-1) - logits.gather(-1, ids[:, 1:, None])[..., 0]
                for window, token_losses in zip(batch, losses.tolist(), strict=True):
                    nats[window.text_index] += sum(token_losses[window.context_length - 1 : len(window.ids) - 1])
                    token_counts[window.text_index] += len(window.ids) - window.context_length
                progress.update(len(batch))
        return list(map(Surprisal, nats, token_counts, strict=True))

    def _split_windows(self, text_index: int, ids: list[int]) -> Iterator[_Window]:
        """Yield windows that score each token once; all but the first start with half a window of context."""
        next_index = 1
        while next_index < len(ids):
            start = 0 if next_index == 1 else next_index - self._stride
            yield _Window(text_index, ids[start : start + self._window_size], next_index - start)
            next_index = start + self._window_size
