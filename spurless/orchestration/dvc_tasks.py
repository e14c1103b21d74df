"""DVC commands as Prefect tasks. A transient error is retried; bad input is not."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Lock

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run
from prefect.states import Completed, Failed

from spurless.errors import EXIT_TRANSIENT_ERROR
from spurless.execution import processes
from spurless.project import dvc_cli

_RETRY_DELAYS = (5, 60, 300)
_TRANSIENT_STATE = "TransientError"
_STAGE_EXIT = re.compile(r"ERROR: .*, exited with (-?\d+)")
# Exit codes after SIGKILL, usually from the out-of-memory killer: directly, and under a shell.
_KILLED_CODES = (-9, 137)
_DVC_HINTS = re.compile(
    r"\s*$|> python |Updating lock file|Generating lock file|To track the changes|To enable auto|Use `dvc push`"
    r"|\s+git add |\s+dvc config "
)


class DvcProcessGroup:
    """The DVC processes of one flow run. Leaving the `with` block stops those that are still running."""

    def __init__(self) -> None:
        self.is_out_of_memory = False
        self._stop_event, self._start_lock = Event(), Lock()
        self._processes: list[subprocess.Popen[str]] = []

    def __enter__(self) -> DvcProcessGroup:
        return self

    def __exit__(self, *_: object) -> None:
        with self._start_lock:
            self._stop_event.set()
        for process in self._processes:
            processes.stop_process(process, dvc_cli.EXIT_TIMEOUT_SECONDS)

    def run_command(self, name: str, arguments: Sequence[str], env: Mapping[str, str], delay: float) -> int | None:
        """Run DVC with `arguments` and `env` after `delay` seconds, and prefix its output with `name`.

        Return the exit code of the stage that failed, or else DVC's. None if the flow run is being stopped.
        """
        self._stop_event.wait(delay)  # Ctrl-C could not interrupt Prefect's retry delay.
        stage_code = None
        with ExitStack() as stack:
            with self._start_lock:
                if self._stop_event.is_set():
                    return None
                process = stack.enter_context(dvc_cli.start_dvc(Path(), arguments, env, stderr=subprocess.STDOUT))
                self._processes.append(process)
            # Stages print users' text, so their output is not logged to Prefect.
            for line in process.stdout or ():
                if match := _STAGE_EXIT.match(line):
                    stage_code = int(match[1])
                elif not _DVC_HINTS.match(line):
                    print(f"[{name}] {line.rstrip()}\n", end="", flush=True)
            process.wait()
        return None if self._stop_event.is_set() else process.returncode and (stage_code or process.returncode)


# Only DVC decides what is stale. A failure is returned, not raised, since a traceback would hide the stage's message.
@task(
    task_run_name="{name}",
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(_RETRY_DELAYS),
    retry_condition_fn=lambda task, task_run, state: state.name == _TRANSIENT_STATE,
)
def run_dvc_command(
    name: str, arguments: list[str], group: DvcProcessGroup, env: dict[str, str], uses_remote: bool = False
) -> State[None]:
    """Run DVC with `arguments` and `env` in `group`, as the task `name`. With `uses_remote`, retry any failure."""
    code = group.run_command(name, arguments, env, (0, *_RETRY_DELAYS)[task_run.run_count - 1])
    if code == 0:
        return Completed()
    group.is_out_of_memory |= code in _KILLED_CODES
    is_transient = uses_remote or code in (EXIT_TRANSIENT_ERROR, *_KILLED_CODES)
    if code and is_transient and task_run.run_count <= len(_RETRY_DELAYS):
        delay = _RETRY_DELAYS[task_run.run_count - 1]
        return Failed(name=_TRANSIENT_STATE, message=f"{name} exited with {code}; retrying in {delay} s.")
    return Failed(message=f"{name} was stopped." if code is None else f"{name} failed with the exit code {code}.")
