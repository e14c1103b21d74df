"""`spurless audit`, from the installed wheel."""

import json
import re
import shlex
import shutil
from dataclasses import replace

import polars as pl
import pytest

from spurless import gate
from tests.support.rows import FILLER_WORDS, VERDICT_OVERRIDES, make_reviews, write_table
from tests.support.toy_project import find_in_git_objects, update_params
from tests.support.weekly_audits import PARAMS_COMMENT, SECRET
from tests.support.workspace import Workspace, read_outputs


@pytest.fixture
def user_copy(user, tmp_path):
    """The same environment, with a copy of the project that a test may modify."""
    shutil.copytree(user.project_directory, tmp_path / user.project_directory.name)
    (tmp_path / "env").symlink_to(user.home / "env")
    return replace(user, home=tmp_path)


def run_audit(user, *options):
    """Audit the second week's file again with `options`, and return the standard output."""
    directory = user.project_directory
    return user.run_spurless("audit", directory / "week2.csv", "--out", directory, *options).stdout


def test_audit_first_run_prints_cost_then_diagnosis_before_retraining(user):
    markers = [
        "To download: nothing",
        "Splitting the data",
        "shortcut 'tuesday'",
        "Training with the repair",
        "Report:",
    ]
    offsets = [user.audit_outputs[0].index(marker) for marker in markers]
    assert offsets == sorted(offsets)
    early_report = (user.project_directory / "reports/diagnosis.html").read_text(encoding="utf-8")
    assert "The model relies on 1 shortcut." in early_report


def test_audit_second_file_keeps_settings_and_shows_changes(user):
    assert user.read_json("verdicts.yaml") == VERDICT_OVERRIDES
    params = (user.project_directory / "params.yaml").read_text()
    assert params.startswith(PARAMS_COMMENT) and "lime_samples: 20" in params
    assert "New since audit-1 (1): 'tablet'" in user.audit_outputs[1] and "Gone (1): 'tuesday'" in user.audit_outputs[1]
    diff = json.loads(user.run_in_project("dvc", "metrics", "diff", "audit-1", "audit-2", "--all", "--json").stdout)
    assert diff["reports/metrics.json"]["findings.shortcut"] == {"old": 1, "new": 1, "diff": 0}
    assert any(change.get("diff") for change in diff["reports/metrics.json"].values())


def test_audit_default_repair_is_recommended_and_compared_by_short_headline(user):
    metrics = user.read_json("reports/metrics.json")
    assert metrics["recommended"] == {"baseline": 0, "auto": 1}
    assert all(metrics["auto"]["counter"][key]["accuracy"]["low"] > 0 for key in ("vs_baseline", "vs_random"))
    _, *arguments = shlex.split(re.search(r"Compare: +(.+)", user.audit_outputs[1])[1])
    table = user.run_in_project("dvc", *arguments).stdout
    assert "headline.json" in table and "metrics.json" not in table and len(table.splitlines()) < 20


def test_gate_real_results_supply_every_metric(user):
    checks = {check.name: check for check in gate(user.project_directory).checks}
    assert checks["new shortcuts"].status == "pass" and "results" not in checks
    assert checks["counter accuracy"].value is not None and checks["loss of clean accuracy"].value is not None


