"""A copy of the checkout with tiny models, driven through its commands or through the in-process runner."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

import psutil
import pytest

from benchmarks.project import ScratchProject
from spurless.config import paths
from spurless.config.settings import load_settings
from spurless.data.local_inputs import record_initial_checksums
from spurless.files import read_json
from spurless.pipeline.stages import STAGES
from spurless.project import dvc_cli
from spurless.project.scaffold import OUTPUT_DIRECTORIES
from spurless.training.spec import ControlledSpec
from tests.support.rows import (
    CUE_VERDICTS,
    PLANTED_LABELS,
    VERDICT_OVERRIDES,
    make_biased_rows,
    make_feature_rows,
    write_rows,
)
lazy from spurless import audit
lazy from spurless.pipeline.runner import run_pipeline

MARKUP = "<b>a&b"
FLOW = (sys.executable, "-m", "flows.run")
DIAGNOSIS_INPUT_STAGES = tuple(takewhile("diagnose".__ne__, STAGES))
LONG_STAGES = ("judge", "attribute@first", "perturb@auggpt")
_TIMEOUT_SECONDS = 600


class Workspace(ScratchProject):
    def build_environment(self):
        env = {name: value for name, value in dvc_cli.build_environment().items() if not name.startswith("PREFECT_")}
        env.pop("SPURLESS_REPLY_CACHE", None)
        identity = {f"GIT_{role}_{field}": "test" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}
        prefect = {"PREFECT_HOME": str(self.directory.parent / "prefect"), "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
        return env | identity | prefect | {"PWD": str(self.directory), "PYTHONUNBUFFERED": "1"}

    def run_command(self, *command, check=True, **variables):
        """Return the output. `check` is whether success is expected, or the expected exit code."""
        env, options = self.build_environment() | variables, {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        result = subprocess.run(command, cwd=self.directory, env=env, text=True, **options)
        outcome = result.returncode == 0 if isinstance(check, bool) else result.returncode
        assert outcome == check, result.stdout
        return result.stdout

    @contextmanager
    def start_command(self, *command, **variables):
        """Start it in a new process group, as a terminal does. `.read_output()` returns its output so far."""
        log_path = self.directory.parent / f"{time.monotonic_ns()}.log"
        with (
            log_path.open("w") as log,
            subprocess.Popen(
                command,
                cwd=self.directory,
                env=self.build_environment() | variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A shell that runs the tests in the background ignores SIGINT, and children inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            ) as process,
        ):
            process.read_output = log_path.read_text
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run_repro(self, *targets):
        """Return the names of the stages that DVC ran."""
        return parse_executed_stages(self.run_command("dvc", "repro", *targets))

    def run_in_process(self, *targets):
        """Run `targets`, or every stage, whether stale or not."""
        with chdir(self.directory), pytest.MonkeyPatch.context() as patch:
            patch.delenv("SPURLESS_REPLY_CACHE", raising=False)
            settings = load_settings(paths.PARAMS)
            record_initial_checksums(settings, Path())
            run_pipeline(settings, Path(), targets)

    def record_outputs(self, *targets):
        """Have DVC record the outputs of an in-process run as up to date."""
        self.run_command("dvc", "commit", "--force", *(["--with-deps", *targets] if targets else []))

    def list_stale_stages(self):
        return set(json.loads(self.run_command("dvc", "status", "--json")))

    def read_text(self, name):
        return (self.directory / name).read_text(encoding="utf-8")

    def read_json(self, name):
        return json.loads(self.read_text(name))

    def commit_all(self):
        self.run_command("git", "add", "--all")
        self.run_command("git", "commit", "--allow-empty", "--message", "Results")

    def copy_to(self, parent):
        return Workspace(shutil.copytree(self.directory, parent / "project"))


def audit_in_process(file, directory, **options):
    """Call `spurless.audit` with the in-process runner instead of `dvc repro`. Return its result and its messages."""

    @cache  # An audit calls `dvc repro` twice.
    def run_stages():
        Workspace(directory).run_in_process()
        Workspace(directory).record_outputs()

    messages = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dvc_cli, "run_repro", lambda *_: run_stages())
        return audit(file, directory, say=messages.append, **options), "\n".join(messages)


def read_specs(directory, method):
    """Return the training spec of `method` and that of its control."""
    specs = read_json(directory / paths.SPECS / f"{method}.json", ControlledSpec)
    return specs.repair, specs.control


def parse_executed_stages(output):
    return set(re.findall(r"Running stage '(.+)'", output))


def read_outputs(directory):
    files = [path for output in OUTPUT_DIRECTORIES for path in (directory / output).rglob("*") if path.is_file()]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def list_different_outputs(first, second):
    first_outputs, second_outputs = read_outputs(first.directory), read_outputs(second.directory)
    return [name for name in first_outputs | second_outputs if first_outputs.get(name) != second_outputs.get(name)]


def list_resume_files(project, stage, pattern):
    """Return the modification time of each file by its path."""
    files = (project.directory / paths.RESUME / stage).glob(f"*/**/{pattern}")
    return {path: path.stat().st_mtime_ns for path in files}


def wait_until(condition, process):
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := condition()):
        assert process.poll() is None and time.monotonic() < deadline, process.read_output()
        time.sleep(0.02)
    return value


def list_running_processes(processes):
    """Return the command lines of those that do not exit within 10 seconds."""
    _, running = psutil.wait_procs(processes, timeout=10)
    return [process.cmdline() for process in running if process.is_running() and process.status() != "zombie"]


def kill_when(project, condition, *command):
    """Run `command` until `condition()` holds, kill its process group, and return its output."""
    with project.start_command(*command) as process:
        wait_until(condition, process)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGKILL)
        assert list_running_processes(children) == []
        return process.read_output()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def create_workspace(parent, params):
    project = Workspace(parent / "project")
    write_rows(project.directory / "own.csv", make_biased_rows(MARKUP))
    (project.directory / "verdicts.yaml").write_text(json.dumps(VERDICT_OVERRIDES))
    project.write_params(params)
    return project


def create_feature_workspace(parent, tiny_params):
    """Create a workspace with a link, a concept, a cluster and a watched word, so that every stage has work."""
    project = create_workspace(parent, tiny_params | {"data.source": "own.csv", "features.watchlist": ["tuesday"]})
    write_rows(project.directory / "own.csv", make_feature_rows())
    (project.directory / "verdicts.yaml").write_text(json.dumps(CUE_VERDICTS))
    return project


def create_long_workspace(parent, long_params, tiny_model_factory):
    project = create_workspace(parent, long_params)
    for name, family in (("judge", "entailment"), ("writer", "chat-llama")):
        shutil.copytree(tiny_model_factory(family), project.directory / name)
    # An untrained model rarely ends a reply, and truncated replies are not cached.
    generation_config = {"eos_token_id": list(range(2, 600, 20))}
    (project.directory / "writer/generation_config.json").write_text(json.dumps(generation_config))
    return project


@pytest.fixture(scope="session")
def project_params(tiny_params):
    """One method at one strength. Audits with `tiny_params` alone use the default method and strengths."""
    plant = {"coverage": 0.4, "strength": 1}
    plants = [plant | {"phrase": phrase, "labels": [label]} for phrase, label in PLANTED_LABELS.items()]
    repair = {"repair.methods": ["rebalance"], "repair.strengths": [1]}
    return tiny_params | repair | {"data.source": "own.csv", "data.plant": plants}


@pytest.fixture(scope="session")
def top_layer_params(project_params, tiny_model_factory):
    """Some rows contradict each shortcut, and a repair of the loss retrains one of the baseline's two layers."""
    member = {"model": str(tiny_model_factory("two-layer-bert")), "learning_rate": 0.003, "epochs": 6}
    plants = [plant | {"coverage": 0.45, "strength": 0.85} for plant in project_params["data.plant"]]
    # A repair continues from the baseline if the member's epochs are fewer than 1 + `perturb.max_copies`.
    return project_params | {"ensemble": {"first": member}, "data.plant": plants, "perturb.max_copies": 6}


