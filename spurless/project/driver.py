"""The loop that `audit` and the flow share: run the stale stages until none is left, then record the audit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.data import local_inputs
from spurless.errors import SpurlessError
from spurless.project import audit_history, dvc_cli, git
from spurless.project.params import ParamsFile

_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class RunOutcome:
    settings: Settings
    """The settings of the final results."""
    has_run_stages: bool
    experiment: str | None
    """None for a run with targets, and before the first git commit."""


def update_results(
    directory: Path,
    run_stages: Callable[[Settings, set[str]], None],
    *,
    targets: Sequence[str] = (),
    print_message: Callable[[str], None],
    may_commit: bool,
) -> RunOutcome:
    """Update `targets` in the locked project `directory`, from one consistent version of its inputs.

    `run_stages(settings, stale_stages)` raises SpurlessError if a stage fails. It is called again if an input changed
    meanwhile, up to `_MAX_ATTEMPTS` times in all.
    """
    if is_recorded := not targets and git.get_head_commit(directory) is not None:
        git.validate_format(directory)
    dvc_cli.remove_damaged_rwlocks(directory)
    attempt_count, changed_files = 0, list[Path]()
    while True:
        settings = _update_checksums(directory)
        inputs_checksum = audit_history.start_audit(directory, settings) if is_recorded else ""
        input_files = [directory / path for path in (paths.PARAMS, *local_inputs.get_editable_files(settings))]
        input_files += chain.from_iterable(local_inputs.find_local_inputs(settings, directory).values())
        states = local_inputs.get_file_states(input_files)
        if not (stale := dvc_cli.find_stale_stages(directory, targets, skip_always_changed=attempt_count > 0)):
            break
        names = ", ".join(map(str, changed_files))
        if attempt_count == _MAX_ATTEMPTS:
            raise SpurlessError(
                f"{names or f'An input of {min(stale)}'} changed during each of {_MAX_ATTEMPTS} attempts, so no audit "
                "was recorded. Run the same command again when it is no longer being written."
            )
        if changed_files:
            print_message(f"{names} changed during the run. The stages that depend on it run again.")
        attempt_count += 1
        try:
            run_stages(settings, stale)
        except SpurlessError:
            if not local_inputs.find_changed_files(states):
                raise
        changed_files = local_inputs.find_changed_files(states)
    has_run, experiment = attempt_count > 0, None
    if is_recorded:
        experiment = audit_history.record_audit(directory, inputs_checksum, has_run, may_commit=may_commit)
    return RunOutcome(settings, has_run, experiment)


def _update_checksums(directory: Path) -> Settings:
    """Write the current checksums of the local inputs into params.yaml, and return its settings."""
    params = ParamsFile(directory)
    if changes := local_inputs.find_checksum_changes(params.to_settings(), directory):
        params.update_values(changes)
        params.save_file()
    return params.to_settings()
