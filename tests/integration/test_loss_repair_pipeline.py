"""One in-process run whose repair adds no rows, retrains only the top layer and is exported at a partial strength."""

import pytest
lazy from transformers import pipeline

from spurless.config import paths
from spurless.evaluation.predictions import Prediction
from spurless.examples import Example
from spurless.files import read_records
from tests.support.rows import make_reviews, write_rows
from tests.support.workspace import create_workspace

STRENGTH = 0.9


@pytest.fixture(scope="module")
def project(tmp_path_factory, top_layer_params):
    changes = {"repair.methods": ["reweight", "random"], "repair.strengths": [STRENGTH], "tests.extra": "extra.csv"}
    changes |= {"compare.constraints": [{"metric": "extra.accuracy", "min": 0.5}], "compare.max_f1_loss": 0.2}
    project = create_workspace(tmp_path_factory.mktemp("reweight"), top_layer_params | changes)
    write_rows(project.directory / "extra.csv", make_reviews(60, seed=3))
    project.run_in_process()
    return project


@pytest.fixture(scope="module")
def metrics(project):
    return project.read_json(paths.METRICS)


def test_weights_only_method_is_recommended_as_repair(project, metrics):
    assert read_records(project.directory / paths.NEW_ROWS / "reweight.parquet", Example) == []
    assert metrics["recommended"] == {"baseline": 0, "reweight": 1, "random": 0}
    assert metrics["reweight"]["strength"] == project.read_json(paths.HEADLINE)["recommended"]["strength"] == STRENGTH
    for reference in ("vs_baseline", "vs_random"):
        assert metrics["reweight"]["planted_counter"][reference]["accuracy"]["low"] > 0
    assert "reweight" in project.read_text(paths.BEST / "README.md")


def test_repair_and_control_train_same_layers_for_same_steps(project):
    repair, control = (
        project.read_json(parent / "reweight" / paths.TRAINING_RECORD) for parent in (paths.RETRAINED, paths.CONTROLS)
    )
    assert repair.pop("checks") != control.pop("checks")
    assert repair == control and repair["frozen_layers"] == 1 and repair["kept_step"] > 0


def test_random_in_methods_repeats_first_control(metrics):
    assert metrics["random"] == metrics["controls"]["reweight"] != metrics["baseline"]


def test_best_model_in_plain_transformers_gives_evaluated_probabilities(project):
    rows = read_records(project.directory / paths.INTERNAL_TEST, Example)
    predictions = read_records(project.directory / paths.PREDICTIONS, Prediction)
    by_id = {row.row_id: row for row in predictions if (row.model, row.set) == ("reweight", "test")}
    classify = pipeline("text-classification", str(project.directory / paths.BEST), device="cpu")
    for row, output in zip(rows, classify([row.texts[0] for row in rows]), strict=True):
        assert output["label"] == by_id[row.id].prediction
        assert output["score"] == pytest.approx(max(by_id[row.id].probabilities), abs=1e-4)


def test_constrained_test_set_is_reported_on_half_that_took_no_part(project, metrics):
    predictions = read_records(project.directory / paths.PREDICTIONS, Prediction)
    reported, selection = ({row.row_id for row in predictions if row.set == x} for x in ("extra", "selection-extra"))
    assert reported.isdisjoint(selection) and len(reported | selection) == 60
    assert 0 < metrics["reweight"]["extra"]["rows"] == len(reported) < 60
