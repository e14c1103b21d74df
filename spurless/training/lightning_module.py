"""A task's model as a LightningModule. A Lightning epoch is one chunk of steps, not a pass over the rows."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, cast

import pytorch_lightning as lightning
import torch
from torch.utils.data import DataLoader
from transformers import get_linear_schedule_with_warmup

from spurless.examples import Example
from spurless.execution.console import create_progress_bar
from spurless.models.cpu_optimizations.dropout import FastDropoutMode, needs_fast_dropout_mode
from spurless.models.interface import LOGIT_OFFSETS, SAMPLE_WEIGHTS, Batch, EncodedInput, TaskModel, TrainableModel
from spurless.seeding import create_rng
from spurless.training import ddp
from spurless.training.contrastive import compute_contrastive_loss
from spurless.training.plan import TrainingPlan
from spurless.training.record import ValidationRecord

_logger = logging.getLogger(__name__)
_WARMUP_FRACTION = 0.1
# The mean gold-label probability tracks accuracy but is smooth on a small validation set,
# and unlike the loss it does not favour an undertrained checkpoint.
MONITORED_METRIC = "right_probability"

StepIndices = list[list[int]]  # The row indices of one step, in groups that must stay on one device.


@dataclass(frozen=True)
class TrainingSchedule:
    encoded: list[EncodedInput]
    step_chunks: list[list[StepIndices]]
    min_checkpoint_step: int  # The end of the first pass over the rows.
    validation_rows: Sequence[Example]
    monitored_test_rows: Sequence[Example]
    seed: int

    @property
    def step_count(self) -> int:
        return sum(map(len, self.step_chunks))


class FineTuningModule(lightning.LightningModule):
    def __init__(self, model: TrainableModel, plan: TrainingPlan, schedule: TrainingSchedule) -> None:
        super().__init__()
        self.network, self.task_model, self.plan, self.schedule = model.network, model, plan, schedule
        self.validation_records: list[ValidationRecord] = []
        self.best_weights: dict[str, torch.Tensor] = {}
        self.progress = create_progress_bar("training", schedule.step_count, is_enabled=not ddp.is_nonzero_rank())

    @property
    def best_validation(self) -> ValidationRecord:
        """The best record from `min_checkpoint_step` on; before that step, the latest."""
        min_step = self.schedule.min_checkpoint_step
        return max(self.validation_records, key=lambda record: (min(record.step, min_step), record.right_probability))

    def train_dataloader(self) -> DataLoader[Any]:
        # Lightning requests a loader even when it resumes after the last chunk.
        chunk: Any = self.schedule.step_chunks[min(self.current_epoch, len(self.schedule.step_chunks) - 1)]
        return DataLoader(chunk, batch_size=None, collate_fn=self._collate_step, generator=torch.Generator())

    def val_dataloader(self) -> DataLoader[Any]:
        rows: Any = self.schedule.validation_rows  # As one item, since `evaluate_rows` does the batching.
        return DataLoader(rows, batch_size=len(rows), collate_fn=list, generator=torch.Generator())

    def _collate_step(self, step: Any) -> tuple[Batch, float]:
        indices, weight = ddp.shard_batch(step, self.global_rank, self.trainer.world_size)
        encoded, rows = [self.schedule.encoded[i] for i in indices], [self.plan.rows[i] for i in indices]
        batch, spec, device = self.task_model.collate_batch(encoded, rows), self.plan.spec, self.device
        if spec.adjusts_loss:
            labels = cast(TaskModel, self.task_model).labels
            offsets = [[spec.logit_offsets.get(row.id, {}).get(label, 0.0) for label in labels] for row in rows]
            batch[LOGIT_OFFSETS] = torch.tensor(offsets, device=device)
            batch[SAMPLE_WEIGHTS] = torch.tensor([spec.get_weight(row) for row in rows], device=device)
        return batch, weight

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # `collate_batch` has moved it to the network's device.

    def on_train_epoch_start(self) -> None:
        """Seed dropout by chunk and rank, so that a resumed run equals an uninterrupted one."""
        torch.manual_seed(create_rng(self.schedule.seed, self.current_epoch, self.global_rank).getrandbits(63))

    def training_step(self, weighted_batch: tuple[Batch, float], _index: int) -> torch.Tensor:
        self.progress.update()
        batch, weight = weighted_batch
        with FastDropoutMode() if self._needs_fast_dropout else nullcontext():
            return weight * self._compute_loss(batch)

    @cached_property
    def _needs_fast_dropout(self) -> bool:
        return needs_fast_dropout_mode(self.network)

    def _compute_loss(self, batch: Batch) -> torch.Tensor:
        if not (weight := self.plan.contrastive_weight):
            return self.task_model.compute_loss(batch)
        loss, vectors, labels = cast(TaskModel, self.task_model).compute_loss_and_representations(batch)
        return (1 - weight) * loss + weight * compute_contrastive_loss(vectors, labels)

    def validation_step(self, rows: Sequence[Example], _index: int) -> None:
        results, test_rows = self.task_model.evaluate_rows(rows), self.schedule.monitored_test_rows
        accuracy, probability = fmean(row.correct for row in results), fmean(row.probability for row in results)
        test_accuracy = fmean(row.correct for row in self.task_model.evaluate_rows(test_rows)) if test_rows else None
        record = ValidationRecord(self.global_step, accuracy, probability, test_accuracy)
        self.validation_records.append(record)
        # Before `min_checkpoint_step` the metric increases monotonically, which prevents early stopping.
        is_eligible = record.step >= self.schedule.min_checkpoint_step
        self.log(MONITORED_METRIC, probability if is_eligible else -1 / record.step, batch_size=len(rows))
        self.progress.set_postfix(validation_accuracy=f"{accuracy:.3f}", refresh=False)
        if record is self.best_validation:
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"checks": list(map(asdict, self.validation_records)), "best_weights": self.best_weights}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.validation_records = [ValidationRecord(**fields) for fields in checkpoint["checks"]]
        self.best_weights = checkpoint["best_weights"]
        self.progress.total -= checkpoint["global_step"]
        if not ddp.is_nonzero_rank():
            _logger.info("training: resuming from step %d of %d", checkpoint["global_step"], self.schedule.step_count)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(self.task_model.get_parameter_groups(self.plan.learning_rate), fused=True)
        step_count = self.schedule.step_count
        scheduler = get_linear_schedule_with_warmup(optimizer, int(_WARMUP_FRACTION * step_count), step_count)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def configure_gradient_clipping(self, optimizer: Any, *_: Any, **__: Any) -> None:
        # Lightning refuses to clip for a fused optimizer under mixed precision, though bf16 scales no gradients.
        torch.nn.utils.clip_grad_norm_(self.parameters(), max_norm=1.0)
