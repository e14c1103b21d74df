"""Ctrl-C and kills during critical sections, on toy pipelines and single writes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from spurless import SpurlessError
from spurless.execution import processes
from spurless.files import write_atomically
from spurless.project import driver, dvc_cli
from tests.support.toy_project import create_copy_stage, create_toy_project, write_stage_module
from tests.support.workspace import Workspace, wait_until

RUN_DRIVER = """
from pathlib import Path
from spurless.project import driver, dvc_cli
try:
    run_stages = lambda *_: dvc_cli.run_repro(Path(), print)
    driver.update_results(Path(), run_stages, targets=["copy"], print_message=print, may_commit=False)
except KeyboardInterrupt:
    raise SystemExit(130)
"""
# Like DVC: it cleans up after its child has died, and a signal would interrupt that.
SLOW_CLEAN_UP = """
import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print(flush=True)
child.wait()
time.sleep(0.5)
"""


def write_directory(path, content):
    with write_atomically(path) as temporary_path:
        temporary_path.mkdir()
        (temporary_path / "weights").write_text(content)


def read_tree(directory):
    return {path.relative_to(directory).as_posix(): path.read_text() for path in directory.glob("*/*")}


@pytest.mark.parametrize(
    ("method", "is_after", "expected"),
    [("rename", False, "old"), ("rename", True, "old"), ("replace", False, "old"), ("replace", True, "new")],
)
def test_write_atomically_interrupted_at_either_rename_keeps_one_directory(
    tmp_path, monkeypatch, method, is_after, expected
):
    write_directory(tmp_path / "model", "old")
    original = getattr(Path, method)

    def interrupt_once(source, target):
        monkeypatch.setattr(Path, method, original)
        if is_after:
            original(source, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, method, interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        write_directory(tmp_path / "model", "new")
    assert read_tree(tmp_path) == {"model/weights": expected}


def test_write_atomically_after_kill_between_renames_restores_old_directory(tmp_path):
    for name, content in (("model.old.partial", "old"), ("model.partial", "new")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "weights").write_text(content)
    with pytest.raises(SpurlessError, match="No space"), write_atomically(tmp_path / "model"):
        raise RuntimeError("Error while serializing: I/O error: No space left on device (os error 28)")
    assert read_tree(tmp_path) == {"model/weights": "old"}


def test_write_atomically_failed_write_keeps_old_directory(tmp_path):
    write_directory(tmp_path / "model", "old")
    with (
        pytest.raises(SpurlessError, match=r"Cannot write .*model: No space"),
        write_atomically(tmp_path / "model") as path,
    ):
        path.mkdir()
        (path / "weights").write_text("half")
        raise OSError(28, "No space left on device")
    assert read_tree(tmp_path) == {"model/weights": "old"}


@pytest.mark.parametrize("error", [KeyError("83fa"), FileNotFoundError(2, "No such file", "rows.csv")])
def test_write_atomically_unrelated_error_is_not_reported_as_write_failure(tmp_path, error):
    with pytest.raises(type(error)), write_atomically(tmp_path / "model"):
        raise error


def test_stop_process_sends_no_signal_to_process_that_exits_within_timeout():
    with processes.start_process(
        [sys.executable, "-c", SLOW_CLEAN_UP], os.environ, 60, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
    assert process.returncode == 0


def test_driver_after_sigint_to_process_group_resumes_without_traceback(tmp_path):
    project = create_toy_project(tmp_path / "project", {"copy": create_copy_stage("python -m stages.copy")})
    write_stage_module(project, "copy", "Path('started').touch(); time.sleep(600)")
    with Workspace(project).start_command(sys.executable, "-c", RUN_DRIVER) as process:
        wait_until((project / "started").exists, process)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(120) == 130
        assert "Traceback" not in process.read_output() and "interrupted by the user" not in process.read_output()
    write_stage_module(project, "copy", "Path('copy.csv').write_text('resumed')")
    assert "Traceback" not in Workspace(project).run_command(sys.executable, "-c", RUN_DRIVER)
    assert (project / "copy.csv").read_text() == "resumed"


def test_update_results_with_truncated_rwlocks_runs_stages(tmp_path):
    project, started = create_toy_project(tmp_path, {"copy": create_copy_stage()}), []
    (project / ".dvc/tmp/exps").mkdir(parents=True)
    (project / ".dvc/tmp/rwlock").write_text("")
    (project / ".dvc/tmp/exps/rwlock").write_text('{"read": ')

    def run_stages(*_):
        dvc_cli.run_repro(project, started.append)

    driver.update_results(project, run_stages, targets=["copy"], print_message=print, may_commit=False)
    dvc_cli.save_experiment(project, "audit-1")
    assert started == ["copy"]
