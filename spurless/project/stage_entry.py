"""The process of one DVC stage: it validates the project, runs the stage and maps errors to exit codes."""

import os
import signal
import sys
from functools import partial
from pathlib import Path

from spurless import errors
lazy from spurless.config import paths
lazy from spurless.config.device import use_device
lazy from spurless.config.settings import load_settings
lazy from spurless.config.verdict_overrides import read_verdict_overrides
lazy from spurless.data.local_inputs import record_initial_checksums
lazy from spurless.execution.console import configure_console
lazy from spurless.execution.processes import raise_gc_threshold, start_parent_watchdog
lazy from spurless.pipeline.stages import STAGES
lazy from spurless.pipeline.store import ArtifactStore
lazy from spurless.project import stage_state
lazy from spurless.project.stamps import stop_if_outdated
lazy from spurless.tasks.registry import check_task
lazy from spurless.text.escaping import escape_control_characters


def main() -> None:
    """Run the stage that the command line names."""
    if "DVC_STAGE" in os.environ:
        # A KeyboardInterrupt inside an import prints a traceback or is swallowed, and a stage resumes after any kill.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        start_parent_watchdog()  # Before the slow imports: a DVC that is killed during them could not be found.
    raise_gc_threshold()
    stop_if_outdated()
    configure_console()
    try:
        _run_stage(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(errors.EXIT_INTERRUPTED)
    except Exception as error:
        is_transient = errors.is_transient_error(error)
        if not (is_transient or isinstance(error, errors.SpurlessError | OSError)):
            raise
        print(escape_control_characters(f"Error: {str(error) or type(error).__name__}"), file=sys.stderr)
        sys.exit(errors.EXIT_TRANSIENT_ERROR if is_transient else errors.EXIT_BAD_INPUT)


def _run_stage(command: list[str]) -> None:
    """Every stage validates all settings, since any of them may be the first to run."""
    if not command or command[0] not in STAGES:
        raise errors.SpurlessError(f"The first argument must be one of {list(STAGES)}, got {command}.")
    settings = load_settings(paths.PARAMS)
    check_task(settings)
    read_verdict_overrides(paths.VERDICTS)
    stage_state.delete_finished_states()
    store = ArtifactStore(Path(), partial(stage_state.get_resume_directory, settings, command))
    with stage_state.require_unchanged_inputs(settings, command), use_device(settings.device):
        record_initial_checksums(settings, Path())
        STAGES[command[0]].load_function()(settings, store, *command[1:])
    stage_state.mark_finished(command)
