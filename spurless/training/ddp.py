"""Training on several devices of one machine, through Lightning's DDP. Each batch is sharded across them."""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from pytorch_lightning.strategies import DDPStrategy

from spurless.errors import SpurlessError
from spurless.models import hardware

_RENDEZVOUS_FILE_VARIABLE = "SPURLESS_DDP_FILE"
_rank_processes: list[Any] = []


def is_nonzero_rank() -> bool:
    """Return whether Lightning launched this process for an additional device. Only rank 0 may write outputs."""
    return _RENDEZVOUS_FILE_VARIABLE in os.environ and os.environ.get("LOCAL_RANK", "0") != "0"


def create_strategy(device_count: int) -> Any:
    """Return the Lightning strategy for `device_count` devices."""
    if device_count == 1:
        return "auto"
    available_count = {"cuda": torch.cuda.device_count(), "mps": 1}.get(hardware.get_device().type, device_count)
    if available_count < device_count:
        raise SpurlessError(f"train.devices is {device_count}, but this machine has {available_count} to train on.")
    if not is_nonzero_rank() and not torch.distributed.is_initialized():
        directory = tempfile.mkdtemp(prefix="spurless-")
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
        os.environ[_RENDEZVOUS_FILE_VARIABLE] = str(Path(directory, "rendezvous"))
    for backend in ("GLOO", "NCCL"):
        os.environ.setdefault(f"{backend}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    # A pooler, or a solver's layers for a second operator, can get no gradient in a step.
    return _SingleNodeStrategy(cluster_environment=LightningEnvironment(), find_unused_parameters=True)


class _SingleNodeStrategy(DDPStrategy):
    def setup_distributed(self) -> None:
        """Rendezvous through a file. torch's default TCP store would listen on every network interface."""
        self.set_world_ranks()
        if torch.distributed.is_initialized():  # The ranks of an earlier run in this stage take part in this one too.
            return
        _rank_processes.extend(getattr(self.launcher, "procs", ()))
        backend = torch.distributed.get_default_backend_for_device(self.root_device)
        uri = Path(os.environ[_RENDEZVOUS_FILE_VARIABLE]).as_uri()
        torch.distributed.init_process_group(backend, uri, rank=self.global_rank, world_size=self.world_size)


def join_ranks() -> None:
    """Destroy the process group, if any, after a stage's last run. The other ranks exit, and rank 0 waits for them."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    if is_nonzero_rank():
        sys.exit()
    while _rank_processes:
        _rank_processes.pop().wait()


def shard_batch(groups: Sequence[list[int]], rank: int, world_size: int) -> tuple[list[int], float]:
    """Return the indices in `groups` for `rank`, and the loss weight that makes the mean over ranks the batch's."""
    indices = [index for group in groups[rank::world_size] for index in group]
    # A rank without rows must still take part in the all-reduce.
    return indices or groups[0], world_size * len(indices) / sum(map(len, groups))
