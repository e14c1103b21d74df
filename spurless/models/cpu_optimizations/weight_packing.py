"""Linear layers with weights prepacked in oneDNN's layout, for inference on a CPU."""

import torch
from torch import Tensor, nn

from spurless.models import cpu_optimizations, hardware

_BATCH_SIZE_HINT = 64


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear, keep_unpacked: bool) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _BATCH_SIZE_HINT), layer.bias
        self.weight = layer.weight if keep_unpacked else layer.weight.new_empty(0)  # T5 reads its dtype.

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.requires_grad:
            return nn.functional.linear(inputs, self.weight, self.bias)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")
        return outputs


def pack_weights(network: nn.Module, *, keep_unpacked: bool = False) -> None:
    """Prepack the linear layers of the frozen `network`. Input gradients need `keep_unpacked`.

    `nn.Linear` reorders its weights on every call, which takes a tenth to a half of its time.
    """
    parameter = next(network.parameters())
    is_native = parameter.dtype in (torch.float32, hardware.get_compute_dtype("auto"))
    if cpu_optimizations.is_enabled() and parameter.is_cpu and is_native and _can_pack_weights(parameter.dtype):
        for name, layer in list(network.named_modules()):
            if type(layer) is nn.Linear:
                network.set_submodule(name, _PackedLinear(layer, keep_unpacked))


@torch.no_grad()
def _can_pack_weights(dtype: torch.dtype) -> bool:
    """Test oneDNN's operators against `nn.Linear`. They are private, so a torch release may drop or change them."""
    layer = nn.Linear(3, 2, device="meta")  # Initializing real weights would advance the random number generator.
    layer.weight = nn.Parameter(torch.arange(6, dtype=dtype).view(2, 3))
    layer.bias = nn.Parameter(torch.ones(2, dtype=dtype))
    inputs = torch.eye(3, dtype=dtype)
    try:
        return torch.equal(_PackedLinear(layer, keep_unpacked=False)(inputs), layer(inputs))
    except AttributeError, RuntimeError, TypeError:
        return False
