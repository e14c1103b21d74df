"""Child processes that end with their parent."""

import gc
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil

STAGE_VARIABLE = "DVC_STAGE"
_CALLER_VARIABLE = "SPURLESS_CALLER_PID"
_GRACE_SECONDS, _POLL_SECONDS = 5, 0.25


@contextmanager
def start_process(
    command: Sequence[str], env: Mapping[str, str], exit_timeout: float = 0, **options: Any
) -> Iterator[subprocess.Popen[str]]:
    """Run `command` with `env` and Popen `options` during the block, then `stop_process` with `exit_timeout`."""
    variables = {**env, _CALLER_VARIABLE: str(os.getpid())}
    with subprocess.Popen(command, env=variables, text=True, errors="replace", **options) as process:
        try:
            yield process
        finally:
            stop_process(process, exit_timeout)


def stop_process(process: subprocess.Popen[str], exit_timeout: float = 0) -> None:
    """Kill the descendants, wait `exit_timeout` seconds for `process` to exit, and only then send it a signal.

    DVC exits when its stage dies, and rewrites its lock files in place as it does. A signal would truncate them.
    """
    deadline = time.monotonic() + exit_timeout
    while process.poll() is None:
        _kill_descendants(process.pid)  # On every poll, since DVC may have been about to start a stage.
        if time.monotonic() >= deadline:
            process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
            try:
                process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
            return
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)


def _kill_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        descendants = psutil.Process(pid).children(recursive=True)
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        psutil.wait_procs(descendants, _GRACE_SECONDS)


def raise_gc_threshold() -> None:
    """Collect garbage less often: imports create a million live objects. Only for spurless's own processes."""
    gc.set_threshold(200_000)


def start_parent_watchdog() -> None:
    """Exit when DVC or the flow is killed. An orphaned stage would write outputs concurrently with the next run."""
    try:
        callers = list(_iter_launchers())
        if caller_pid := os.environ.get(_CALLER_VARIABLE):
            callers.append(psutil.Process(int(caller_pid)))
    except psutil.NoSuchProcess:
        os._exit(1)

    def wait_for_callers() -> None:
        with suppress(psutil.NoSuchProcess):
            while all(caller.is_running() and caller.status() != psutil.STATUS_ZOMBIE for caller in callers):
                time.sleep(_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=wait_for_callers, daemon=True).start()


def _iter_launchers() -> Iterator[psutil.Process]:
    """Yield the parent and, for a stage, any shell or launcher up to DVC, which lacks the variable that it sets."""
    with suppress(psutil.AccessDenied):
        ancestor = psutil.Process().parent()
        while ancestor is not None:
            yield ancestor
            ancestor = ancestor.parent() if STAGE_VARIABLE in ancestor.environ() else None
