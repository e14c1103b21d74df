"""GroupDRO (Sagawa et al., 2020), given the true groups, on the layers and with the steps of spurless's repair."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from spurless.config.settings import Settings
from spurless.examples import Example
from spurless.models.frozen_layers import ActivationCache
from spurless.models.interface import Batch, EncodedInput
from spurless.pipeline.retrain import prepare_repair
from spurless.pipeline.store import ArtifactStore
from spurless.pipeline.train import fit_and_save
from spurless.tasks.classification.model import TransformerClassifier
from spurless.training.spec import TrainingSpec

_STEP_SIZE = 0.01  # The paper's value.


class _GroupDroClassifier(TransformerClassifier):
    """Each group's loss is estimated by importance weights, in place of the paper's group-balanced batches."""

    def __init__(self, model: TransformerClassifier, groups: Mapping[str, str]) -> None:
        super().__init__(model.network, model.tokenizer, model.runtime)
        sizes = Counter(groups.values())
        self._indices = {row_id: list(sizes).index(group) for row_id, group in groups.items()}
        self._frequencies = torch.tensor([size / len(groups) for size in sizes.values()])
        self._log_weights = torch.zeros(len(sizes))

    def collate_batch(self, encoded: Sequence[EncodedInput], rows: Sequence[Example]) -> Batch:
        return super().collate_batch(encoded, rows) | {"groups": torch.tensor([self._indices[row.id] for row in rows])}

    def compute_loss(self, batch: Batch) -> Tensor:
        groups = batch.pop("groups")
        losses = torch.nn.functional.cross_entropy(self._compute_logits(batch), batch["labels"], reduction="none").cpu()
        group_losses = (
            torch.zeros_like(self._frequencies).index_add(0, groups, losses) / len(groups) / self._frequencies
        )
        self._log_weights += _STEP_SIZE * group_losses.detach()
        return self._log_weights.softmax(0) @ group_losses


def train_group_dro(
    settings: Settings,
    store: ArtifactStore,
    train: list[Example],
    groups: Mapping[str, str],
    baseline: Path,
    output: Path,
) -> None:
    """Continue the model `baseline` on `train`, whose `groups` are by id, and save it to `output` in `store`."""
    loss_only = TrainingSpec(sample_weights={train[0].id: 1.0})
    model, plan = prepare_repair(settings, train, loss_only, baseline)
    assert isinstance(model, TransformerClassifier)
    cache, plan = ActivationCache(plan.frozen_layers, torch.bfloat16), replace(plan, spec=TrainingSpec())
    fit_and_save(settings, store, _GroupDroClassifier(model, groups), plan, output, cache)
