"""The sequence of audits: which one counts as the previous, and the DVC experiment that records each."""

from datetime import date
from pathlib import Path

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.data.local_inputs import find_catalogue_files
from spurless.diagnosis.results import Finding
from spurless.errors import SpurlessError
from spurless.evaluation.history import AuditSnapshot, collect_flagged_features, read_previous_snapshot
from spurless.files import compute_checksum, read_json, write_json
from spurless.project import dvc_cli, git, scaffold
from spurless.project.params import ParamsFile
from spurless.seeding import compute_hash
lazy from spurless.pipeline.artifacts import load_audit_artifacts  # A run with no stale stage skips this slow import.


def start_audit(directory: Path, settings: Settings) -> str:
    """Return the checksum of the inputs in `settings`. If they changed, the latest audit becomes the previous one."""
    member = settings.audited_member
    user_model = [member.model, member.checksum] if member.trained else []
    if not (source := settings.data.source).is_file():
        raise SpurlessError(f"data.source: there is no file {source}.")
    checksum = compute_hash(compute_checksum([source, *find_catalogue_files(source, directory)]), user_model)
    latest = read_latest_snapshot(directory)
    # An older snapshot's checksum covers a catalogue entry without its data files.
    is_new = latest and latest.inputs not in (checksum, compute_hash(compute_checksum([source]), user_model))
    if is_new and latest != read_previous_snapshot(directory):
        write_json(directory / paths.PREVIOUS, latest)
    (directory / paths.UNFINISHED).touch()
    return checksum


def read_latest_snapshot(directory: Path) -> AuditSnapshot | None:
    """Return the snapshot of the last audit that was recorded in `directory`, if any."""
    return read_json(directory / paths.LATEST, AuditSnapshot) if (directory / paths.LATEST).exists() else None


def record_audit(directory: Path, inputs_checksum: str, has_run_stages: bool, *, may_commit: bool) -> str:
    """Record the results in `directory` if they are new. Returns their DVC revision: an experiment or a commit."""
    latest, findings = read_latest_snapshot(directory), read_json(directory / paths.SHORTCUTS, list[Finding])
    flagged = collect_flagged_features(findings, read_previous_snapshot(directory))
    if latest and not has_run_stages and (latest.inputs, latest.flagged) == (inputs_checksum, flagged):
        revision = latest.experiment
    else:
        is_committed = not has_run_stages and git.is_unmodified(directory, paths.DVC_LOCK)
        revision = (is_committed and git.get_head_commit(directory)) or _save_experiment(directory, may_commit)
        audit = load_audit_artifacts(ParamsFile(directory).to_settings(), directory)
        accuracy = audit.get_accuracy(audit.comparison.recommended)
        snapshot = AuditSnapshot(revision, str(date.today()), audit.provenance.name, inputs_checksum, accuracy, flagged)
        write_json(directory / paths.LATEST, snapshot)
    (directory / paths.UNFINISHED).unlink(missing_ok=True)
    return revision


def _save_experiment(directory: Path, may_commit: bool) -> str:
    """Save the next `audit-<number>` experiment. A first audit is also committed, as the base of `dvc metrics diff`."""
    if may_commit and not git.is_committed(directory, paths.METRICS):
        files = (paths.PARAMS, paths.DVC_LOCK, *paths.METRICS_FILES)
        results = [path.as_posix() for path in files if (directory / path).exists()]
        git.commit_paths(directory, results, "Record the first audit")
    dvc_cli.save_experiment(directory, name := f"audit-{git.get_next_experiment_number(directory, 'audit')}")
    scaffold.track_managed_files(directory)
    return name
