"""The default repair: logit adjustment, after counterfactual edits of the shortcuts that few rows contradict."""

from dataclasses import replace

from spurless.examples import Example
from spurless.features.association import Association
from spurless.repair import counterfactual, logit_adjustment
from spurless.repair.combination import merge_results, update_context
from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult

# Of the contradicting rows that independence would give. For two balanced labels it means 87.5% agreement.
_MIN_CONTRADICTING_FRACTION = 0.25


def build_spec(context: RepairContext) -> RepairResult:
    """Repair `context.shortcuts`. A changed loss learns only from the rows on which a shortcut misleads."""
    uncontradicted = [item for item in context.shortcuts if _is_rarely_contradicted(item, context.train)]
    extra_ids = {row.id for row in context.extra_examples}
    editable = [row for row in context.train if row.id not in extra_ids]
    edits = counterfactual.build_spec(replace(context, train=editable, shortcuts=uncontradicted))
    return merge_results(edits, logit_adjustment.build_spec(update_context(context, edits)))


def _is_rarely_contradicted(shortcut: Association, train: list[Example]) -> bool:
    rows = [(shortcut.feature.detect(row), row.label not in shortcut.labels) for row in train]
    expected_count = sum(has_feature for has_feature, _ in rows) * sum(is_other for _, is_other in rows) / len(rows)
    return sum(map(all, rows)) < _MIN_CONTRADICTING_FRACTION * expected_count
