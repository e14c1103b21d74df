"""The pipeline's results on tiny models, through the in-process runner.

After a run, `dvc status` lists the stages whose inputs or outputs changed, which are those that DVC would have run.
"""

import csv
import json
import logging
import re

import pytest
lazy from transformers import pipeline

from spurless import SpurlessError
from spurless.config import paths
from spurless.pipeline.runner import run_pipeline
from spurless.pipeline.stages import STAGES
from tests.support.rows import CUE_WORDS_BY_LABEL, PLANTED_LABELS, make_reviews, make_settings, write_table
from tests.support.workspace import MARKUP

FINAL_STAGES = ("evaluate", "compare", "explain_repair", "export", "report")


def list_leaves(value):
    return [leaf for child in value.values() for leaf in list_leaves(child)] if isinstance(value, dict) else [value]


def read_weights(project, model):
    return (project.directory / "models" / model / "model.safetensors").read_bytes()


def test_run_pipeline_planted_shortcuts_recommends_repair(completed_project):
    findings = completed_project.read_json(paths.SHORTCUTS)[:2]
    assert {finding["phrase"]: finding["label"] for finding in findings} == PLANTED_LABELS
    assert all(finding["verdict"] == "shortcut" and finding["relied_on"] for finding in findings)
    metrics = completed_project.read_json(paths.METRICS)["rebalance"]
    for reference in ("vs_baseline", "vs_random"):
        assert metrics["planted_counter"][reference]["accuracy"]["low"] > 0
    assert metrics["without_shortcuts"]["rows"] == metrics["test"]["rows"]
    assert "with the shortcuts removed" in completed_project.read_text(paths.REPORT)
    assert read_weights(completed_project, "best") == read_weights(completed_project, "retrained/rebalance")


def test_best_model_loads_with_plain_transformers(completed_project):
    classify = pipeline("text-classification", str(completed_project.directory / paths.BEST))
    predictions = classify([f"the room was {cue} {MARKUP}" for cue in ("great", "awful")])
    assert [prediction["label"] for prediction in predictions] == ["positive", "negative"]


def test_outputs_contain_only_numbers_and_escaped_text(completed_project):
    assert {type(leaf) for leaf in list_leaves(completed_project.read_json(paths.METRICS))} == {int, float}
    page = completed_project.read_text(paths.REPORT)
    assert "&lt;b&gt;a&amp;b" in page and "a&b" not in page
    tracked_files = completed_project.run_command("git", "ls-files", "reports", "models", "data/derived")
    assert tracked_files.split() == ["reports/headline.json", "reports/metrics.json"]


def test_run_pipeline_member_added_then_removed_retrains_only_it(project, project_params, tiny_model_factory):
    second = {"second": {"model": str(tiny_model_factory("roberta")), "learning_rate": 0.003}}
    project.write_params(project_params | {"ensemble": project_params["ensemble"] | second})
    stages = [name for name in STAGES if name not in ("train", "retrain")]
    project.run_in_process("train@second", *stages)
    assert {stage for stage in project.list_stale_stages() if "train" in stage} == {"train@second"}
    assert "accuracy" in project.read_json(paths.METRICS)["members"]["second"]["test"]
    assert project.read_json(paths.SHORTCUTS)[0]["vote"] is not None
    project.write_params(project_params)
    # Each stage deletes the removed member's outputs from the directories that DVC hashes as its dependencies.
    for stage, directory in (("clusters", paths.MEMBERS), ("select", paths.INTERVENTIONS)):
        project.run_in_process(stage)
        assert [path.stem for path in (project.directory / directory).iterdir()] == ["first"]
    project.run_in_process(*stages)
    assert project.list_stale_stages() == set()


def test_run_pipeline_further_seed_retrains_compared_models(project, project_params):
    expected = project.read_json(paths.METRICS)["rebalance"]["planted_counter"]
    project.write_params(project_params | {"repair.more_seeds": [1]})
    project.run_in_process("train_again", "retrain_again", *FINAL_STAGES)
    trainings = {"train_again@1", "retrain_again@rebalance-1"}
    assert project.list_stale_stages() == {*trainings, *FINAL_STAGES}
    result = project.read_json(paths.METRICS)["rebalance"]["planted_counter"]
    assert result.pop("over_seeds")["vs_baseline"]["accuracy"]["value"] > 0 and result == expected
    for parent in ("retrained", "controls"):
        assert read_weights(project, f"{parent}/rebalance") != read_weights(project, f"{parent}/rebalance-1")
    assert re.search(r"points \(\S+ to \S+\) over 2 training seeds", project.read_text(paths.REPORT))
    project.write_params(project_params)
    project.run_in_process(*FINAL_STAGES)
    assert project.list_stale_stages() == set()


