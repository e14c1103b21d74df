"""The flows and DVC's experiments, through real DVC and real Prefect servers."""

import json
import os
import re
import signal
import sys

import psutil
import pytest
from filelock import FileLock

from spurless.config import paths
from tests.support.chat_server import generate_default_response
from tests.support.prefect_database import query_prefect
from tests.support.workspace import (
    FLOW,
    Workspace,
    list_different_outputs,
    list_resume_files,
    list_running_processes,
    parse_executed_stages,
    read_outputs,
    wait_until,
)

# Each of two stages waits for the other's file, so they finish only if they run concurrently, under any load.
RENDEZVOUS_STAGES = """
  rendezvous:
    foreach: {first: second, second: first}
    do:
      cmd: touch ../${key}.started && timeout 300 sh -c 'until test -e ../${item}.started; do sleep 0.1; done'
      params: [seed]
"""


def test_flow_with_parallel_stages_equals_in_process_run(project, project_params, tiny_model_factory, tmp_path):
    second = {"roberta": {"model": str(tiny_model_factory("roberta")), "learning_rate": 0.003}}
    (project.directory / "extra.csv").write_text("text,label\nthe lobby was great,positive\nso rude,negative\n")
    changes = {"seed": 1, "repair.more_seeds": [1], "tests": {"extra": "extra.csv"}}
    project.write_params(project_params | changes | {"ensemble": project_params["ensemble"] | second})
    (project.directory / "dvc.yaml").write_text(project.read_text("dvc.yaml") + RENDEZVOUS_STAGES)
    reference, old_metrics = project.copy_to(tmp_path / "reference"), project.read_json(paths.METRICS)
    output = project.run_command(*FLOW, "--jobs", "3")
    (reference.directory / paths.PARAMS).write_text(project.read_text(paths.PARAMS))  # With the new model's checksum.
    reference.run_in_process()
    stale_stages = reference.list_stale_stages()
    assert parse_executed_stages(output) == stale_stages >= {"rendezvous@first", "retrain_again@rebalance-1"}
    assert list_different_outputs(project, reference) == []
    assert project.list_stale_stages() == set() and "Traceback" not in output

    [(table,)] = query_prefect(project, "SELECT data FROM artifact WHERE key = 'spurless-metrics'")
    rows = {row["metric"]: row for row in json.loads(json.loads(table))}
    old, new = (values["baseline"]["counter"]["accuracy"] for values in (old_metrics, project.read_json(paths.METRICS)))
    assert rows["baseline.counter.accuracy"]["change"] == pytest.approx(new - old)
    assert rows["members.roberta.test.accuracy"]["before"] is None

    output = project.run_command(*FLOW)
    assert "Everything is up to date" in output and "Task run" not in output


def test_flow_targets_limit_run_and_bad_input_is_not_retried(project, project_params):
    project.write_params(project_params | {"compare.resamples": 300})
    assert parse_executed_stages(project.run_command(*FLOW, "compare", "train")) == {"compare"}
    assert project.list_stale_stages() == {"explain_repair", "export", "report"}
    assert "no_such_stage" in project.run_command(*FLOW, "no_such_stage", check=2)
    project.write_params(project_params | {"data.columns.text": "review"})
    output = project.run_command(*FLOW, check=2)
    assert output.count("has no column 'review'") == output.count("Running stage") == 1 and "Traceback" not in output
    assert "has no column" not in query_prefect(project, None)


def test_flow_transient_error_is_retried(project, project_params, chat_server):
    chat_server.answer = lambda body: (503, {}) if len(chat_server.requests) == 1 else generate_default_response(body)
    endpoint = {"judge.by": "language_model", "language_model.url": chat_server.url, "endpoint.retries": 0}
    project.write_params(project_params | endpoint)
    output = project.run_command(*FLOW, "judge")
    assert output.count("Running stage 'judge'") == 2 and "judge" not in project.list_stale_stages()


def test_flow_locked_project_exits_with_error(project):
    (project.directory / paths.LOCAL).mkdir(parents=True, exist_ok=True)
    with FileLock(project.directory / paths.LOCAL / "audit.lock"):
        assert "Another audit is running" in project.run_command(*FLOW, check=2)


@pytest.mark.parametrize(
    ("send_signal", "signal_number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_flow_after_signal_leaves_no_process(cpu_only, project, project_params, send_signal, signal_number):
    long_training = {"ensemble.first.epochs": 3000, "train.devices": 2, "execution.checkpoint_seconds": 0}
    project.write_params(project_params | long_training)
    with project.start_command(*FLOW) as flow:
        wait_until(lambda: list_resume_files(project, "train@first", "*.ckpt"), flow)
        children = psutil.Process(flow.pid).children(recursive=True)
        assert sum(child.cmdline()[-2:] == ["train", "first"] for child in children) == 2
        send_signal(flow.pid, signal_number)
        assert flow.wait(120) != 0
        assert list_running_processes(children) == [] and "Traceback" not in flow.read_output()


def test_dvc_diffs_after_experiment_show_changed_parameter(project):
    project.run_command("dvc", "exp", "run", "-S", "evaluate.probe_rows=40")
    changes = json.loads(project.run_command("dvc", "metrics", "diff", "--json"))["reports/metrics.json"]
    assert changes["baseline.shuffled.rows"]["new"] == 40
    plots = json.loads(project.run_command("dvc", "plots", "diff", "--json"))["data"]
    assert {"HEAD", "workspace"} == set(plots["reports/plots/accuracy.json"][0]["revisions"])


def test_sweep_compares_experiments_and_leaves_workspace_unchanged(project):
    project.run_command("git", "rm", "--cached", "own.csv", "verdicts.yaml")
    project.run_command("git", "commit", "--message", "Keep the texts out of git")
    sweep, status = (sys.executable, "-m", "flows.sweep"), project.run_command("git", "status", "--porcelain")
    assert "evaluate.probe_rows" in project.run_command(*sweep, "-S", "evaluate.probe_rows=40,lots", check=2)
    output = project.run_command(*sweep, "-S", "evaluate.probe_rows=40", "--seeds", "2")
    assert output.count("Running stage 'train@first'") == 1
    assert sorted(project.run_command("dvc", "exp", "list", "--name-only").split()) == ["sweep-1-1", "sweep-1-2"]
    diff = project.run_command("dvc", "metrics", "diff", "--json", "--all", "sweep-1-1", "sweep-1-2")
    scores = json.loads(diff)[paths.METRICS.as_posix()]
    assert scores["baseline.shuffled.rows"]["new"] == 40
    mean = 50 * (scores["rebalance.test.accuracy"]["old"] + scores["rebalance.test.accuracy"]["new"])
    assert re.search(rf"evaluate.probe_rows=40 +rebalance +2 +\S+ \+/- \S+ +{mean:.1f} \+/- ", output)
    assert project.run_command("git", "status", "--porcelain") == status and project.list_stale_stages() == set()


def test_flow_with_remote_restores_every_artifact_in_new_clone(project, tmp_path):
    project.run_command("dvc", "remote", "add", "--default", "storage", str(tmp_path / "remote"))
    project.commit_all()
    project.run_command(*FLOW)
    project.run_command("git", "clone", ".", str(tmp_path / "clone"))
    clone = Workspace(tmp_path / "clone")
    clone.run_command("dvc", "pull")
    assert list_different_outputs(clone, project) == [] and len(read_outputs(clone.directory)) > 40
    assert clone.run_repro() == set()