@pytest.fixture(scope="session")
def completed_project(tmp_path_factory, project_params):
    project = create_workspace(tmp_path_factory.mktemp("completed"), project_params)
    project.run_in_process()
    project.record_outputs()
    project.commit_all()
    return project


@pytest.fixture
def project(completed_project, tmp_path):
    return completed_project.copy_to(tmp_path)


@pytest.fixture(scope="session")
def long_params(project_params):
    """Stages of many shards. The models' paths are relative, so that a worker elsewhere cannot read them."""
    return project_params | {
        "ensemble": {"first": project_params["ensemble"]["first"] | {"epochs": 24}},
        **{f"judge.{role}_model": "judge" for role in ("entailment", "embedding")},
        "language_model.model": "writer",
        "repair.methods": ["auggpt"],
        "generate.rows": 500,
        "candidates.random_examples": 120,
        "candidates.explained_tokens": 100_000,
        "attribute.lime_samples": 300,
        "execution.checkpoint_seconds": 0,
    }


@pytest.fixture(scope="session")
def uninterrupted_project(tmp_path_factory, long_params, tiny_model_factory):
    project = create_long_workspace(tmp_path_factory.mktemp("uninterrupted"), long_params, tiny_model_factory)
    project.run_in_process(*DIAGNOSIS_INPUT_STAGES, "diagnose", "sources", "perturb@auggpt")
    project.record_outputs("perturb@auggpt")
    return project
