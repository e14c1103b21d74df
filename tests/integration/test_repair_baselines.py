import random
from collections import Counter
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spurless import SpurlessError
from spurless.config.schema import MemberSettings
from spurless.models.interface import RuntimeOptions
from spurless.repair.baselines import eda
from spurless.repair.baselines.infiller import fill_spans, mask_spans
from spurless.repair.results import SourceRow, summarize_attempts
from spurless.repair.source_selection import match_revisions
from spurless.tasks.classification.model import create_model
from spurless.text.gender import fill_template, swap_gender
from spurless.text.tokenization import find_word_spans, tokenize_normalized
from spurless.training.contrastive import compute_contrastive_loss, group_with_counterfactuals
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from tests.support.rows import (
    CUE_WORDS_BY_LABEL,
    make_repair_context,
    make_reviews,
    make_row,
    run_repair,
    run_with_control,
)

OPPOSITE_LABELS = {"positive": "negative", "negative": "positive"}


def make_source_rows(rows):
    return [SourceRow(source, OPPOSITE_LABELS[source.label]) for source in rows]


def test_autocad_after_training_infills_target_label_words(tiny_model_factory, default_settings):
    train, validation = make_reviews(400), make_reviews(40, seed=1)
    baseline = create_model(MemberSettings(model=str(tiny_model_factory("bert"))), train, 32, 0, RuntimeOptions("fp32"))
    fine_tune(baseline, TrainingPlan(train, 100, 0.005), validation, default_settings.train, seed=0)
    overrides = {
        "autocad": {"model": tiny_model_factory("infiller"), "steps": 600, "masked_share": 0.1},
        "train.patience": 9,
    }
    arguments = {
        "sources": make_source_rows(train[:20]),
        "load_baseline": lambda: baseline,
        "validation_rows": validation,
    }
    result = run_repair(make_repair_context("autocad", train, overrides, **arguments))
    assert summarize_attempts(result.attempts).kept_fraction > 0.5
    assert all(
        set(tokenize_normalized(new_row.texts[0])) & set(CUE_WORDS_BY_LABEL[new_row.label]) for new_row in result.rows
    )


@given(st.lists(st.sampled_from(["good", "a,", "café", "it's"]), min_size=1, max_size=9), st.randoms())
def test_fill_spans_with_mask_target_restores_text(chunks, rng):
    texts = ("first", " ".join(chunks))
    spans = [word for word in find_word_spans(texts) if word.segment and rng.random() < 0.5]
    assert fill_spans(texts, spans, mask_spans(texts, spans)[1]) == texts
    assert not spans or fill_spans(texts, spans, "<extra_id_0></s>") is None


def test_eda_across_seeds_applies_all_operations_to_a_tenth_of_words():
    text, seen = " ".join(f"w{number}" for number in range(20)), set()
    for seed in range(40):
        keys = tokenize_normalized(eda.perturb_text(text, lambda key: [f"{key}x"], random.Random(seed)))
        seen.add((len(keys), (Counter(keys) - Counter(tokenize_normalized(text))).total()))
    assert seen == {(20, 2), (22, 2), (20, 0), (18, 0)}
    assert eda.perturb_text("word!", lambda _: [], random.Random(0)) == "word!"


def test_load_wordnet_synonyms_returns_synonyms_or_names_download_command():
    try:
        assert "film" in eda.load_wordnet_synonyms()("movie")
    except SpurlessError as error:
        assert "nltk.downloader" in str(error)


def test_auggpt_with_max_kept_keeps_labels_and_matches_control_size(chat_server):
    train, overrides = make_reviews(40), {"language_model.url": chat_server.url, "generate.max_kept": 7}
    context = make_repair_context("auggpt", train, overrides, sources=make_source_rows(train[:10]))
    new_rows, control = (spec.rows for spec in run_with_control(context))
    labels = {source.id: source.label for source in train}
    assert len(new_rows) == len(control) == 7
    assert all(
        new_row.texts[0].startswith("well, ") and new_row.label == labels[new_row.source_id] for new_row in new_rows
    )


def test_match_revisions_with_different_ids_matches_by_normalized_text():
    train, original = [make_row("A great film."), make_row("Fine")], make_row("a great film", row_id="other id")
    revisions = [
        replace(make_row(text, label="negative"), source_id=original.id) for text in ("a dull film", "no film")
    ]
    matches = match_revisions(train, [[original, *revisions]])
    assert matches == {train[0].id: revisions}
    context = make_repair_context("human_cad", train, sources=[SourceRow(train[0], "negative", {}, revisions)])
    new_rows = run_repair(context).rows
    assert {(new_row.texts, new_row.label, new_row.source_id) for new_row in new_rows} == {
        (revision.texts, "negative", train[0].id) for revision in revisions
    }
    with pytest.raises(SpurlessError, match="no training row has a revision"):
        match_revisions(train, [])


def test_group_with_counterfactuals_groups_flips_but_not_copies():
    first, second = make_reviews(2)
    flip = replace(first.derive_example(("x",), ""), label="negative")
    assert group_with_counterfactuals([flip, first, second, second.derive_example(("y",), "")]) == [[0, 1], [2], [3]]


def test_contrastive_loss_with_vectors_clustered_by_label_is_lower():
    vectors = torch.tensor([[1.0, 0], [1, 0.1], [0, 1], [0.1, 1]], requires_grad=True)
    assert (
        compute_contrastive_loss(vectors, torch.tensor([0, 0, 1, 1]))
        < compute_contrastive_loss(vectors, torch.tensor([0, 1, 0, 1])) / 10
    )
    for count in (1, 4):
        loss = compute_contrastive_loss(vectors[:count], torch.arange(count))
        assert loss == 0 and torch.autograd.grad(loss, vectors)[0].isfinite().all()


def test_fill_template_returns_pairs_that_differ_only_in_gender():
    male, female, *_ = fill_template(make_row("As {a:identity_np}, I cope."))
    assert (male.texts, female.texts) == (("As a man, I cope.",), ("As a woman, I cope.",))
    assert swap_gender("The King met Stephen King. She told her Dad.") == "The Queen met Stephen King. He told his Mom."
    assert female.source_id == male.id
    assert fill_template(make_row("{Person} sang."))[1].texts == ("This woman sang.",)
