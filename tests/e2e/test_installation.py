"""The installed package: the README's commands from the wheel, and an audit from a local git URL."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

from benchmarks.project import ROOT
from spurless import gate
from spurless.config import paths
from spurless.evaluation.history import read_previous_snapshot
from spurless.project import git, template
from tests.support.legacy_project import create_legacy_project
from tests.support.manual import extract_commands


def commit_working_tree(directory):
    """Create a repository in `directory` with the checkout's current files, including uncommitted changes."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = [name for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0") if name]
    for name in (name for name in names if (ROOT / name).is_file()):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, directory / name)
    git.commit_paths(directory, ["."], "Working tree")
    return directory


def test_readme_commands_on_completed_audit_succeed(user, tmp_path):
    """The `user` fixture has already run `audit` from the wheel."""
    shutil.copytree(user.project_directory, tmp_path / "audit")
    shutil.copy(user.home / "week1.csv", tmp_path / "tickets.csv")
    (tmp_path / "env").symlink_to(user.home / "env")
    for name in ("output.txt", "reference.txt"):
        (tmp_path / name).write_text("The card has not arrived.\n")
    expected = {"check": "Queue", "score": "100.00", "gate": "new shortcuts", "explain": "arrived"}
    for name, *arguments in extract_commands(ROOT / "README.md"):
        if name != "audit":
            exit_code = int(name == "gate" and not gate(user.project_directory).passed)
            completed = replace(user, home=tmp_path).run_spurless(name, *arguments, exit_code=exit_code)
            assert expected.pop(name) in completed.stdout
    assert not expected


def test_wheel_contains_every_data_file_of_the_package(user):
    [wheel] = user.home.glob("*.whl")
    files = [file for file in template.list_files(template.PACKAGE_DIRECTORY) if file.suffix != ".py"]
    expected = {file.relative_to(ROOT).as_posix() for file in files}
    with zipfile.ZipFile(wheel) as archive:
        assert "spurless/features/concepts.yaml" in expected and expected <= set(archive.namelist())


def test_audit_installed_from_git_url_upgrades_legacy_project(user, tiny_params, tmp_path, monkeypatch):
    """Only spurless is installed again, into a directory that shadows the wheel's copy."""
    requirement, target = f"spurless @ git+{commit_working_tree(tmp_path / 'repository').as_uri()}", tmp_path / "site"
    options = ["--python", user.home / "env/bin/python", "--no-deps", "--target", target]
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", *options, requirement], check=True)
    monkeypatch.setenv("PYTHONPATH", str(target))
    assert str(target) in user.run_in_project("python", "-c", "import spurless; print(spurless.__file__)").stdout

    project = create_legacy_project(tmp_path / "project")
    assignments = [f"--set={key}={json.dumps(value)}" for key, value in tiny_params.items()]
    output = user.run_spurless("audit", user.home / "week1.csv", "--out", project, *assignments).stdout
    assert "shortcut 'tuesday'" in output and "Gone (1): 'tablet'" in output
    assert read_previous_snapshot(project).experiment == "audit-2" and (project / paths.REPORT).is_file()
    wheel_manifest = template.read_manifest(user.project_directory)
    assert template.read_manifest(project) == wheel_manifest
