"""Attention for many sequences with a shared prefix, whose keys and values are stored once and read once per step.

This follows Hydragen (Juravsky et al., 2024). It is registered with transformers, so it needs no per-model code.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import causal_mask_function

ATTENTION_NAME = "shared_prefix"
type MaskFunction = Callable[..., Any]  # Maps batch, head, query and key indices to whether the query attends.


class PrefixCache(NamedTuple):
    length: int
    keys_and_values: dict[nn.Module, tuple[Tensor, Tensor]]  # By layer: (heads, tokens, head size).


def compute_prefix_cache(network: Any, tokens: tuple[int, ...]) -> PrefixCache:
    """Run `network` on `tokens` and return their keys and values."""
    cache = KVCache(1, len(tokens), PrefixCache(0, {}))
    if tokens:
        cache.forward(network, [list(tokens)], 0, [0])
    return PrefixCache(len(tokens), {layer: (keys[0], values[0]) for layer, (keys, values) in cache._layers.items()})


class KVCache:
    """The keys and values of the shared prefix, and one slot for those of each sequence."""

    def __init__(self, slot_count: int, slot_length: int, prefix: PrefixCache) -> None:
        self._slot_count, self._slot_length = slot_count, slot_length
        self.prefix_length, self._prefix = prefix
        self._layers: dict[nn.Module, tuple[Tensor, Tensor]] = {}  # (slots, heads, tokens, head size)
        self._active_slots, self._key_length = slice(0, 0), 0
        self._offsets = torch.zeros(0, 0, dtype=torch.long)
        self._masks: dict[MaskFunction, Tensor] = {}

    def forward(
        self, network: Any, tokens: list[list[int]], first_slot: int, starts: list[int], logits_to_keep: int = 1
    ) -> Tensor:
        """Write equally long `tokens` at the offsets `starts` of the slots from `first_slot`, and return logits."""
        self._active_slots = slice(first_slot, first_slot + len(tokens))
        self._offsets = (torch.tensor(starts)[:, None] + torch.arange(len(tokens[0]))).to(network.device)
        self._key_length = max(starts) + len(tokens[0])
        if 2 * self._key_length > self._slot_length:  # matmul copies a slice of a slot, but not a whole one.
            self._key_length = self._slot_length
        self._masks.clear()
        input_ids, position_ids = torch.tensor(tokens, device=network.device), self._offsets + self.prefix_length
        output = network(input_ids, position_ids=position_ids, use_cache=False, logits_to_keep=logits_to_keep, kv=self)
        logits: Tensor = output.logits[:, -logits_to_keep:]
        return logits

    def move_slot(self, source: int, destination: int, length: int) -> None:
        """Copy the first `length` keys and values of slot `source` to slot `destination`."""
        for keys_and_values in self._layers.values():
            for tensor in keys_and_values:
                tensor[destination, :, :length] = tensor[source, :, :length]

    def compute_attention(
        self, layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: MaskFunction, options: dict[str, Any]
    ) -> Tensor:
        """Compute the attention of `layer`. In `options`, `softcap` bounds the scores and `s_aux` adds sink scores."""
        rows, _, tokens, head_size = query.shape
        keys, values = self._store_keys_and_values(layer, key, value)
        heads = keys.shape[1]  # Several query heads may share one key head.
        prefix_keys, prefix_values = self._prefix.get(layer, (keys[0, :, :0], values[0, :, :0]))
        query = (query * (options.get("scaling") or head_size**-0.5)).reshape(rows, heads, -1, head_size)
        prefix_scores = query.transpose(0, 1).reshape(heads, -1, head_size) @ prefix_keys.mT
        scores = torch.cat([prefix_scores.unflatten(1, (rows, -1)).transpose(0, 1), query @ keys.mT], dim=-1)
        if (softcap := options.get("softcap")) is not None:
            scores = (scores / softcap).tanh() * softcap
        scores.unflatten(2, (-1, tokens)).masked_fill_(self._get_masked_keys(mask), -torch.inf)
        if (sinks := options.get("s_aux")) is not None:
            sink_scores = sinks.view(1, heads, -1, 1).repeat_interleave(tokens, dim=2).expand(rows, -1, -1, -1)
            scores = torch.cat([scores, sink_scores.to(scores.dtype)], dim=-1)
        key_counts = [self.prefix_length, self._key_length]
        prefix_weights, slot_weights = scores.softmax(-1)[..., : sum(key_counts)].split(key_counts, dim=-1)
        prefix_output = prefix_weights.transpose(0, 1).flatten(1, 2) @ prefix_values
        output: Tensor = prefix_output.unflatten(1, (rows, -1)).transpose(0, 1) + slot_weights @ values
        return output.reshape(rows, -1, tokens, values.shape[-1]).transpose(1, 2).contiguous()

    def _get_masked_keys(self, mask: MaskFunction) -> Tensor:
        """Evaluate `mask` at each row's absolute positions. The result broadcasts to (rows, 1, 1, tokens, keys)."""
        if mask not in self._masks:
            query_positions = (self._offsets + self.prefix_length)[:, None, None, :, None]
            key_positions = torch.arange(self.prefix_length + self._key_length, device=self._offsets.device)
            first_index = key_positions[:1]  # No row is left-padded, so all rows and heads share one pattern.
            self._masks[mask] = ~mask(first_index, first_index, query_positions, key_positions)
        return self._masks[mask]

    def _store_keys_and_values(self, layer: nn.Module, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer not in self._layers:
            shape = (self._slot_count, key.shape[1], self._slot_length)
            self._layers[layer] = key.new_zeros(*shape, key.shape[3]), value.new_zeros(*shape, value.shape[3])
        keys, values = (tensor[self._active_slots] for tensor in self._layers[layer])
        rows = torch.arange(len(key), device=key.device)[:, None]
        keys[rows, :, self._offsets], values[rows, :, self._offsets] = key.transpose(1, 2), value.transpose(1, 2)
        return keys[:, :, : self._key_length], values[:, :, : self._key_length]


def _compute_attention(
    layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, *, kv: KVCache, **kwargs: Any
) -> tuple[Tensor, None]:
    return kv.compute_attention(layer, query, key, value, mask or causal_mask_function, kwargs), None


def _get_mask_function(*, mask_function: MaskFunction, **_: Any) -> MaskFunction:
    """Pass the model's mask (causal, sliding or chunked) to its layers unevaluated, since row offsets differ."""
    return mask_function


AttentionInterface.register(ATTENTION_NAME, _compute_attention)
AttentionMaskInterface.register(ATTENTION_NAME, _get_mask_function)
