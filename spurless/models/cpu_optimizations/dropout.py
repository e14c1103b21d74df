"""Dropout that takes eight mask values from each random number. On a CPU, torch's takes up to a third of a step."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from spurless.models import cpu_optimizations

_LEVEL_COUNT = 256


def _apply_dropout(input: Tensor, p: float, training: bool = True, inplace: bool = False) -> Tensor:
    if not (training and (threshold := min(int(p * _LEVEL_COUNT), _LEVEL_COUNT - 1))):
        return input
    random_bits = input.new_empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
    mask = random_bits.view(torch.uint8)[: input.numel()].view(input.shape) >= threshold
    return input * mask.to(input.dtype).mul_(_LEVEL_COUNT / (_LEVEL_COUNT - threshold))


class FastDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        is_fast = cpu_optimizations.is_enabled()
        return _apply_dropout(input, self.p, self.training) if is_fast else super().forward(input)


class FastDropoutMode(TorchFunctionMode):
    """A context in which any network uses the fast dropout, in its attention too."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        options = kwargs or {}
        if func is nn.functional.dropout:
            return _apply_dropout(*args, **options)
        has_attention_dropout = func is nn.functional.scaled_dot_product_attention and options.get("dropout_p")
        if has_attention_dropout and not (options.get("is_causal") or options.get("enable_gqa")):
            return _compute_attention(*args, **options)
        return func(*args, **options)


def needs_fast_dropout_mode(network: nn.Module) -> bool:
    """Return whether `network` is on a CPU and has torch's dropout layers, and the optimizations are enabled."""
    has_torch_dropout = any(type(layer) is nn.Dropout for layer in network.modules())
    return has_torch_dropout and next(network.parameters()).is_cpu and cpu_optimizations.is_enabled()


def _compute_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, *, dropout_p: float, **options: Any
) -> Tensor:
    scores = (query * (options.get("scale") or query.shape[-1] ** -0.5)) @ key.mT
    if attn_mask is not None:
        is_boolean = attn_mask.dtype == torch.bool
        scores += torch.where(attn_mask, 0, torch.finfo(scores.dtype).min) if is_boolean else attn_mask
    return _apply_dropout(scores.softmax(-1), dropout_p) @ value
