"""Contrastive training on counterfactuals and their source rows, after PairCFR (Qiu et al., 2024)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from spurless.examples import Example

_TEMPERATURE = 0.3


def group_with_counterfactuals(rows: Sequence[Example]) -> list[list[int]]:
    """Return the groups of indices into `rows` that must share a batch: a row and its label-flipped copies."""
    labels, groups = {row.id: row.label for row in rows}, dict[object, list[int]]()
    for index, row in enumerate(rows):
        is_flipped = labels.get(row.source_id or "", row.label) != row.label
        groups.setdefault(row.source_id if is_flipped else row.id, []).append(index)
    return list(groups.values())


def compute_contrastive_loss(vectors: Tensor, labels: Tensor) -> Tensor:
    """Return the supervised contrastive loss of `vectors` by `labels`. A counterfactual is a hard negative."""
    with torch.autocast(vectors.device.type, enabled=False):
        normalized = torch.nn.functional.normalize(vectors.float())
        diagonal = torch.eye(len(normalized), dtype=torch.bool, device=normalized.device)
        similarity = (normalized @ normalized.T / _TEMPERATURE).masked_fill(diagonal, torch.finfo(normalized.dtype).min)
    is_positive = (labels[:, None] == labels) & ~diagonal  # (rows, rows)
    row_losses = -torch.where(is_positive, similarity.log_softmax(1), 0).sum(1) / is_positive.sum(1).clamp(min=1)
    return row_losses.sum() / is_positive.any(1).sum().clamp(min=1)
