"""Runs the stages in the calling process, without DVC."""

import gc
from collections.abc import Collection
from pathlib import Path

from spurless.config import paths
from spurless.config.device import use_device
from spurless.config.settings import Settings
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.errors import SpurlessError
from spurless.files import write_text
from spurless.llm.cached import use_reply_cache
from spurless.pipeline.stages import STAGES
from spurless.pipeline.store import ArtifactStore
from spurless.tasks.registry import check_task


def run_pipeline(settings: Settings, directory: Path, targets: Collection[str] = ()) -> None:
    """Write to `directory` the files that `dvc repro` would write for `settings`. Nothing is cached or resumed.

    `targets` limits the run to these stages, such as `train` or `train@minilm`, whose inputs must exist. The verdicts
    and the previous audit are read from `directory`; relative paths in `settings` start at the working directory.
    """
    check_task(settings)
    if settings.train.devices > 1:  # Lightning would start the caller's program again for each further device.
        raise SpurlessError(f"train.devices must be 1 in an in-process run, got {settings.train.devices}.")
    calls = {
        f"{name}@{'-'.join(arguments)}".removesuffix("@"): (name, arguments)
        for name, stage in STAGES.items()
        for arguments in stage.list_arguments(settings)
    }
    if unknown := set(targets) - {*STAGES, *calls}:
        raise SpurlessError(f"targets: {min(unknown)!r} is not one of {list(calls)}.")
    store = ArtifactStore(directory)
    for path, content in ((paths.VERDICTS, ""), (paths.PREVIOUS, "null\n")):
        if not (store / path).exists():
            write_text(store / path, content)
    read_verdict_overrides(store / paths.VERDICTS)
    with use_device(settings.device), use_reply_cache(store / paths.REPLIES):
        for instance_name, (name, arguments) in calls.items():
            if not targets or name in targets or instance_name in targets:
                STAGES[name].load_function()(settings, store, *arguments)
                if STAGES[name].workload != "data":
                    gc.collect()  # Models are in reference cycles, and must be freed before the next one loads.
