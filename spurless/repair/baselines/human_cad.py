"""Human-CAD (Kaushik et al., 2020): minimal human edits that flip a row's label."""

from spurless.repair.context import RepairContext
from spurless.repair.results import Attempt, RepairResult


def build_spec(context: RepairContext) -> RepairResult:
    """Return every human revision of `context.sources`."""
    attempts = [Attempt(item.row, row.label, row.texts, "kept") for item in context.sources for row in item.revisions]
    return context.build_result(attempts, "revised by a person")
