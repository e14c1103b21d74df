"""The active `device` setting. `spurless.models.hardware.get_device` resolves it when a model is loaded."""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Literal, get_args

from spurless.errors import SpurlessError

Device = Literal["auto", "cpu", "cuda", "mps"]

_REQUESTED_DEVICE: ContextVar[Device] = ContextVar("requested_device", default="auto")


def get_requested_device() -> Device:
    """Return the value of the innermost `use_device` block, or "auto" outside any."""
    return _REQUESTED_DEVICE.get()


def use_device(device: Device) -> AbstractContextManager[object]:
    """Load and train models on `device` in the current thread, until the `with` block ends."""
    if device not in get_args(Device):
        raise SpurlessError(f"The device {device!r} is not one of {list(get_args(Device))}.")
    return _REQUESTED_DEVICE.set(device)
