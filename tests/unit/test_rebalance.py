import random
from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spurless.config.schema import PlantedShortcutSettings
from spurless.data.planting import plant_phrases
from spurless.diagnosis.removability import find_removable, select_scorer
from spurless.examples import group_by_label
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.text.tokenization import tokenize_normalized
from tests.support.rows import FILLER_WORDS, make_repair_context, make_reviews, make_row, run_repair, run_with_control

SHORTCUTS = [Phrase("on Tuesday"), Phrase("Sent from my tablet", position="end")]
CLASS_CUES = "wxyz"
METHODS = ("rebalance", "control")


def generate_rows(method, context):
    return run_with_control(context)[METHODS.index(method)].rows


def make_rows(count, classes, seed=0):
    """Return rows that end in a cue word for their class."""
    return [
        replace(row, texts=(f"{row.texts[0]} {CLASS_CUES[index % classes]}",), label=str(index % classes))
        for index, row in enumerate(make_reviews(count, seed))
    ]


@pytest.fixture(scope="module")
def baseline(train_model):
    return train_model(make_rows(400, 4))


def make_planted_context(baseline, classes=2, coverage=0.2, strength=0.95):
    rows = make_rows(400, classes)
    planted_shortcuts = [
        PlantedShortcutSettings(
            phrase=phrase.text, labels=[str(index)], coverage=coverage, strength=strength, position=phrase.position
        )
        for index, phrase in enumerate(SHORTCUTS)
    ]
    associations = [Association(phrase, (str(index),)) for index, phrase in enumerate(SHORTCUTS)]
    arguments = {
        "shortcuts": associations,
        "load_baseline": lambda: baseline,
        "validation_rows": make_rows(100, classes, seed=1),
    }
    return make_repair_context("rebalance", plant_phrases(rows, planted_shortcuts, seed=0), **arguments)


@settings(max_examples=15)
@given(st.integers(2, 4), st.floats(0.03, 0.25), st.floats(0.8, 1))
def test_rebalance_planted_shortcuts_become_equally_frequent_in_every_class(baseline, classes, coverage, strength):
    context = make_planted_context(baseline, classes, coverage, strength)
    repaired = group_by_label(context.train + generate_rows("rebalance", context))
    for phrase in SHORTCUTS:
        rates = [fmean(phrase.is_present_in(row.texts) for row in rows) for rows in repaired.values()]
        assert max(rates) - min(rates) < 0.02
    sizes = [len(rows) for rows in repaired.values()]
    assert max(sizes) - min(sizes) <= 2


@pytest.mark.parametrize("method", METHODS)
def test_copy_method_new_rows_keep_source_words_and_label(baseline, method):
    context = make_planted_context(baseline)
    sources, rows = {row.id: row for row in context.train}, generate_rows(method, context)
    assert len({row.id for row in rows}) == len(rows) > 0
    for new_row in rows:
        assert new_row.label == sources[new_row.source_id].label and new_row.reason
        source_words = [key for key in tokenize_normalized(sources[new_row.source_id].texts[0]) if key in FILLER_WORDS]
        assert Counter(source_words) <= Counter(tokenize_normalized(new_row.texts[0]))


def test_control_with_rebalance_matches_size_and_keeps_association(baseline):
    context = make_planted_context(baseline)
    control = generate_rows("control", context)
    assert Counter(row.label for row in control) == Counter(row.label for row in generate_rows("rebalance", context))
    assert fmean(row.label == "0" for row in control if SHORTCUTS[0].is_present_in(row.texts)) > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_copy_method_without_shortcuts_returns_no_rows(baseline, method):
    assert generate_rows(method, replace(make_planted_context(baseline), shortcuts=[])) == []


