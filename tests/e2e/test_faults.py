"""Kills, full disks and damaged files."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import psutil
import pytest

from spurless.config import paths
from tests.support.workspace import (
    FLOW,
    LONG_STAGES,
    Workspace,
    create_long_workspace,
    kill_when,
    list_different_outputs,
    list_resume_files,
    list_running_processes,
    parse_executed_stages,
    read_outputs,
    wait_until,
)


def read_cached_replies(project):
    """Include the row ids, which a second write would change."""
    if not (project.directory / paths.REPLIES).exists():
        return set()
    with closing(sqlite3.connect(project.directory / paths.REPLIES, timeout=60)) as cache:
        has_table = cache.execute("SELECT name FROM sqlite_master").fetchall()
        return set(cache.execute("SELECT rowid, key, text FROM replies")) if has_table else set()


def test_killed_stages_resume_to_uninterrupted_results(
    uninterrupted_project, long_params, tiny_model_factory, tmp_path
):
    def list_shards():
        return list_resume_files(project, "attribute@first", "*.shard")

    project = create_long_workspace(tmp_path, long_params, tiny_model_factory)
    kill_when(project, lambda: list_resume_files(project, "train@first", "*.ckpt"), "dvc", "repro", "train")
    output = kill_when(project, lambda: len(list_shards()) > 1, *FLOW, "attribute")
    assert re.search(r"resuming from step [1-9]", output)
    shards = list_shards()
    assert f"resuming with {len(shards)} of " in project.run_command("dvc", "repro", "attribute")
    assert shards.items() < list_shards().items()

    kill_when(project, lambda: read_cached_replies(project), *FLOW, *LONG_STAGES)
    replies = read_cached_replies(project)
    assert parse_executed_stages(project.run_command(*FLOW, *LONG_STAGES)) == {"perturb@auggpt"}
    assert replies < read_cached_replies(project)
    assert len(read_cached_replies(project)) == len(read_cached_replies(uninterrupted_project))

    assert list_different_outputs(project, uninterrupted_project) == []
    assert not list_resume_files(project, "train@first", "*") and not list_resume_files(project, "attribute@first", "*")


def test_shards_after_input_setting_or_code_change_are_not_reused(project, project_params):
    def edit_code():
        with (project.directory / "spurless/attribution/lime.py").open("a") as file:
            file.write("# Edited.\n")
        project.run_repro("fingerprint")

    command, config_path = ("python", "-m", "stages", "attribute", "first"), paths.MEMBERS / "first/config.json"
    project.run_command(*command)
    project.write_params(project_params | {"compare.resamples": 300, "batch_tokens": 512})
    assert "resuming with" in project.run_command(*command)
    for apply_change in (
        lambda: project.write_params(project_params | {"seed": 1}),
        lambda: (project.directory / config_path).write_text(project.read_text(config_path) + "\n"),
        edit_code,
    ):
        apply_change()
        assert "resuming with" not in project.run_command(*command)
    assert len(list((project.directory / paths.RESUME / "attribute@first").glob("*/"))) == 1


def list_orphans_of_killed_dvc(project, condition, stage, shell):
    with project.start_command("dvc", "repro", stage, SHELL=shell) as dvc:
        wait_until(lambda: condition(psutil.Process(dvc.pid)), dvc)
        children = psutil.Process(dvc.pid).children(recursive=True)
        assert children
        dvc.kill()
        return list_running_processes(children)


# Bash replaces itself with the stage. Dash, the usual /bin/sh, stays between DVC and the stage.
@pytest.mark.parametrize("shell", ["bash", "/bin/sh"])
def test_stage_exits_when_only_dvc_is_killed(project, project_params, shell):
    def has_checkpoint(_dvc):
        return list_resume_files(project, "train@first", "*.ckpt")

    project.write_params(project_params | {"ensemble.first.epochs": 3000, "execution.checkpoint_seconds": 0})
    assert list_orphans_of_killed_dvc(project, has_checkpoint, "train", shell) == []


@pytest.mark.skipif(not hasattr(psutil.Process, "memory_maps"), reason="needs the list of a process's libraries")
def test_stage_exits_when_dvc_is_killed_during_imports(project, project_params):
    def has_loaded_torch(dvc):
        with suppress(psutil.NoSuchProcess):
            children = dvc.children(recursive=True)
            return any("libtorch" in region.path for child in children for region in child.memory_maps())

    project.write_params(project_params | {"attribute.lime_samples": 100_000})
    assert list_orphans_of_killed_dvc(project, has_loaded_torch, "attribute", "bash") == []


def test_flow_truncated_lock_is_rebuilt_without_training(project, completed_project):
    (project.directory / paths.DVC_LOCK).write_text(project.read_text(paths.DVC_LOCK).partition("md5: ")[0] + "md5: [")
    output = project.run_command(*FLOW)
    assert "dvc.lock cannot be read" in output and (project.directory / paths.LOCAL / "damaged.lock").exists()
    # DVC's run cache restores all other stages, but holds none with a `persist` output.
    assert parse_executed_stages(output) == {"diagnose", "early_report", "export", "report"}
    assert list_different_outputs(project, completed_project) == [] and project.list_stale_stages() == set()


def can_mount():
    return shutil.which("unshare") and subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode == 0


@pytest.mark.skipif(not can_mount(), reason="needs a private mount for a small disk")
@pytest.mark.parametrize(
    ("stage", "changes"), [("train@first", {"seed": 1}), ("export", {"repair.steps": 7}), ("report", {"seed": 1})]
)
def test_stage_on_full_disk_reports_cause_and_keeps_results(project, project_params, tmp_path, stage, changes):
    expected = read_outputs(project.directory)
    project.write_params(project_params | changes)
    (tmp_path / "disk").mkdir()
    # The free space is enough for DVC's metadata, but not for a model or a page. Hard links keep deleted files' space.
    script = f"""
        mount -t tmpfs -o size=64m tmpfs ../disk && cp -a . ../disk && cd ../disk && cp -al models/members .links
        head -c 16k /dev/zero > reserve && (cat /dev/zero > filler 2> /dev/null; rm reserve)
        PYTHONDONTWRITEBYTECODE=1 dvc repro --single-item {stage}; code=$?
        rm -r filler .links; cp -a . ../after; exit $code"""
    output = project.run_command("unshare", "-rm", "sh", "-c", script, check=False)
    assert re.search(r"Error: Cannot write .*No space left on device", output) and "Traceback" not in output
    after = Workspace(tmp_path / "after")
    assert all(name.startswith("models/members/") for name in list_different_outputs(after, project))
    assert not list(after.directory.rglob("*.partial"))
    after.write_params(project_params)
    assert after.run_repro() == set() and read_outputs(after.directory) == expected


def test_flow_damaged_model_in_hub_cache_is_named(project, project_params, tiny_model_factory, tmp_path):
    expected, repository = read_outputs(project.directory), tmp_path / "hub/models--team--small"
    snapshot = shutil.copytree(tiny_model_factory("bert"), repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("a" * 40)
    (snapshot / "model.safetensors").write_bytes((snapshot / "model.safetensors").read_bytes()[:5000])
    project.write_params(
        project_params | {"ensemble": project_params["ensemble"] | {"second": {"model": "team/small"}}}
    )
    output = project.run_command(*FLOW, check=2, HF_HUB_CACHE=str(tmp_path / "hub"), HF_HUB_OFFLINE="1")
    assert "hf cache rm model/team/small" in output and "Traceback" not in output
    assert read_outputs(project.directory) == expected
