"""Opening and refreshing a project of commit 8a94639."""

import subprocess
import sys

import pytest

from spurless import SpurlessError, gate, init
from spurless.config import paths
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.diagnosis.results import Finding
from spurless.evaluation.history import read_previous_snapshot
from spurless.files import read_json, read_yaml
from spurless.project import audit_history, dvc_cli, git, template
from spurless.project.defaults import get_default_values
from spurless.project.params import ParamsFile
from tests.support.legacy_project import FORMAT_1_PROJECT, create_legacy_project
from tests.support.toy_project import create_copy_stage, create_toy_project, run_dvc
from tests.support.weekly_audits import write_export
from tests.support.workspace import audit_in_process


@pytest.fixture
def legacy_project(tmp_path):
    return create_legacy_project(tmp_path / "project")


@pytest.fixture
def upgraded_project(legacy_project):
    return init(legacy_project)


def flatten_params(values, prefix=""):
    for key, value in values.items():
        yield from flatten_params(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def read_flat_params(directory):
    return dict(flatten_params(read_yaml(directory / paths.PARAMS, dict)))


def summarize_previous_audit(directory):
    snapshot = read_previous_snapshot(directory)
    return snapshot.experiment, snapshot.source, [(flagged.phrase, flagged.label) for flagged in snapshot.flagged]


def run_module(directory, *arguments):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=directory, capture_output=True, text=True)


def test_init_legacy_project_keeps_settings_and_adds_missing_defaults(upgraded_project):
    expected = dict(flatten_params(get_default_values() | {"ensemble": {}})) | read_flat_params(FORMAT_1_PROJECT)
    expected["train.max_tokens"] = None  # That version wrote its default, 256.
    assert read_flat_params(upgraded_project) == expected
    assert ParamsFile(upgraded_project).to_settings().task.description == "Is the review positive?"
    assert "# a catalogue entry, or your own file" in (upgraded_project / paths.PARAMS).read_text()


def test_init_legacy_project_keeps_repair_settings_and_lets_git_track_headline(upgraded_project):
    settings = ParamsFile(init(upgraded_project)).to_settings()
    assert (settings.repair.methods, settings.compare.max_f1_loss) == (("rebalance", "random"), 0.2)
    command = ["git", "check-ignore", paths.HEADLINE, paths.METRICS, paths.REPORT]
    assert subprocess.check_output(command, cwd=upgraded_project, text=True).split() == [paths.REPORT.as_posix()]
    assert (upgraded_project / ".gitignore").read_text().count(paths.HEADLINE.name) == 1


def test_init_legacy_project_keeps_verdicts_and_gate_result(upgraded_project):
    assert (upgraded_project / paths.VERDICTS).read_bytes() == (FORMAT_1_PROJECT / paths.VERDICTS).read_bytes()
    assert read_verdict_overrides(upgraded_project / paths.VERDICTS)["tablet"] == "shortcut"
    statuses = {check.name: check.status for check in gate(upgraded_project).checks}
    assert "results" not in statuses and (statuses["new shortcuts"], statuses["counter accuracy"]) == ("pass", "fail")


def test_init_legacy_project_deletes_copied_code_and_keeps_user_files(legacy_project):
    for name in ("stages/custom.py", "stages/common/__pycache__/entry.pyc"):
        (legacy_project / name).parent.mkdir(exist_ok=True)
        (legacy_project / name).touch()
    init(legacy_project)
    modules = {path.relative_to(legacy_project).as_posix() for path in legacy_project.rglob("*.py")}
    assert modules == {"stages/custom.py", *(name for name in template.build_managed_files() if name.endswith(".py"))}
    assert not (legacy_project / ".spurless/stamps").exists() and not (legacy_project / "stages/common").exists()


def test_init_legacy_project_with_edited_stage_raises_and_keeps_files(legacy_project):
    (legacy_project / "stages/report.py").write_text("# Edited.\n")
    with pytest.raises(SpurlessError, match=r"report\.py has local changes"):
        init(legacy_project)
    assert (legacy_project / "stages/report.py").read_text() == "# Edited.\n"
    assert (legacy_project / "stages/train.py").exists()


def test_legacy_stage_before_refresh_exits_and_names_init_command(legacy_project):
    completed = run_module(legacy_project, "stages.report")
    assert completed.returncode == 2 and "Refresh it with `spurless init" in completed.stderr


def test_legacy_flow_before_refresh_refreshes_project_and_starts(legacy_project):
    completed = run_module(legacy_project, "flows.run", "--help")
    assert completed.returncode == 0 and "--jobs" in completed.stdout, completed.stderr
    assert (legacy_project / template.LIBRARY_CHECKSUM).exists()


def test_start_audit_legacy_project_advances_history_only_for_new_data(upgraded_project):
    settings = ParamsFile(upgraded_project).to_settings()
    audit_history.start_audit(upgraded_project, settings)
    assert summarize_previous_audit(upgraded_project) == ("audit-1", "week1.csv", [("tuesday", "positive")])
    settings.data.source.write_text("Body,Queue\nlovely,positive\n")
    audit_history.start_audit(upgraded_project, settings)
    assert summarize_previous_audit(upgraded_project) == ("audit-2", "week2.csv", [("tablet", "negative")])


def test_audit_legacy_project_compares_with_its_findings(legacy_project, tiny_params, tmp_path):
    file = write_export(tmp_path / "week3.csv", ["tuesday"])
    result, output = audit_in_process(file, legacy_project, settings=tiny_params)
    assert summarize_previous_audit(legacy_project) == ("audit-2", "week2.csv", [("tablet", "negative")])
    assert [finding.phrase for finding in result.findings if finding.verdict == "shortcut"] == ["tuesday"]
    assert "Gone (1): 'tablet'" in output and dvc_cli.find_stale_stages(legacy_project) == set()
    headline = git.read_experiment_file(legacy_project, result.experiment, paths.HEADLINE)
    assert headline == (legacy_project / paths.HEADLINE).read_text() and "--targets reports/headline.json" in output


def test_read_findings_legacy_file_defaults_to_phrases_without_groups():
    findings = read_json(FORMAT_1_PROJECT / paths.SHORTCUTS, list[Finding])
    assert findings and all(finding.tie.feature.name == finding.phrase for finding in findings)
    assert {(finding.kind, finding.harm, *finding.groups, *finding.terms) for finding in findings} == {("phrase", None)}


def test_save_experiment_after_upgrade_keeps_new_files_tracked(tmp_path):
    project, new_file = create_toy_project(tmp_path, {"copy": create_copy_stage()}), template.LIBRARY_CHECKSUM
    for arguments in (["rm", "--cached", new_file], ["commit", "--no-gpg-sign", "--message", "An older version"]):
        subprocess.run(["git", *arguments], cwd=project, env=git.build_environment() | git.IDENTITY, check=True)
    run_dvc(init(project), "repro")
    audit_history._save_experiment(project, may_commit=False)
    assert subprocess.check_output(["git", "ls-files", new_file], cwd=project, text=True).strip() == new_file
