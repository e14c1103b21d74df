"""`rebalance`, its control and the challenge sets, on the shortcuts of every kind that the search finds."""

from collections import Counter
from dataclasses import replace

import pytest

from spurless.examples import group_by_label
from spurless.features.association import Association
from spurless.features.patterns import Pattern
from spurless.features.phrases import Phrase
from spurless.features.text_form import Casing
from spurless.repair.copy_plan import MAX_REPEATS
from spurless.tasks.challenge_sets import build_counter_rows, remove_shortcuts
from tests.support.feature_rows import (
    RELIGION_TERMS,
    add_pronouns,
    append_link,
    append_terms,
    append_ticket_id,
    compute_rate_gap,
    convert_to_uppercase,
    edit_rows,
    find_candidates_by_name,
    get_cue_words,
    make_pairs,
    make_short_sentences,
    repeat_text,
)
from tests.support.rows import make_repair_context, make_reviews, make_row, run_repair, run_with_control

RATES = {"negative": 0.4, "positive": 0.02}


def insert_capitals(text, rng):
    return f"{text} {rng.choice(['FILM', 'GAME', 'BOOK'])}"


ROW_FACTORIES = {
    "concept:religion": lambda seed: append_terms(make_short_sentences(400, seed), RELIGION_TERMS, 6),
    "concept:gender": lambda seed: add_pronouns(make_short_sentences(400, seed)),
    "pattern:link": lambda seed: edit_rows(make_reviews(400, seed), append_link, RATES),
    "pattern:A-99999": lambda seed: edit_rows(make_reviews(400, seed), append_ticket_id, RATES),
    "pattern:capitals": lambda seed: edit_rows(make_reviews(400, seed), insert_capitals, RATES),
    "pattern:uppercase": lambda seed: edit_rows(make_reviews(400, seed), convert_to_uppercase, RATES),
    "pattern:length": lambda seed: edit_rows(make_reviews(400, seed), repeat_text, RATES),
    "pair:second_text": lambda seed: make_pairs(400, seed),
}


@pytest.fixture(scope="module")
def baseline(train_model):
    """A model that has learned the cue words and no shortcut."""
    return train_model(make_reviews(400) + add_pronouns(make_short_sentences(400, 2), agreement=0.5))


def make_context(baseline, train, shortcuts, validation):
    arguments = {"shortcuts": shortcuts, "load_baseline": lambda: baseline, "validation_rows": validation}
    return make_repair_context("rebalance", train, **arguments)


def make_found_context(baseline, name):
    train = ROW_FACTORIES[name](0)
    return make_context(baseline, train, find_candidates_by_name(train)[name].all_parts, ROW_FACTORIES[name](1))


@pytest.mark.parametrize("name", ROW_FACTORIES)
def test_rebalance_removes_the_association_and_the_control_keeps_it(baseline, name):
    context = make_found_context(baseline, name)
    rows, control = (spec.rows for spec in run_with_control(context))
    assert Counter(row.label for row in rows) == Counter(row.label for row in control)
    for feature in context.shortcut_features:
        gap = compute_rate_gap(feature, context.train)
        assert compute_rate_gap(feature, context.train + rows) < 0.2 * gap
        assert compute_rate_gap(feature, context.train + control) > 0.8 * gap
    sources = {row.id: row for row in context.train}
    for row in rows + control:
        assert (row.label, get_cue_words(row)) == (sources[row.source_id].label, get_cue_words(sources[row.source_id]))
        assert not row.is_pair or row.texts == sources[row.source_id].texts


def test_rebalance_gender_is_substituted_and_not_deleted(baseline):
    rows = [row for row in run_repair(make_found_context(baseline, "concept:gender")).rows if "added" in row.reason]
    assert len(rows) > 200
    for row in rows:
        subject, *words = row.texts[0].split()
        assert subject == {"positive": "He", "negative": "She"}[row.label] and {"He", "She"}.isdisjoint(words)


def test_rebalance_capitals_add_no_word_of_another_row(baseline):
    context = make_found_context(baseline, "pattern:capitals")
    sources = {row.id: row.texts[0].lower() for row in context.train}
    rows = run_repair(context).rows
    assert rows and all(row.texts[0].lower() == sources[row.source_id] for row in rows)


def test_rebalance_casing_is_applied_after_an_inserted_phrase(baseline):
    shortcuts = [Association(feature, ("negative",)) for feature in (Casing("uppercase"), Phrase("tablet"))]
    train = edit_rows(make_reviews(200), lambda text, _: f"{text} tablet".upper(), {"negative": 0.8})
    rows = run_repair(make_context(baseline, train, shortcuts, train)).rows
    edited = [row for row in rows if "added 'tablet'" in row.reason and "added 'pattern:uppercase'" in row.reason]
    assert edited and all(item.feature.detect(row) for row in edited for item in shortcuts)


def test_rebalance_identity_terms_that_the_label_needs_are_never_deleted(train_model):
    def make_posts(seed):
        """A post is flagged exactly if it holds one of the terms."""
        rows = enumerate(make_short_sentences(240, seed))
        labelled = [replace(row, label="fine" if index % 4 else "flagged") for index, row in rows]
        return append_terms(labelled, RELIGION_TERMS[:3], 20, "flagged")

    train = make_posts(0)
    [shortcut] = find_candidates_by_name(train)["concept:religion"].all_parts
    rows = group_by_label(run_repair(make_context(train_model(train), train, [shortcut], make_posts(1))).rows)
    assert all(map(shortcut.feature.detect, rows["flagged"])) and any(map(shortcut.feature.detect, rows["fine"]))


def test_rebalance_few_pairs_without_a_shortcut_are_repeated_within_the_limit(baseline):
    clean = make_row("a room", "the staff", label="negative")
    train = [*edit_rows(make_pairs(200), lambda text, _: f"{text} tablet", {"negative": 1, "positive": 0.3}), clean]
    rows = run_repair(make_context(baseline, train, [Association(Phrase("tablet", 1), ("negative",))], [])).rows
    assert MAX_REPEATS <= sum(row.source_id == clean.id for row in rows) <= 2 * MAX_REPEATS


def test_build_counter_rows_substitutes_gender_and_skips_pair_features(baseline):
    parts = find_candidates_by_name(ROW_FACTORIES["concept:gender"](0))["concept:gender"].parts
    removable = [part.feature for part in parts]
    [row] = build_counter_rows([make_row("She was great")], parts, removable, baseline.encode_inputs, seed=0)
    assert row.texts == ("He was great",)
    pairs = make_pairs(200)
    parts = find_candidates_by_name(pairs)["pair:second_text"].parts
    assert build_counter_rows(pairs, parts, [], baseline.encode_inputs, seed=0) == []


def test_remove_shortcuts_casing_is_removed_before_its_capitalized_words():
    rows = [make_row("IT WAS A GREAT ROOM")]
    capitals = next(feature for feature in Pattern.propose_features(rows) if feature.text == "capitals")
    features = [capitals.fit_to_rows(rows, [], 1), Casing("uppercase")]
    assert remove_shortcuts(rows, features)[0].texts == ("It was a great room",)
