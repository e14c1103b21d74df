"""One flow run and one kill-and-resume, through real DVC and a real Prefect server."""

import re

from spurless.config import paths
from tests.support.prefect_database import query_prefect
from tests.support.rows import CUE_WORDS, CUE_WORDS_BY_LABEL, PLANTED_LABELS
from tests.support.workspace import FLOW, kill_when, list_resume_files, parse_executed_stages, read_outputs


def test_flow_with_gate_sets_exit_code_and_sends_prefect_no_text(project, project_params):
    gate = {"gate.min_counter_accuracy": None, "gate.max_accuracy_loss": 1}
    project.write_params(project_params | gate | {"compare.resamples": 300})
    output = project.run_command(*FLOW, "--gate")
    assert "spurless gate: passed" in output
    assert parse_executed_stages(output) == {"compare", "explain_repair", "export", "report"}
    findings = project.read_text(paths.SHORTCUTS).replace('"decided_by": "user"', '"decided_by": "evidence"')
    (project.directory / paths.SHORTCUTS).write_text(findings)
    (project.directory / paths.VERDICTS).write_text("{}")
    project.record_outputs()
    assert "Rule in verdicts.yaml on" in project.run_command(*FLOW, "--gate", check=1)
    assert len(query_prefect(project, "SELECT id FROM artifact WHERE key = 'spurless-gate'")) == 2
    query = "SELECT data FROM artifact UNION SELECT message FROM log UNION SELECT message FROM flow_run_state"
    messages = query_prefect(project, query)
    assert len(messages) > 5
    assert not re.search("|".join([*PLANTED_LABELS, *CUE_WORDS, *CUE_WORDS_BY_LABEL]), str(messages))


def test_killed_training_resumes_to_uninterrupted_model(project, project_params):
    expected = read_outputs(project.directory)
    project.write_params(project_params | {"execution.checkpoint_seconds": 0})
    command = ("dvc", "repro", "--force", "--single-item", "train@first")
    kill_when(project, lambda: list_resume_files(project, "train@first", "*.ckpt"), *command)
    assert not (project.directory / paths.MEMBERS / "first").exists()
    assert re.search(r"resuming from step [1-9]", project.run_command(*command))
    assert read_outputs(project.directory) == expected
