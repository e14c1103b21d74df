"""Adds what the shortcuts predict to the logits during training, so that the model gains nothing by learning it."""

from spurless.repair.bias_model import estimate_log_ratios
from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult

# A network learns more from one side of a pair than a linear model can, so the correction has to be larger.
_PAIR_SCALE = 1.5


def build_spec(context: RepairContext) -> RepairResult:
    """Return log P(label | shortcuts) - log P(label) as the logit offsets of `context.train`."""
    if not context.shortcuts:
        return RepairResult()
    scale = _PAIR_SCALE if context.schema.has_text_pairs else 1
    rows = zip(context.train, (scale * estimate_log_ratios(context)).round(3).tolist(), strict=True)
    labels = context.schema.labels
    return RepairResult(logit_offsets={row.id: dict(zip(labels, ratios, strict=True)) for row, ratios in rows})
