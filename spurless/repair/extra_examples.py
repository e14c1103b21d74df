"""The user's own rows, as a part of a repair."""

from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult


def build_spec(context: RepairContext) -> RepairResult:
    """Add `context.extra_examples` unchanged."""
    return RepairResult(list(context.extra_examples))
