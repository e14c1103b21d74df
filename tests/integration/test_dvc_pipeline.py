"""dvc.yaml through real DVC: one whole run, and which stages a change makes stale."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks.project import ROOT
from spurless.config import paths
from spurless.config.settings import load_settings
from spurless.pipeline.stages import STAGES
from spurless.project import dvc_cli
from tests.support.workspace import create_workspace, list_different_outputs


def test_dvc_repro_equals_in_process_run_and_is_then_up_to_date(completed_project, project_params, tmp_path):
    project = create_workspace(tmp_path, project_params)
    project.run_repro()
    assert list_different_outputs(project, completed_project) == []
    project.commit_all()
    assert project.run_repro() == set() and project.run_command("git", "status", "--porcelain") == ""


def test_stage_table_matches_dvc_graph_in_dependency_order(project_params, tmp_path):
    project = create_workspace(tmp_path, project_params | {"tests.extra": "own.csv", "repair.more_seeds": [1, 2]})
    settings, graph = load_settings(project.directory / paths.PARAMS), dvc_cli.read_stage_graph(project.directory)
    order = [
        f"{name}@{'-'.join(arguments)}" if arguments else name
        for name, stage in STAGES.items()
        for arguments in stage.list_arguments(settings)
    ]
    order[order.index("ingest_extra")] += "@rows"  # Its `foreach` has one item, which makes a dependency optional.
    assert sorted(order) == sorted(graph)
    assert all(graph[name] <= set(order[:index]) for index, name in enumerate(order))


def test_dvc_status_after_code_edit_lists_only_stages_that_import_it(project, project_params):
    def edit_modules(*names):
        for name in names:
            with (project.directory / "spurless" / name).open("a") as file:
                file.write("# Edited.\n")
        assert project.run_repro("fingerprint") == {"fingerprint"}
        return project.list_stale_stages()

    project.write_params(project_params | {"batch_tokens": 64})
    assert edit_modules("tasks/math/solvers/tree_decoder.py", "execution/console.py") == set()
    page_stages = edit_modules("report/page.py")
    assert page_stages == {"early_report", "report"}
    assert edit_modules("attribution/explain.py") - page_stages == {
        "clusters",
        "attribute@first",
        "sources",
        "explain_repair",
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1, "compare.resamples": "lots"}, "compare.resamples"),
        ({"seed": 1, "task.labels": {"spam": "junk"}}, "task.labels"),
        ({"data.columns.text": "review"}, "has no column 'review'. Its columns are 'text', 'label'."),
    ],
)
def test_dvc_repro_bad_input_stops_in_first_stage(project, project_params, changes, message):
    project.write_params(project_params | changes)
    output = project.run_command("dvc", "repro", check=False)
    assert message in output
    assert "Traceback" not in output and output.count("Running stage") == 1


def test_build_environment_disables_telemetry():
    minimal_env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    code = "import json; from spurless.project import dvc_cli; print(json.dumps(dvc_cli.build_environment()))"
    env = json.loads(subprocess.check_output([sys.executable, "-c", code], env=minimal_env, cwd=ROOT))
    assert (env["DVC_NO_ANALYTICS"], env["PREFECT_SERVER_ANALYTICS_ENABLED"]) == ("1", "false")
