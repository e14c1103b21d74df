"""Optimizations that make torch faster on a CPU. `SPURLESS_CPU_OPTIMIZATIONS=0` disables all of them."""

import os


def is_enabled() -> bool:
    """Return False if `SPURLESS_CPU_OPTIMIZATIONS` is 0. Each optimization then leaves torch's own code in use."""
    return os.environ.get("SPURLESS_CPU_OPTIMIZATIONS") != "0"
