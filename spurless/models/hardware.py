"""The torch device and dtype for this machine."""

import platform

import torch

from spurless.config.device import get_requested_device
from spurless.config.schema import Precision
from spurless.errors import SpurlessError

_GPU_BYTES_PER_BATCH = 5e9


def get_device() -> torch.device:
    """Resolve the `device` setting. `auto` is the first available of CUDA, MPS and the CPU."""
    if (requested := get_requested_device()) == "cpu":
        return torch.device("cpu")
    available = [name for name, backend in (("cuda", torch.cuda), ("mps", torch.mps)) if backend.is_available()]
    available.append("cpu")
    if requested not in ("auto", *available):
        raise SpurlessError(
            f"device: {requested!r} is not available to torch {torch.__version__} on {platform.node()}. "
            f"Choose one of {['auto', *available]}."
        )
    return torch.device(available[0] if requested == "auto" else requested)


def resolve_precision(precision: Precision) -> Precision:
    """Resolve a `precision` of `auto` for this machine. Send workers the result, since their hardware can differ."""
    if precision != "auto":
        return precision
    return "bf16" if _has_native_bf16() else "fp32"


def get_compute_dtype(precision: Precision) -> torch.dtype:
    """Return the dtype that `precision` resolves to on this machine."""
    return torch.bfloat16 if resolve_precision(precision) == "bf16" else torch.float32


def scale_batch_tokens(batch_tokens: int) -> int:
    """Return `batch_tokens` for each 5 GB of a GPU's memory, since a batch sized for a CPU underutilizes a GPU."""
    if (device := get_device()).type != "cuda":
        return batch_tokens
    return batch_tokens * max(1, int(torch.cuda.get_device_properties(device).total_memory // _GPU_BYTES_PER_BATCH))


def _has_native_bf16() -> bool:
    """Return whether the device computes bf16 in hardware. Emulated bf16 is slower than fp32."""
    if get_device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    has_avx512_bf16 = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # Private, so a release may drop it.
    return get_device().type == "cpu" and has_avx512_bf16 is not None and bool(has_avx512_bf16())
