"""Clusters from the real attribution of a tiny trained model, with embeddings that are constructed by topic."""

from functools import cache

import numpy as np
import pytest

from spurless.attribution.explain import compute_combined_scores
from spurless.config.schema import AttributeSettings
from spurless.diagnosis.clustering import propose_clusters
from spurless.text.tokenization import find_tokens
from tests.support.feature_rows import append_terms, find_candidates_by_name
from tests.support.rows import FILLER_WORDS, make_reviews, make_row, make_settings

# The tiny tokenizer has one token for each of these words.
TERMS = ["tuesday", "sent", "from", "tablet", "pad"]
SETTINGS = make_settings({})


def make_rows(count, seed, rows_per_term):
    """Return reviews, and rows of filler words that are positive unless they have one of `TERMS`."""
    rng = np.random.default_rng(seed)
    labels = ["negative", "positive"] * (len(TERMS) * rows_per_term)
    fillers = [make_row(" ".join(rng.choice(FILLER_WORDS, 6)), label=label) for label in labels]
    return append_terms(fillers, TERMS, rows_per_term) + make_reviews(count, seed)


TRAIN, VALIDATION = make_rows(140, 0, rows_per_term=7), make_rows(60, 1, rows_per_term=3)


def embed_by_topic(words):
    """Return one direction for all of `TERMS`, and an orthogonal one for each other word."""
    return np.eye(len(words) + 1)[[0 if word in TERMS else index for index, word in enumerate(words, 1)]]


@pytest.fixture(scope="module")
def score_words(train_model):
    model, settings = train_model(TRAIN, steps=400), AttributeSettings(lime_samples=20)
    score_rows = cache(lambda rows: compute_combined_scores(model, rows, ["ig", "lime"], settings, seed=0))
    return lambda member, rows: score_rows(tuple(rows)) if rows else []


def test_propose_clusters_finds_similar_words_that_are_each_below_min_support(score_words):
    [proposal] = propose_clusters(TRAIN, VALIDATION, SETTINGS, score_words, embed_by_topic)
    assert proposal.label == "negative" and proposal.q_value < 0.01
    assert len(proposal.cluster.terms) >= 4 and set(proposal.cluster.terms) <= set(TERMS)
    assert find_candidates_by_name(TRAIN).keys().isdisjoint(TERMS)
    candidate = find_candidates_by_name(TRAIN, [proposal])[proposal.cluster.name]
    assert {term: item.rows for term, item in candidate.terms.items()} == dict.fromkeys(proposal.cluster.terms, 7)


def test_propose_clusters_ignores_words_without_importance():
    def score_filler_words(member, rows):
        return [[(token.key in FILLER_WORDS) / 4 for token in find_tokens(row.texts)] for row in rows]

    assert propose_clusters(TRAIN, VALIDATION, SETTINGS, score_filler_words, embed_by_topic) == []


def test_propose_clusters_ignores_dissimilar_words(score_words):
    assert propose_clusters(TRAIN, VALIDATION, SETTINGS, score_words, lambda words: np.eye(len(words))) == []


@pytest.mark.parametrize(
    "validation",
    [
        append_terms(append_terms(make_reviews(80, 1), TERMS, 3), TERMS, 3, "positive"),
        make_reviews(80, 1),
        [row for row in VALIDATION if row.label == "positive"],
    ],
    ids=["terms in both labels", "no terms", "label missing"],
)
def test_propose_clusters_needs_the_association_in_validation_rows(score_words, validation):
    assert propose_clusters(TRAIN, validation, SETTINGS, score_words, embed_by_topic) == []


def test_propose_clusters_without_rare_words_is_empty(score_words):
    assert propose_clusters(make_reviews(400), VALIDATION, SETTINGS, score_words, embed_by_topic) == []
