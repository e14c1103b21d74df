"""The training rows and step counts that follow from a token budget."""

from dataclasses import replace

import pytest

from spurless.examples import group_by_label
from spurless.training.plan import plan_member_training, plan_repair_training
from spurless.training.spec import TrainingSpec
from tests.support.rows import make_reviews, make_row, make_settings

ROWS = make_reviews(4000) + [make_row(f"rare {index}", label="rare") for index in range(12)]
ADDED = [replace(row, id=f"copy of {row.id}", source_id=row.id) for row in ROWS[:50]]
LOW_BUDGET = {f"ensemble.{name}.token_budget": 1000 for name in ("minilm", "distilbert")} | {"repair.steps": 10}


def test_plan_member_training_over_budget_subsamples_only_unaudited_members():
    audited, other = (plan_member_training(ROWS, name, make_settings(LOW_BUDGET)) for name in ("minilm", "distilbert"))
    assert audited.rows == ROWS and audited.steps * 32 >= len(ROWS)
    assert len(other.rows) < 1100 and len(group_by_label(other.rows)["rare"]) == 10


def test_plan_repair_training_within_budget_keeps_the_baseline_step_count():
    settings = make_settings({})
    plan = plan_repair_training(ROWS, TrainingSpec(ADDED), settings)
    baseline_plan = plan_member_training(ROWS, "minilm", settings)
    assert (plan.rows, plan.steps, plan.from_baseline) == (ROWS + ADDED, baseline_plan.steps, False)


def test_plan_repair_training_over_budget_fine_tunes_the_baseline_on_added_and_source_rows():
    plan = plan_repair_training(ROWS, TrainingSpec(ADDED), make_settings(LOW_BUDGET))
    assert (plan.from_baseline, plan.steps, len(plan.rows)) == (True, 10, 320)
    assert {*ADDED, *ROWS[:50]} <= set(plan.rows)


def test_plan_repair_training_omits_replaced_rows():
    spec = TrainingSpec(ADDED, sample_weights={row.source_id: 0 for row in ADDED})
    assert plan_repair_training(ROWS, spec, make_settings({}), 6).rows == ROWS[50:] + ADDED
    plan = plan_repair_training(ROWS, spec, make_settings(LOW_BUDGET), 6)
    assert set(ADDED) <= set(plan.rows) and set(ROWS[:50]).isdisjoint(plan.rows) and plan.frozen_layers == 0


@pytest.mark.parametrize(
    ("is_pair", "overrides", "freezable_layers", "expected"),
    [(False, {}, 6, 5), (True, {}, 6, 4), (False, {"repair.top_layers": 3}, 6, 3), (True, {}, 2, 0), (False, {}, 0, 0)],
)
def test_plan_repair_training_of_loss_over_budget_freezes_lower_layers(is_pair, overrides, freezable_layers, expected):
    rows = [row.replace_texts(row.texts * (1 + is_pair)) for row in ROWS]
    spec = TrainingSpec(sample_weights={ROWS[0].id: 2})
    plan = plan_repair_training(rows, spec, make_settings(LOW_BUDGET | overrides), freezable_layers)
    assert (plan.from_baseline, plan.frozen_layers, plan.spec) == (True, expected, spec)
    assert (set(plan.rows) == set(rows) and plan.steps * 32 >= len(rows)) if expected else plan.steps == 10


def test_plan_repair_training_of_loss_with_many_added_rows_freezes_no_layer():
    added = [replace(row, id=f"copy of {row.id}", source_id=row.id) for row in ROWS[:1000]]
    spec = TrainingSpec(added, sample_weights={ROWS[0].id: 2})
    assert plan_repair_training(ROWS, spec, make_settings(LOW_BUDGET), 6).frozen_layers == 0


@pytest.mark.parametrize("is_trained", [False, True])
def test_plan_repair_training_from_pretrained_weights_applies_unless_user_trained_the_model(is_trained):
    settings = make_settings(LOW_BUDGET | {"ensemble.minilm.trained": is_trained})
    plan = plan_repair_training(ROWS, TrainingSpec(ADDED, initial_weights="pretrained"), settings, 6)
    assert plan.from_baseline == is_trained
    assert plan.steps == (10 if is_trained else plan_member_training(ROWS, "minilm", settings).steps)
