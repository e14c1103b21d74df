"""Edits of texts that exceed the model's token limit."""

import copy
import random
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spurless.diagnosis.intervention import InterventionRunner, TrialPlanner
from spurless.examples import group_by_label
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.models.windows import crop_rows, find_windows
from spurless.tasks.challenge_sets import build_counter_rows
from spurless.tasks.classification.probes import build_probe_sets
from tests.support.rows import FILLER_WORDS, make_repair_context, make_reviews, make_row, run_repair

SIGNATURE = Association(Phrase("sent from my tablet", position="end"), ("negative",))


def make_signed_rows(count, seed):
    """Return rows of which every negative one ends in the signature, and two in three exceed the token limit."""
    rng, rows = random.Random(seed), []
    for index, source in enumerate(make_reviews(count, seed)):
        words = rng.choices(FILLER_WORDS, k=60 if index % 3 else rng.randint(5, 30))
        rows.append(source.replace_texts((" ".join(words + [SIGNATURE.feature.text] * (source.label == "negative")),)))
    return rows


def count_visible_signatures(model, rows):
    return sum(SIGNATURE.feature.is_present_in(r.texts) for r in crop_rows(model.encode_inputs, rows))


@pytest.fixture(scope="module")
def model(train_model):
    return train_model(make_signed_rows(600, 0))


@pytest.mark.parametrize("truncation_side", ["right", "left"])
@given(
    st.lists(
        st.lists(st.sampled_from([*FILLER_WORDS, "unusual", "(x),"]), min_size=1, max_size=60), min_size=1, max_size=2
    ),
    st.sampled_from(["start", "anywhere", "end"]),
    st.randoms(),
)
def test_find_windows_inserted_phrase_is_visible_and_no_text_is_lost(
    untrained_model, truncation_side, segments, position, rng
):
    model = copy.copy(untrained_model)
    model.tokenizer = copy.deepcopy(model.tokenizer)
    model.tokenizer.truncation_side = truncation_side
    texts, phrase = tuple(map(" ".join, segments)), Phrase("sent from my tablet", len(segments) - 1, position)
    [window] = find_windows(model.encode_inputs, [texts], [[phrase]])
    edited = window.replace_texts(phrase.insert_into(window.texts, rng))
    assert phrase.is_present_in(crop_rows(model.encode_inputs, [make_row(*edited)])[0].texts)
    assert [text.replace(" ", "") for text in phrase.remove_from(edited)] == [text.replace(" ", "") for text in texts]


def test_insertion_signature_past_the_token_limit_shows_reliance(model, default_settings):
    long_rows = [r for r in make_signed_rows(200, 1) if len(r.texts[0].split()) > 50]
    trials = [TrialPlanner([], long_rows, seed=0).plan_trial(SIGNATURE, default_settings.intervene.rows)]
    [result] = InterventionRunner(lambda _: model, FILLER_WORDS, seed=0, source="").run_trials(trials)
    assert result.insertion.low > 0.5


def test_build_counter_rows_long_texts_show_the_shortcut(model):
    rows = build_counter_rows(make_signed_rows(60, 1), [SIGNATURE], [], model.encode_inputs, seed=0)
    assert count_visible_signatures(model, rows) == len(rows) == 30


def test_rebalance_long_texts_equalizes_visible_occurrences(model):
    train, validation = make_signed_rows(300, 0), make_signed_rows(100, 1)
    context = make_repair_context(
        "rebalance", train, shortcuts=[SIGNATURE], load_baseline=lambda: model, validation_rows=validation
    )
    rates = [
        count_visible_signatures(model, rows) / len(rows)
        for rows in group_by_label(train + run_repair(context).rows).values()
    ]
    assert rates[0] == pytest.approx(rates[1], abs=0.02) and fmean(rates) > 0.1


def test_build_probe_sets_long_texts_edits_only_the_visible_words(model):
    source = make_row(" ".join([*FILLER_WORDS, *FILLER_WORDS, *FILLER_WORDS, "he"]))
    probes = build_probe_sets(
        [source, replace(source, id="early", texts=(f"he {source.texts[0]}",))], 0, model.encode_inputs
    )
    assert [r.source_id for r in probes["gender_swapped"]] == ["early"]
    assert probes["shuffled"][0].texts[0].split()[38:] == source.texts[0].split()[38:]
