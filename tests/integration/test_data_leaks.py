"""What reaches git objects and DVC remotes. test_audit.py repeats the search of git on a real audit."""

import json
import shutil
import subprocess

import pytest

from benchmarks.project import ROOT
from spurless import init
from spurless.config import paths
from spurless.files import read_yaml
from spurless.project import dvc_cli
from tests.support.legacy_project import FORMAT_1_PROJECT
from tests.support.toy_project import SOURCE, create_copy_stage, create_toy_project, find_in_git_objects, run_dvc

PHRASE = "zanzibar"


@pytest.fixture
def global_dvc_config(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_GLOBAL_CONFIG_DIR", str(directory := tmp_path / "global"))
    (tmp_path / "storage").mkdir()
    directory.mkdir()
    (directory / "config").write_text(
        f"[core]\nremote = team\n['remote \"team\"']\nurl = {tmp_path / 'storage'}\n"
        "[exp]\nauto_push = true\n[studio]\ntoken = studio-secret\n"
    )


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_experiments_with_real_report_outputs_store_no_phrase_in_git(tmp_path, is_upgraded):
    pipeline = read_yaml(ROOT / "dvc.yaml", dict)
    private_files = [SOURCE, "verdicts.yaml", "data/previous.json", "data/catalogue/custom.csv"]
    report = pipeline["stages"]["report"] | {"cmd": "mkdir -p reports && cp -r results/* reports", "params": ["seed"]}
    report["deps"] = [*private_files[:3], "data/catalogue", "results"]
    top_level = {key: value for key, value in pipeline.items() if key != "stages"}
    project = create_toy_project(tmp_path, {"report": report}, **top_level)
    if is_upgraded:
        shutil.copy(FORMAT_1_PROJECT / "gitignore", project / ".gitignore")
        init(project)
    (project / "results/plots").mkdir(parents=True)
    for path in paths.METRICS_FILES:
        (project / "results" / path.name).write_text('{"accuracy": 0.5}')
    plots = [f"plots/{name}.json" for name in ("accuracy", "reliance", "training")]
    point = {"phrase": PHRASE, "loss": 1, "accuracy": 1, "model_and_set": "test", "step": 0}
    for name in (*private_files, *(f"results/{name}" for name in ("report.html", *plots))):
        (project / name).write_text(json.dumps([point]))

    run_dvc(project, "repro")
    dvc_cli.save_experiment(project, "audit-1")
    (project / "results/metrics.json").write_text('{"accuracy": 0.75}')
    copies = [f"--copy-paths={name}" for name in (*private_files, "results")]
    run_dvc(project, "exp", "run", "--temp", "--name", "sweep-1", "--set-param", "seed=1", *copies)

    assert find_in_git_objects(project, [PHRASE, '"accuracy": 0.75']) == {'"accuracy": 0.75'}
    metrics = json.loads(run_dvc(project, "metrics", "diff", "--json", "audit-1", "sweep-1"))
    assert metrics[paths.METRICS.as_posix()]["accuracy"]["diff"] == 0.25
    plot_diff = json.loads(run_dvc(project, "plots", "diff", "--json", "audit-1", "sweep-1"))
    [plot] = plot_diff["data"]["reports/plots/reliance.json"]
    assert set(plot["revisions"]) == {"audit-1", "sweep-1"} and PHRASE in json.dumps(plot)


def test_get_project_remote_ignores_global_default(tmp_path, global_dvc_config):
    project = init(tmp_path / "project")
    assert dvc_cli.get_project_remote(project) is None
    for name, level in (("shared", "--project"), ("private", "--local")):
        run_dvc(project, "remote", "add", level, "--default", name, str(tmp_path / name))
        assert dvc_cli.get_project_remote(project) == name


def test_save_experiment_with_global_auto_push_sends_nothing_and_stores_no_token(tmp_path, global_dvc_config):
    project, origin = create_toy_project(tmp_path / "project", {"copy": create_copy_stage()}), tmp_path / "origin"
    subprocess.run(["git", "clone", "--quiet", "--bare", project, origin], check=True)
    subprocess.run(["git", "remote", "add", "origin", origin], cwd=project, check=True)
    run_dvc(project, "repro")
    dvc_cli.save_experiment(project, "audit-1")
    assert list((tmp_path / "storage").iterdir()) == [] and not (origin / "refs/exps").exists()
    assert find_in_git_objects(project, ["studio-secret"]) == set()