def test_run_pipeline_all_shortcuts_overridden_keeps_baseline(project):
    (project.directory / paths.VERDICTS).write_text(project.read_text(paths.VERDICTS).replace("shortcut", "genuine"))
    project.run_in_process(*(name for name in STAGES if name != "train"))
    assert not any(
        stage.startswith(("train@", "clusters", "screen", "judge", "intervene@", "attribute@"))
        for stage in project.list_stale_stages()
    )
    metrics = project.read_json(paths.METRICS)
    assert (metrics["recommended"]["baseline"], metrics["findings"]["shortcut"]) == (1, 0)
    assert "counter" not in metrics["baseline"]


def test_run_pipeline_coba_through_endpoint_reaches_every_output(
    project, project_params, chat_server, tiny_model_factory, monkeypatch, caplog, capfd
):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("SPURLESS_API_KEY", "secret-key")
    coba = {"repair.methods": ["coba"], "language_model.url": chat_server.url, "judge.by": "language_model"}
    coba |= {"generate.rows": 300, "repair.contrastive_weight": 0.1}
    project.write_params(project_params | coba | {"quality.perplexity_model": str(tiny_model_factory("chat-llama"))})
    project.run_in_process(*(name for name in STAGES if name != "train"))
    metrics = project.read_json(paths.METRICS)["coba"]
    new_rows = metrics["new_rows"]
    assert new_rows["flipped"] == new_rows["attempts"]["kept"] > 100 and new_rows["attempts"]["unchanged"] > 0
    assert new_rows["spurious_kept"] == 1 and 0 < new_rows["bleu"] < 100 and new_rows["perplexity"] > 1
    assert metrics["planted_counter"]["vs_baseline"]["accuracy"]["low"] > 0
    with (project.directory / "data/repaired/train.csv").open(encoding="utf-8-sig", newline="") as file:
        flips = [row for row in csv.DictReader(file) if " to " in row["spurless_change"]]
    assert len(flips) == new_rows["flipped"]
    assert all(set(row["text"].split()) & set(CUE_WORDS_BY_LABEL[row["label"]]) for row in flips)
    page = project.read_text(paths.REPORT)
    assert "How coba wrote its flips" in page and "a&b" not in page
    assert "secret-key" not in caplog.text + "".join(capfd.readouterr())
    assert not any(b"secret-key" in path.read_bytes() for path in project.directory.rglob("*") if path.is_file())
    assert (project.directory / paths.REPLIES).exists()
    assert "replies" not in project.run_command("git", "status", "--porcelain", "-uall")
    request_count = len(chat_server.requests)
    project.run_in_process("perturb@coba")
    assert len(chat_server.requests) == request_count


def test_run_pipeline_pairs_without_findings_writes_only_to_new_directory(tiny_params, tmp_path, monkeypatch):
    rows = zip(make_reviews(200), make_reviews(200, seed=1), strict=True)
    pairs = [(first.texts[0], second.texts[0], "xyz"[index % 3]) for index, (first, second) in enumerate(rows)]
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "pairs.csv", ["a", "b", "label"], pairs)
    (tmp_path / "extra.csv").write_text("a,b,label\nthe room,was great,x\nthe app,was poor,y\n")
    data = {"data.source": "pairs.csv", "data.columns": {"text": "a", "pair": "b", "label": "label"}}
    run_pipeline(make_settings(tiny_params | data | {"tests": {"extra": "extra.csv"}}), tmp_path / "output")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["extra.csv", "output", "pairs.csv"]
    assert json.loads((tmp_path / "output" / paths.SHORTCUTS).read_bytes()) == []
    baseline = json.loads((tmp_path / "output" / paths.METRICS).read_bytes())["baseline"]
    assert {"extra", "first_only", "second_only"} <= set(baseline)
    assert set(baseline["test"]["class_accuracy"]) == set("xyz")


@pytest.mark.parametrize(
    ("changes", "targets", "message"),
    [({"train.devices": 2}, (), "train.devices must be 1"), ({}, ["train@other"], "'train@other' is not one of")],
)
def test_run_pipeline_invalid_arguments_raises_before_writing(tmp_path, changes, targets, message):
    with pytest.raises(SpurlessError, match=message):
        run_pipeline(make_settings(changes), tmp_path / "output", targets)
    assert not (tmp_path / "output").exists()
