"""Fine-tuning with Lightning, for a fixed number of steps, keeping the best checkpoint."""

import logging
import math
import random
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import batched, pairwise
from statistics import fmean

import pytorch_lightning as lightning
import torch
from pytorch_lightning.callbacks import EarlyStopping
from pytorch_lightning.utilities.exceptions import SIGTERMException
from transformers import PreTrainedModel

from spurless.config.schema import TrainSettings
from spurless.errors import EXIT_TRANSIENT_ERROR
from spurless.examples import Example, subsample_rows
from spurless.models import hardware
from spurless.models.batching import count_training_steps, sample_training_batches
from spurless.models.cpu_optimizations.training_setup import prepare_for_training
from spurless.models.frozen_layers import ActivationCache, freeze_lower_layers
from spurless.models.interface import EncodedInput, TrainableModel
from spurless.training import ddp
from spurless.training.checkpoints import AtomicCheckpointIO, PeriodicCheckpoint
from spurless.training.contrastive import group_with_counterfactuals
from spurless.training.lightning_module import MONITORED_METRIC, FineTuningModule, StepIndices, TrainingSchedule
from spurless.training.plan import TrainingPlan
from spurless.training.record import TrainingRecord

_ENCODE_BATCH_SIZE = 2048
_MAX_CHUNK_STEPS = 32


def fine_tune(
    model: TrainableModel,
    plan: TrainingPlan,
    validation: list[Example],
    settings: TrainSettings,
    seed: int,
    monitored_test_rows: Sequence[Example] = (),
    checkpoints: PeriodicCheckpoint | None = None,
    cache: ActivationCache | None = None,
) -> TrainingRecord:
    """Train `model` in place by `plan`, keeping the best weights on `validation`. `monitored_test_rows` are logged.

    `cache` holds the output of the plan's frozen layers, and can be shared by runs from the same weights.
    """
    row_count, encoded = len(plan.rows), _encode_rows(model, plan.rows)
    truncated_fraction = fmean(row.truncated for row in encoded)
    if not plan.steps:
        return TrainingRecord(row_count, 0, 0, truncated_fraction, "fp32", [], plan.from_baseline)
    # A run from the baseline keeps its last step, since validation rows that share a shortcut would favour its first.
    validation_count = 1 if plan.from_baseline else settings.checks
    batch_size, lengths = plan.batch_size or settings.batch_size, [len(row) for row in encoded]
    step_count = math.ceil(plan.steps / validation_count) * validation_count
    pass_steps = count_training_steps(row_count, 1, batch_size)
    chunks = _split_into_chunks(_sample_steps(plan, lengths, batch_size, step_count, seed), validation_count)
    validation = subsample_rows(validation, settings.validation_rows, seed)
    schedule = TrainingSchedule(encoded, chunks, min(pass_steps, step_count), validation, monitored_test_rows, seed)
    module = FineTuningModule(model, plan, schedule).train()
    precision = hardware.resolve_precision(model.runtime.precision)
    if plan.frozen_layers:
        freeze_lower_layers(model.network, plan.frozen_layers)
    if plan.steps <= pass_steps or plan.frozen_layers:
        _disable_dropout(model.network)
    prepare_for_training(model.network, precision, max(lengths))
    with cache.attach_network(model.network) if cache else nullcontext():
        _run_trainer(module, settings, validation_count, checkpoints)
    model.network.load_state_dict(module.best_weights)
    model.network.eval()
    best_step, records = module.best_validation.step, module.validation_records
    return TrainingRecord(
        row_count, step_count, best_step, truncated_fraction, precision, records, plan.from_baseline, plan.frozen_layers
    )


def _sample_steps(plan: TrainingPlan, lengths: list[int], batch_size: int, count: int, seed: int) -> list[StepIndices]:
    single_rows = [[index] for index in range(len(lengths))]
    groups = group_with_counterfactuals(plan.rows) if plan.contrastive_weight else single_rows
    groups_per_batch = max(1, round(batch_size * len(groups) / len(lengths)))  # `batch_size` rows on average.
    group_lengths = [lengths[group[0]] for group in groups]
    batches = sample_training_batches(group_lengths, groups_per_batch, count, random.Random(seed))
    return [[groups[index] for index in batch] for batch in batches]


def _split_into_chunks(steps: list[StepIndices], validation_count: int) -> list[list[StepIndices]]:
    """Split `steps` into a multiple of `validation_count` chunks of nearly equal size."""
    count = validation_count * math.ceil(len(steps) / validation_count / _MAX_CHUNK_STEPS)
    return [steps[start:end] for start, end in pairwise(len(steps) * index // count for index in range(count + 1))]


def _encode_rows(model: TrainableModel, rows: Sequence[Example]) -> list[EncodedInput]:
    """Encode `rows` in batches and drop the offsets, which for a large file would take more memory than training."""
    batches = batched((row.texts for row in rows), _ENCODE_BATCH_SIZE, strict=False)
    return [replace(row, spans=[None] * len(row)) for batch in batches for row in model.encode_inputs(batch)]


def _disable_dropout(network: torch.nn.Module) -> None:
    """Disable dropout in `network`. One pass cannot overfit, and dropout prevents fused attention on a CPU."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0
        elif isinstance(layer, PreTrainedModel):
            layer.eval()  # T5, BART and most decoders store their rates as floats, and apply them in training mode.


def _run_trainer(
    module: FineTuningModule, settings: TrainSettings, validation_count: int, checkpoints: PeriodicCheckpoint | None
) -> None:
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    stopping = EarlyStopping(MONITORED_METRIC, mode="max", patience=settings.patience, check_on_train_epoch_end=False)
    is_bf16 = hardware.resolve_precision(module.task_model.runtime.precision) == "bf16"
    with warnings.catch_warnings(), module.progress:
        warnings.filterwarnings("ignore", module="pytorch_lightning.*|torch.distributed.*")
        trainer = lightning.Trainer(
            accelerator=hardware.get_device().type,
            devices=settings.devices,
            strategy=ddp.create_strategy(settings.devices),
            use_distributed_sampler=False,
            precision="bf16-mixed" if is_bf16 else "32-true",
            max_epochs=len(module.schedule.step_chunks),
            check_val_every_n_epoch=len(module.schedule.step_chunks) // validation_count,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            callbacks=[stopping, checkpoints] if checkpoints else [stopping],
            plugins=[AtomicCheckpointIO()],
            logger=False,
            enable_checkpointing=checkpoints is not None,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module, ckpt_path=checkpoints.latest_path if checkpoints else None, weights_only=True)
        except SIGTERMException:  # Lightning would exit with 0, which DVC treats as success.
            raise SystemExit(EXIT_TRANSIENT_ERROR) from None
