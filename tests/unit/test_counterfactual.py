"""`counterfactual` and `auto`, combined methods, and the control of each."""

from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest

from spurless.examples import group_by_label
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.repair.combination import merge_results
from spurless.repair.results import RepairResult
from spurless.training.plan import plan_repair_training
from tests.support.feature_rows import (
    RELIGION_TERMS,
    add_pronouns,
    append_link,
    append_terms,
    compute_rate_gap,
    edit_rows,
    find_candidates_by_name,
    get_cue_words,
    make_pairs,
    make_short_sentences,
)
from tests.support.rows import make_repair_context, make_reviews, make_row, make_settings, run_repair, run_with_control

TABLET = Association(Phrase("tablet"), ("negative",))
ROW_FACTORIES = {
    "tablet": lambda seed: edit_rows(make_reviews(400, seed), append_tablet, {"negative": 0.5, "positive": 0.02}),
    "pattern:link": lambda seed: edit_rows(make_reviews(400, seed), append_link, {"negative": 0.4, "positive": 0.02}),
    "concept:religion": lambda seed: append_terms(make_short_sentences(400, seed), RELIGION_TERMS, 6),
    "concept:gender": lambda seed: add_pronouns(make_short_sentences(400, seed)),
}
METHODS = [
    "auto",
    "logit_adjustment",
    "reweight",
    "counterfactual",
    "rebalance",
    "reweight+counterfactual",
    "rebalance+counterfactual",
    "counterfactual+rebalance+logit_adjustment",
]
EXTRA_EXAMPLES = [make_row(f"{text} tablet") for text in ("a great", "a lovely", "the superb", "this great")]


def append_tablet(text, _rng):
    return f"{text} tablet"


@pytest.fixture(scope="module")
def make_context(train_model):
    """A function from rows and shortcuts to a context whose baseline has learned the cue words and no shortcut."""
    baseline = train_model(make_reviews(400))

    def create_context(train, shortcuts=(TABLET,), **fields):
        fields |= {"shortcuts": shortcuts, "load_baseline": lambda: baseline, "validation_rows": train}
        return make_repair_context("counterfactual", train, **fields)

    return create_context


def list_training_rows(context, spec):
    return spec.drop_replaced([*context.train, *spec.rows])


@pytest.mark.parametrize("name", ROW_FACTORIES)
def test_counterfactual_equalizes_rates_and_keeps_labels_and_size(make_context, name):
    train = ROW_FACTORIES[name](0)
    context = make_context(train, find_candidates_by_name(train)[name].all_parts)
    spec, control = run_with_control(context)
    rows, sources = list_training_rows(context, spec), {row.id: row for row in train}
    assert sorted(row.source_id or row.id for row in rows) == sorted(sources) and not spec.adjusts_loss
    for row in spec.rows:
        source = sources[row.source_id]
        assert (row.label, get_cue_words(row)) == (source.label, get_cue_words(source))
        assert row.texts != source.texts and row.reason
    for feature in context.shortcut_features:
        gap = compute_rate_gap(feature, train)
        assert compute_rate_gap(feature, rows) < 0.1 * gap
        assert compute_rate_gap(feature, list_training_rows(context, control)) > 0.8 * gap


def test_counterfactual_gender_is_swapped_and_contrasted_values_are_kept(make_context):
    train = ROW_FACTORIES["concept:gender"](0)
    contrasts = [make_row(f"She said he was great {index}") for index in range(10)]
    context = make_context(train + contrasts, find_candidates_by_name(train)["concept:gender"].all_parts)
    rows = list_training_rows(context, run_repair(context))
    assert set(contrasts) <= set(rows)
    for row in set(rows) - set(contrasts):
        subject, *words = row.texts[0].split()
        assert subject in ("He", "She") and {"he", "she"}.isdisjoint(map(str.lower, words))


def test_counterfactual_identity_terms_are_swapped_and_never_deleted(make_context):
    train = append_terms(make_short_sentences(400), RELIGION_TERMS[:2], 40)
    [shortcut] = find_candidates_by_name(train)["concept:religion"].all_parts
    sources = {row.id: row for row in train}
    rows = [row for row in run_repair(make_context(train, [shortcut])).rows if row.label == "negative"]
    assert rows and all(map(shortcut.feature.detect, [*rows, *(sources[row.source_id] for row in rows)]))


def test_counterfactual_and_auto_edit_no_pair(make_context):
    train = edit_rows(make_pairs(100), append_tablet, {"negative": 0.8})
    context = make_context(train, [Association(Phrase("tablet", 1), ("negative",))])
    assert run_repair(context).is_empty
    spec = run_repair(context, "auto")
    assert not spec.rows and len(spec.logit_offsets) == len(train)


@pytest.mark.parametrize(("rate", "expected"), [(0.1, "auto"), (0.7, "pretrained")])
def test_counterfactual_of_many_rows_restarts_from_pretrained_weights(make_context, rate, expected):
    context = make_context(edit_rows(make_reviews(400), append_tablet, {"negative": rate}))
    assert [spec.initial_weights for spec in run_with_control(context)] == [expected] * 2