def test_git_objects_after_audits_flow_and_sweep_hold_no_phrase_or_text(user_copy):
    """The flow also runs with a default remote in DVC's global configuration, and must not push to it."""
    workspace = Workspace(user_copy.project_directory)
    python, storage = user_copy.home / "env/bin/python", user_copy.home / "storage"
    variables = {"DVC_GLOBAL_CONFIG_DIR": str(user_copy.home / "global")}
    workspace.run_command("dvc", "remote", "add", "--global", "--default", "team", str(storage), **variables)
    update_params(user_copy.project_directory, {"compare.resamples": 250})
    assert "The experiment is audit-3" in workspace.run_command(python, "-m", "flows.run", **variables)
    assert not storage.exists()
    workspace.run_command(python, "-m", "flows.sweep", "-S", "compare.resamples=300")

    # A filler word such as "it" would also match the settings.
    phrases = {finding["phrase"] for finding in user_copy.read_json("reports/shortcuts.json")} - set(FILLER_WORDS)
    texts = pl.read_csv(user_copy.project_directory / "week2.csv")["Body"]
    assert "tablet" in phrases
    private_texts = [*phrases, *VERDICT_OVERRIDES, *texts, SECRET, "onerror"]
    assert find_in_git_objects(user_copy.project_directory, private_texts) == set()
    assert user_copy.run_in_project("git", "ls-files", "--others", "--exclude-standard").stdout == ""
    process = user_copy.run_in_project("dvc", "plots", "diff", "--json", "audit-3", "sweep-1-1")
    plots = json.loads(process.stdout)["data"]
    assert set(plots["reports/plots/reliance.json"][0]["revisions"]) == {"audit-3", "sweep-1-1"}


def test_export_after_source_lost_rows_names_changed_file(user_copy):
    source, before = user_copy.project_directory / "week2.csv", read_outputs(user_copy.project_directory)
    source.write_text("".join(source.read_text().splitlines(keepends=True)[:100]))
    process = user_copy.run_in_project("python", "-m", "stages", "export")
    assert process.returncode == 2 and "week2.csv changed after it was split" in process.stderr
    assert read_outputs(user_copy.project_directory) == before


def test_export_repaired_set_has_source_columns(user):
    repaired = pl.read_parquet(user.project_directory / "data/repaired/train.parquet")
    assert repaired.columns[:5] == ["Ticket", "Body", "Queue", "Note", "spurless_generated"]
    original = pl.read_csv(user.project_directory / "week2.csv", infer_schema=False).rows()
    assert repaired.columns[7:] == ["spurless_logit_offset_negative", "spurless_logit_offset_positive"]
    assert repaired["spurless_source_row"].is_unique().all()  # The default repair replaces the rows that it edits.
    for *cells, generated, number, change in repaired[:, :7].rows():
        ticket, body, queue, note = original[number - 2]
        assert cells == [ticket, cells[1] if generated else body, queue, note] and bool(change) == generated
    assert 0 < repaired["spurless_generated"].sum() < len(repaired)
    assert set(pl.read_csv(user.project_directory / "data/repaired/train.csv")["Note"]) == {f"'={SECRET}"}
    assert re.search(r"Training set: .*train\.parquet \(the training split only", user.audit_outputs[1])
    assert re.search(r"Spreadsheet: .*train\.csv", user.audit_outputs[1])


def test_model_card_lists_tfidf_and_no_phrase_or_path(user):
    card = (user.project_directory / "models/best/README.md").read_text(encoding="utf-8")
    assert f"| tfidf | {user.read_json('reports/metrics.json')['tfidf']['test']['accuracy']:.1%}" in card
    assert "tablet" not in card and str(user.home.parent) not in card


def test_audit_same_file_runs_no_stage_and_records_no_experiment(user_copy):
    output = run_audit(user_copy)
    assert "[0:" not in output and "metrics diff audit-1 audit-2" in output


def test_audit_invalid_file_leaves_project_unchanged(user_copy):
    before = (user_copy.project_directory / "params.yaml").read_bytes()
    (user_copy.home / "week3.csv").write_text("Ticket,Body,Team\n1,a,b\n")
    process = user_copy.run_spurless("audit", "week3.csv", "--out", user_copy.project_directory, exit_code=2)
    assert "no column 'Queue'" in process.stderr
    assert (user_copy.project_directory / "params.yaml").read_bytes() == before
    assert user_copy.list_stale_stages() == set()


