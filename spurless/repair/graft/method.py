"""The graft method, for single texts and for pairs."""

from spurless.repair.context import RepairContext
from spurless.repair.graft import pairs, single_texts
from spurless.repair.results import RepairResult


def build_spec(context: RepairContext) -> RepairResult:
    """Graft `context.sources`. Label-preserving grafts are included, so that style does not predict a label flip."""
    generate_attempts = pairs.generate_attempts if context.schema.has_text_pairs else single_texts.generate_attempts
    return context.build_result(list(generate_attempts(context)), "grafted")
