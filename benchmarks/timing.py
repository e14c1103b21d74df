"""Wall-clock time of a call, and time and peak memory of a process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from spurless.project import dvc_cli


class ResourceUsage(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def time_call(function: Callable[[], object]) -> float:
    """Return the seconds that one call of `function` takes."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_process(directory: Path, *arguments: object, output: Path | None = None) -> ResourceUsage:
    """Run `python -m` with `arguments` in `directory`, with stdout redirected to `output` if it is set.

    Linux includes the parent's memory in a child's peak, so the caller should use little.
    """
    command, start = [sys.executable, "-m", *map(str, arguments)], time.perf_counter()
    with output.open("wb") if output else nullcontext() as file:
        process = subprocess.Popen(command, cwd=directory, env=dvc_cli.build_environment(), stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return ResourceUsage(time.perf_counter() - start, usage.ru_maxrss / 1024)
