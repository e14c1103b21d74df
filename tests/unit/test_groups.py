"""Accuracy by group of label and feature, the harm that follows from it, and the ranking by harm."""

import numpy as np
import pytest

from spurless.diagnosis.findings import rank_findings
from spurless.diagnosis.groups import compute_groups, estimate_harm
from spurless.diagnosis.results import Effect
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from tests.support.findings import make_finding
from tests.support.rows import make_row

PARTS = [Association(Phrase("tablet"), ("negative",))]


def compute_cell_groups(cells):
    """Each of `cells` is (text, label, correct count, row count)."""
    rows = [row for text, label, _, count in cells for row in [make_row(text, label=label)] * count]
    correct = [index < correct_count for *_, correct_count, count in cells for index in range(count)]
    return compute_groups(PARTS, rows, correct)


def test_compute_groups_counts_each_label_and_alignment():
    cells = [("tablet", "negative", 20, 20), ("x", "negative", 24, 30), ("tablet", "positive", 4, 10)]
    groups = compute_cell_groups([*cells, ("x", "positive", 36, 40)])
    assert [(group.label, group.feature, group.rows, group.accuracy) for group in groups] == [
        ("negative", "absent", 30, 0.8),
        ("negative", "agrees", 20, 1.0),
        ("positive", "absent", 40, 0.9),
        ("positive", "disagrees", 10, 0.4),
    ]
    assert (groups[3].low, groups[3].high) == pytest.approx((0.1682, 0.6873), abs=1e-4)
    assert groups[1].low < 0.85 and groups[1].high == pytest.approx(1)
    harm = estimate_harm(groups)
    assert (harm.loss, harm.rows) == (pytest.approx(10 * (0.9 - 0.4) / 100), 10)


def test_compute_groups_many_labels_pools_those_that_the_feature_does_not_predict():
    cells = [(text, label, 1, 2) for label in ["negative", *"abcdef"] for text in ("tablet", "x")]
    assert [(group.label, group.feature, group.rows) for group in compute_cell_groups(cells)] == [
        ("negative", "absent", 2),
        ("negative", "agrees", 2),
        (None, "absent", 12),
        (None, "disagrees", 12),
    ]


@pytest.mark.parametrize(
    "cells",
    [
        [],
        [("tablet", "negative", 5, 5), ("x", "positive", 5, 5)],
        [("tablet", "positive", 0, 5), ("x", "negative", 5, 5)],
    ],
    ids=["no rows", "no misleading rows", "no reference rows"],
)
def test_estimate_harm_without_a_comparison_is_none(cells):
    assert estimate_harm(compute_cell_groups(cells)) is None


@pytest.mark.parametrize(("row_count", "accuracy"), [(10, 0.5), (40, 0.6), (40, 0.9)])
def test_intervals_have_nominal_coverage(row_count, accuracy):
    rng, reference_count, reference_accuracy = np.random.default_rng(0), 100, 0.9
    expected_harm = row_count * (reference_accuracy - accuracy) / (row_count + reference_count)
    is_covered = []
    for _ in range(500):
        reference = ("x", "positive", rng.binomial(reference_count, reference_accuracy), reference_count)
        groups = compute_cell_groups([reference, ("tablet", "positive", rng.binomial(row_count, accuracy), row_count)])
        harm = estimate_harm(groups)
        is_covered.append((groups[1].low <= accuracy <= groups[1].high, harm.low <= expected_harm <= harm.high))
    assert all(0.9 <= coverage <= 0.99 for coverage in np.mean(is_covered, 0))


def test_rank_findings_orders_each_verdict_by_harm_before_cost():
    findings = [
        make_finding("harmful", verdict="shortcut", harm=Effect(0.05, 0.03, 0.07, 40), cost=0.1),
        make_finding("costly", verdict="shortcut", harm=Effect(0.01, 0, 0.02, 40), cost=0.9),
        make_finding("unobserved", verdict="shortcut", cost=0.9),
        make_finding("awaiting", harm=Effect(0.2, 0.1, 0.3, 40)),
        make_finding("unused", relied_on=False, harm=Effect(0.3, 0.2, 0.4, 40)),
    ]
    assert rank_findings(findings[::-1]) == findings