def test_auto_edits_only_rarely_contradicted_shortcut_and_offsets_the_other(make_context):
    pad = Association(Phrase("pad"), ("positive",))
    train = edit_rows(ROW_FACTORIES["tablet"](0), lambda text, _: f"pad {text}", {"positive": 0.6, "negative": 0.2}, 1)
    spec, sources = run_repair(context := make_context(train, [TABLET, pad]), "auto"), {row.id: row for row in train}
    rows = list_training_rows(context, spec)
    assert compute_rate_gap(TABLET.feature, rows) < 0.02 and spec.logit_offsets.keys() == {row.id for row in rows}
    assert all(pad.feature.detect(row) == pad.feature.detect(sources[row.source_id]) for row in spec.rows)
    pad_offset, tablet_offset = (
        fmean(spec.logit_offsets[row.id]["positive"] for row in rows if item.feature.detect(row))
        for item in (pad, TABLET)
    )
    assert pad_offset > 0.25 and abs(tablet_offset) < 0.2


@pytest.mark.parametrize("name", METHODS)
def test_method_with_extra_examples_adds_them_unedited_and_keeps_source_ids(make_context, name):
    context = make_context(ROW_FACTORIES["tablet"](0), extra_examples=EXTRA_EXAMPLES)
    spec = run_repair(context, name)
    assert len({row.id for row in spec.rows}) == len(spec.rows)
    assert [row for row in spec.drop_replaced(spec.rows) if row.source_id is None] == EXTRA_EXAMPLES
    assert {row.source_id for row in spec.rows} <= {None, *(row.id for row in context.train)}


def test_combined_method_runs_row_methods_before_loss_methods(make_context):
    context = make_context(ROW_FACTORIES["tablet"](0))
    spec = run_repair(context, "logit_adjustment+rebalance")
    assert spec == run_repair(context, "rebalance+logit_adjustment")
    assert spec.rows == run_repair(context, "rebalance").rows
    assert spec.logit_offsets.keys() == {row.id for row in context.train + spec.rows}


def test_merge_results_edit_of_added_row_replaces_it_and_points_to_original():
    original = make_row("a great room")
    copy = original.derive_example(("a great app",), "first")
    edit = copy.derive_example(("a great game",), "second")
    first = RepairResult([copy], sample_weights={original.id: 2.0}, initial_weights="pretrained")
    merged = merge_results(first, RepairResult([edit], sample_weights={copy.id: 0.0, original.id: 3.0}))
    assert merged.rows == [replace(edit, source_id=original.id)]
    assert (merged.get_weight(original), merged.initial_weights) == (6, "pretrained")


@pytest.mark.parametrize("name", METHODS)
def test_control_matches_rows_weights_offsets_and_steps_of_its_method(make_context, name):
    context = make_context(ROW_FACTORIES["tablet"](0), extra_examples=EXTRA_EXAMPLES)

    def count_treatments(spec):
        rows = list_training_rows(context, spec)
        return Counter((row.label, spec.get_weight(row), str(spec.logit_offsets.get(row.id))) for row in rows)

    def describe_plans(spec):
        budgets = (make_settings({"ensemble.minilm.token_budget": budget}) for budget in (100, 10**9))
        plans = [plan_repair_training(context.train, spec, settings, freezable_layers=6) for settings in budgets]
        return [(len(p.rows), p.steps, p.learning_rate, p.from_baseline, p.frozen_layers) for p in plans]

    spec, control = run_with_control(context, name)
    assert count_treatments(spec) == count_treatments(control) and len(spec.rows) == len(control.rows)
    assert describe_plans(spec) == describe_plans(control)
    assert compute_rate_gap(TABLET.feature, list_training_rows(context, control)) > 0.4
    assert {row.texts for row in control.rows}.isdisjoint(row.texts for row in EXTRA_EXAMPLES)


def test_control_weights_do_not_follow_the_shortcut(make_context):
    context = make_context(edit_rows(make_reviews(800), append_tablet, {"negative": 0.7, "positive": 0.2}))

    def compute_weighted_gap(spec):
        classes = group_by_label(context.train).values()
        first, second = (fmean(map(TABLET.feature.detect, rows), list(map(spec.get_weight, rows))) for rows in classes)
        return abs(first - second)

    spec, control = run_with_control(context, "reweight")
    assert compute_weighted_gap(spec) < 0.1 < 0.4 < compute_weighted_gap(control)


def test_control_is_unaffected_by_other_methods(make_context):
    alone, with_others = (
        run_with_control(make_context(ROW_FACTORIES["tablet"](0), overrides={"repair.methods": methods}), "rebalance")
        for methods in (["rebalance"], ["graft", "rebalance", "auto"])
    )
    assert alone == with_others and alone[1].rows