def test_upgrade_stops_outdated_project_and_reruns_only_affected_stages(user_copy, monkeypatch):
    # The edited copy shadows the installed package, which other tests share.
    [installed_package] = user_copy.home.glob("env/lib/*/site-packages/spurless")
    package = shutil.copytree(installed_package, user_copy.home / "upgrade/spurless")
    with (package / "report/page.py").open("a", encoding="utf-8") as module:
        module.write("LATER_VERSION = True\n")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    process = user_copy.run_in_project("python", "-m", "stages", "report")
    assert process.returncode == 2 and "spurless init" in process.stderr
    user_copy.run_spurless("init", user_copy.project_directory)
    assert user_copy.list_stale_stages() == {"fingerprint"}
    assert re.findall(r"(?m)^\[\d+:\d\d\] (.*)", run_audit(user_copy)) == ["Writing the report"]
    assert user_copy.list_stale_stages() == set()


def test_audit_user_model_is_not_retrained_before_diagnosis(user_copy):
    model = shutil.copytree(user_copy.project_directory / "models/members/first", user_copy.home / "router")
    assert "possibly seen" in run_audit(user_copy, "--model", "router")
    audited_model = user_copy.project_directory / "models/members/own"
    assert (audited_model / "model.safetensors").read_bytes() == (model / "model.safetensors").read_bytes()
    repair = user_copy.read_json("models/retrained/auto/training.json")
    control = user_copy.read_json("models/controls/auto/training.json")
    assert repair["from_baseline"] and control["from_baseline"] and repair["kept_step"] == control["kept_step"] > 0
    metrics = user_copy.read_json("reports/metrics.json")
    assert metrics["data"]["test_possibly_seen"] == 1 and "vs_baseline" not in metrics["auto"]["test"]
    assert {finding["vote"] for finding in user_copy.read_json("reports/shortcuts.json")} == {None}

    unseen_rows = [(*row.texts, row.label) for row in make_reviews(80, seed=9)]
    write_table(user_copy.home / "unseen.csv", ["body", "queue"], unseen_rows)
    assert "possibly seen" not in run_audit(user_copy, "--test", "unseen.csv")
    assert "vs_baseline" in user_copy.read_json("reports/metrics.json")["auto"]["test"]


def test_clone_from_remote_has_results_verdicts_and_history(user_copy):
    for command in (
        ("git", "config", "user.name", "test"),
        ("git", "config", "user.email", "test@localhost"),
        ("dvc", "add", "week2.csv"),
        ("dvc", "remote", "add", "--default", "storage", user_copy.home / "remote"),
        ("git", "add", "week2.csv.dvc"),
        ("git", "commit", "--all", "--message", "Share"),
        ("dvc", "push"),
        ("git", "clone", ".", user_copy.home / "colleague" / user_copy.project_directory.name),
    ):
        assert (process := user_copy.run_in_project(*command)).returncode == 0, process.stderr
    clone = replace(user_copy, home=user_copy.home / "colleague")
    (clone.home / "env").symlink_to(user_copy.home / "env")
    assert clone.run_in_project("dvc", "pull").returncode == 0
    clone.run_spurless("init", clone.project_directory)
    assert clone.list_stale_stages() == set()
    assert read_outputs(clone.project_directory) == read_outputs(user_copy.project_directory)
    assert clone.read_json("verdicts.yaml") == VERDICT_OVERRIDES
    assert clone.read_json("data/previous.json")["experiment"] == "audit-1"


def test_dvc_gc_keeps_latest_results_and_all_metrics(user_copy):
    cached_file_count = len(list((user_copy.project_directory / ".dvc/cache/files").glob("*/*/*")))
    assert user_copy.run_in_project("dvc", "gc", "--workspace", "--force").returncode == 0
    assert len(list((user_copy.project_directory / ".dvc/cache/files").glob("*/*/*"))) < 0.75 * cached_file_count
    assert user_copy.list_stale_stages() == set()
    assert "test.accuracy" in user_copy.run_in_project("dvc", "metrics", "diff", "audit-1", "audit-2").stdout
