"""The attention kernel and the allocator options for training."""

import ctypes
import platform

from torch import nn
from transformers import PreTrainedModel

from spurless.config.schema import Precision
from spurless.models import cpu_optimizations, hardware

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MAX_EAGER_ATTENTION_TOKENS = 256


def prepare_for_training(network: nn.Module, precision: Precision, max_length: int) -> None:
    """Speed up the training of `network` in `precision`, on rows of at most `max_length` tokens."""
    if not cpu_optimizations.is_enabled():
        return
    # The CPU's fused attention is slow at bf16 gradients. Eager attention needs too much memory for long rows.
    is_slow = precision == "bf16" and hardware.get_device().type == "cpu" and max_length <= _MAX_EAGER_ATTENTION_TOKENS
    pretrained = next((part for part in network.modules() if isinstance(part, PreTrainedModel)), None)
    if is_slow and pretrained:
        pretrained.set_attn_implementation("eager")
    # glibc returns each step's buffers to the kernel, and the resulting page faults can take a third of the time.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 1 << 30)
