"""Sample weights under which the label is independent of the shortcuts."""

import numpy as np

from spurless.repair.bias_model import estimate_log_ratios
from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult

_MAX_WEIGHT = 10.0


def build_spec(context: RepairContext) -> RepairResult:
    """Weight `context.train` by P(label) / P(label | shortcuts), clipped. Each class keeps its total weight."""
    if not context.shortcuts:
        return RepairResult()
    labels = np.searchsorted(context.schema.labels, [row.label for row in context.train])
    weights = np.exp(-estimate_log_ratios(context)[np.arange(len(labels)), labels]).clip(1 / _MAX_WEIGHT, _MAX_WEIGHT)
    weights *= (np.bincount(labels) / np.bincount(labels, weights))[labels]
    ids = [row.id for row in context.train]
    return RepairResult(sample_weights=dict(zip(ids, weights.round(4).tolist(), strict=True)))
