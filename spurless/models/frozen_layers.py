"""Freezes the lower layers of an encoder, and caches their output so that each row passes through them once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from spurless.models.cpu_optimizations.first_token import SUBMODULE_PATHS
from spurless.models.padding import resize_token_axis

_MAX_CACHE_BYTES = 1 << 30


def count_freezable_layers(config: dict[str, Any]) -> int:
    """Return the layer count in `config`, a config.json, or 0 if its upper layers cannot run on their own."""
    # A DeBERTa with a convolution applies it after whichever layer runs first.
    is_supported = config.get("model_type") in SUBMODULE_PATHS and not config.get("conv_kernel_size")
    return int(config.get("num_hidden_layers") or config.get("n_layers", 0)) if is_supported else 0


def _get_layer_path(network: Any) -> str:
    return f"{network.base_model_prefix}.{SUBMODULE_PATHS[network.config.model_type][0]}"


def freeze_lower_layers(network: Any, layer_count: int) -> None:
    """Freeze the embeddings of `network` and its first `layer_count` layers."""
    network.base_model.requires_grad_(False)
    network.get_submodule(_get_layer_path(network))[layer_count:].requires_grad_(True)
    if pooler := getattr(network.base_model, "pooler", None):
        pooler.requires_grad_(True)


class ActivationCache:
    """The output of the first `layer_count` layers by input row, for networks that have the same weights in them.

    The oldest rows are evicted beyond `max_bytes`. A narrower `dtype` makes more of them fit.
    """

    def __init__(self, layer_count: int, dtype: torch.dtype | None = None, max_bytes: int = _MAX_CACHE_BYTES) -> None:
        self.layer_count, self._dtype, self._free_bytes = layer_count, dtype, max_bytes
        self._states: dict[bytes, Tensor] = {}

    @contextmanager
    def attach_network(self, network: Any) -> Iterator[None]:
        """Make `network` run its lower layers only on those rows of a right-padded batch that are not cached."""
        if not self.layer_count:
            yield
            return
        path = _get_layer_path(network)
        layers, batch_states = network.get_submodule(path), list[Tensor]()

        def run_lower_layers(_network: nn.Module, _args: Any, inputs: dict[str, Any]) -> None:
            network.set_submodule(path, layers[: self.layer_count])
            batch_states[:] = self._get_states(network.base_model, inputs)
            network.set_submodule(path, layers[self.layer_count :])

        def replace_input(_layer: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            padded = nn.utils.rnn.pad_sequence(batch_states, batch_first=True)
            return resize_token_axis(padded, args[0].shape[1]).to(args[0]), *args[1:]

        with (
            network.register_forward_pre_hook(run_lower_layers, with_kwargs=True),
            network.register_forward_hook(lambda *_: network.set_submodule(path, layers), always_call=True),
            layers[self.layer_count].register_forward_pre_hook(replace_input),
        ):
            yield

    @torch.no_grad()
    def _get_states(self, encoder: nn.Module, inputs: dict[str, Any]) -> list[Tensor]:
        """Return the output of `encoder` for each row of `inputs`, without its padding."""
        lengths = inputs["attention_mask"].sum(1).tolist()
        ids = torch.stack([inputs[name] for name in ("input_ids", "token_type_ids") if name in inputs], dim=2)
        keys = [row[:length].tobytes() for row, length in zip(ids.int().cpu().numpy(), lengths, strict=True)]
        if missing := list({key: index for index, key in enumerate(keys) if key not in self._states}.values()):
            subset = {name: value[missing] for name, value in inputs.items() if isinstance(value, Tensor)}
            for index, row in zip(missing, encoder(**subset).last_hidden_state.to("cpu", self._dtype), strict=True):
                self._states[keys[index]] = row[: lengths[index]].clone()
                self._free_bytes -= self._states[keys[index]].nbytes
        states = [self._states[key] for key in keys]
        while self._free_bytes < 0:
            self._free_bytes += self._states.pop(next(iter(self._states))).nbytes
        return states
