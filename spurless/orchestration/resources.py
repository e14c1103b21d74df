"""Limits the concurrent stages to the machine's cores, memory and GPUs."""

import os
import shutil
import subprocess
from pathlib import Path

import psutil
lazy from joblib import cpu_count  # Unlike the standard library's, it knows a container's quota.

from spurless.pipeline.stages import STAGES

# The peak memory of the largest stage with default settings.
_STAGE_BYTES = 6 << 30
_CONTAINER_LIMIT_PATH = Path("/sys/fs/cgroup/memory.max")


class ResourceAllocator:
    def __init__(self, max_jobs: int, gpus: list[str], training_device_count: int = 1) -> None:
        self.max_jobs, self._gpus = max_jobs, gpus
        self._gpu_counts = {"data": 0, "inference": 1, "training": training_device_count}
        self._gpus_by_stage: dict[str, list[str]] = {}

    def try_acquire(self, stage: str) -> dict[str, str] | None:
        """Reserve a job slot and GPUs for `stage`. Return its environment variables, or None if it must wait."""
        definition = STAGES.get(stage.partition("@")[0])  # None for a stage that the user added.
        gpu_count = self._gpu_counts[definition.workload if definition else "inference"]
        free_gpus = [gpu for gpu in self._gpus if not any(gpu in used for used in self._gpus_by_stage.values())]
        if len(self._gpus_by_stage) >= self.max_jobs or len(free_gpus) < min(gpu_count, len(self._gpus)):
            return None
        self._gpus_by_stage[stage] = free_gpus[:gpu_count]
        # Each stage keeps all its threads, as their number changes rounding. Idle ones must then yield the core.
        env = {"OMP_WAIT_POLICY": "PASSIVE"} if self.max_jobs > 1 else {}
        return env | ({"CUDA_VISIBLE_DEVICES": ",".join(free_gpus[:gpu_count])} if self._gpus else {})

    def release_resources(self, stage: str) -> None:
        """Free the job slot and the GPUs of `stage`."""
        del self._gpus_by_stage[stage]


def estimate_max_jobs() -> int:
    """Return how many stages fit the physical cores and the available memory."""
    memory = psutil.virtual_memory().available
    if _CONTAINER_LIMIT_PATH.is_file() and (limit := _CONTAINER_LIMIT_PATH.read_text("ascii").strip()).isdigit():
        memory = min(memory, int(limit))
    return max(1, min(int(cpu_count(only_physical_cores=True)), memory // _STAGE_BYTES))


def list_visible_gpus() -> list[str]:
    """Return the CUDA device ids, without importing torch, which takes seconds."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu.strip() for gpu in visible.split(",") if gpu.strip() not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True)
    return [] if result.returncode else result.stdout.split()