@pytest.mark.parametrize("method", METHODS)
def test_copy_method_with_pairs_repeats_without_editing(baseline, method):
    context = make_planted_context(baseline, strength=0.8)
    pairs = [row.replace_texts((row.texts[0], "the other side")) for row in context.train]
    new_rows, texts = generate_rows(method, replace(context, train=pairs)), {row.id: row.texts for row in pairs}
    assert new_rows and all(new_row.texts == texts[new_row.source_id] for new_row in new_rows)
    agreement = fmean(row.label == "0" for row in pairs + new_rows if SHORTCUTS[0].is_present_in(row.texts))
    assert (agreement < 0.6) == (method == "rebalance")


@pytest.mark.parametrize("terms", [["tablet"], ["tablet", "pad"]])
def test_rebalance_phrase_that_the_label_needs_is_never_removed(train_model, terms):
    def make_posts(count, seed):
        """A post is abusive exactly if it holds one of the terms."""
        return [
            replace(row, label="fine")
            if index % 3
            else replace(row, texts=(f"{row.texts[0]} {terms[index % len(terms)]}",), label="abusive")
            for index, row in enumerate(make_reviews(count, seed))
        ]

    train, validation = make_posts(300, 0), make_posts(120, 1)
    association = Association(Phrase("tablet"), ("abusive",))
    model = train_model(train)
    assert find_removable([association], train, validation, select_scorer([association], train, model), seed=0) == []
    arguments = {"shortcuts": [association], "load_baseline": lambda: model, "validation_rows": validation}
    rows = run_repair(make_repair_context("rebalance", train, **arguments)).rows
    abusive = [row for row in rows if row.label == "abusive"]
    assert abusive and all(set(terms) & set(tokenize_normalized(row.texts[0])) for row in abusive)
    assert any(association.feature.is_present_in(row.texts) for row in rows if row.label == "fine")


def test_rebalance_removable_phrase_stays_in_a_row_whose_rest_lacks_the_label(baseline):
    context = make_planted_context(baseline)
    assert find_removable(context.shortcuts, context.train, context.validation_rows, baseline, seed=0) == SHORTCUTS
    misleading = make_row(f"on Tuesday the room {CLASS_CUES[1]}", label="0")
    rows = run_repair(replace(context, train=[*context.train, misleading])).rows
    assert any("removed 'on tuesday'" in row.reason for row in rows)
    assert not any("removed" in row.reason for row in rows if row.source_id == misleading.id)


def test_rebalance_signature_in_every_row_of_a_class_is_removed(train_model):
    def append_signature(rows):
        return [row.replace_texts((f"{row.texts[0]} tablet",)) if row.label == "negative" else row for row in rows]

    train, association = (
        append_signature(make_reviews(300)),
        Association(Phrase("tablet", position="end"), ("negative",)),
    )
    arguments = {
        "load_baseline": lambda: train_model(train),
        "validation_rows": append_signature(make_reviews(100, seed=1)),
    }
    repaired = group_by_label(
        train + run_repair(make_repair_context("rebalance", train, shortcuts=[association], **arguments)).rows
    )
    assert [fmean(association.feature.is_present_in(row.texts) for row in rows) for rows in repaired.values()] == [
        0.5,
        0.5,
    ]


def test_find_removable_two_signatures_of_one_class_are_both_removable(train_model):
    associations = [Association(Phrase(text, position="end"), ("negative",)) for text in ("tablet", "pad")]

    def make_signed_rows(count, seed):
        """The cue word is right in four rows of five, and the signatures share 70% of the negative rows."""
        rng, rows = random.Random(seed), []
        for source in make_reviews(count, seed):
            label = source.label if rng.random() < 0.8 else {"positive": "negative"}.get(source.label, "positive")
            signature = rng.choice(associations).feature.text if label == "negative" and rng.random() < 0.7 else ""
            rows.append(replace(source, texts=(f"{source.texts[0]} {signature}".strip(),), label=label))
        return rows

    train, validation = make_signed_rows(800, 0), make_signed_rows(800, 1)
    scorer = select_scorer(associations, train, train_model(train))
    assert find_removable(associations, train, validation, scorer, seed=0) == [
        association.feature for association in associations
    ]
