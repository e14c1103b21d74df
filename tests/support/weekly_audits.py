"""A user who installs the wheel in a clean environment and audits two weeks' exports."""

import json
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from benchmarks.project import ROOT
from tests.support.commands import run_spurless
from tests.support.rows import PLANTED_LABELS, VERDICT_OVERRIDES, make_biased_rows, write_table

MARKUP = "</script><img src=x onerror=alert(1)>"
SECRET = "hunter2"
PARAMS_COMMENT = "# Ask Monday's rota before changing this.\n"


@dataclass
class UserEnvironment:
    home: Path
    audit_outputs: list[str]

    @property
    def project_directory(self):
        return self.home / "my audit"

    def run_spurless(self, *arguments, **options):
        """Run the installed `spurless` command in `home`."""
        return run_spurless(*arguments, program=[self.home / "env/bin/spurless"], cwd=self.home, **options)

    def run_in_project(self, program, *arguments):
        """Run `program`, from the environment if it is installed there, in the project directory."""
        command = [shutil.which(program, path=self.home / "env/bin") or program, *arguments]
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace"}
        return subprocess.run(command, cwd=self.project_directory, **options)

    def read_json(self, name):
        return json.loads((self.project_directory / name).read_bytes())

    def list_stale_stages(self):
        return set(json.loads(self.run_in_project("dvc", "status", "--json").stdout))


def write_export(path, planted_words):
    """Write a ticket export to `path`, with each of `planted_words` in 70% of its label's rows."""
    rng, rows = random.Random(0), []
    for number, row in enumerate(make_biased_rows(MARKUP)):
        prefix = [word for word in planted_words if PLANTED_LABELS[word] == row.label and rng.random() < 0.7]
        rows.append((number, " ".join([*prefix, *row.texts]), row.label, f"={SECRET}"))
    return write_table(path, ["Ticket", "Body", "Queue", "Note"], rows)


def install_wheel(home):
    """Build the wheel in `home`, and install it with its pinned dependencies in the new environment `home/env`."""
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home], cwd=ROOT, check=True)
    [wheel] = home.glob("*.whl")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--no-project", "--python", sys.executable, home / "env"], check=True)
    options = ["--python", home / "env/bin/python", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*uv, "pip", "install", *options, wheel], check=True)


@pytest.fixture(scope="session")
def user(tmp_path_factory, tiny_params):
    """The environment and project after two audits. Tests must copy whatever they modify."""
    user = UserEnvironment(tmp_path_factory.mktemp("home"), [])
    directory = user.project_directory
    install_wheel(user.home)
    user.run_spurless("init", directory)
    (directory / "verdicts.yaml").write_text(json.dumps(VERDICT_OVERRIDES))
    overrides = [part for key, value in tiny_params.items() for part in ("--set", f"{key}={json.dumps(value)}")]
    first_export = write_export(user.home / "week1.csv", ["tuesday"])
    user.audit_outputs.append(user.run_spurless("audit", first_export.name, "--out", directory.name, *overrides).stdout)
    (directory / "params.yaml").write_text(PARAMS_COMMENT + (directory / "params.yaml").read_text())
    second_export = write_export(directory / "week2.csv", ["tablet"])
    user.audit_outputs.append(user.run_spurless("audit", second_export, "--out", directory).stdout)
    yield user
    shutil.rmtree(user.home / "env")
