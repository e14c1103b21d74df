"""Periodic checkpoints of the full training state, from which an interrupted run resumes."""

import io
import time
from pathlib import Path
from typing import Any

import pytorch_lightning as lightning
import torch
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from spurless.files import write_atomically


class PeriodicCheckpoint(Checkpoint):
    """Saves to `directory` every `interval_seconds`, at an epoch's end: only there does Lightning resume exactly."""

    def __init__(self, directory: Path, interval_seconds: float) -> None:
        self._path, self._interval, self._saved_at = directory / "training.ckpt", interval_seconds, time.monotonic()

    @property
    def latest_path(self) -> Path | None:
        return self._path if self._path.exists() else None

    def on_train_epoch_end(self, trainer: lightning.Trainer, _module: lightning.LightningModule) -> None:
        is_due = trainer.strategy.broadcast(time.monotonic() - self._saved_at >= self._interval)
        if is_due and not trainer.should_stop:  # A checkpoint does not store `should_stop`.
            trainer.save_checkpoint(self._path, weights_only=False)
            self._saved_at = time.monotonic()


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's default writes to the system's temporary directory, and its move from there is not atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()  # torch's file writer does not report ENOSPC as such.
        torch.save(checkpoint, buffer)
        with write_atomically(Path(path)) as temporary_path:
            temporary_path.write_bytes(buffer.getbuffer())
