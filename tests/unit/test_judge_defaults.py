"""Identities, patterns and pair features are irrelevant unless the task is about them."""

import pytest

from spurless.config.label_descriptions import LabelDescriptions
from spurless.features.association import Association
from spurless.features.concepts import Concept
from spurless.features.pairs import OneSidedNegation
from spurless.features.patterns import Pattern
from spurless.features.text_form import Casing, Length
from spurless.judge.defaults import judge_by_default, may_be_topic
from spurless.judge.rules import compute_sufficiency
from tests.support.rows import make_row

RELIGION = Concept("religion", terms=("hindu", "catholic"))
GENDER = Concept("gender", terms=("she",), contrast=("he",))
LINK = Pattern("link", expression=r"https://\S+")
MATCHING_TEXTS = ("she asks a hindu at https://a.example", "not yet")


def make_rows(agreeing_count):
    """Return 40 rows with every feature, of which `agreeing_count` have the label "1", and 120 rows with none."""
    matching = [make_row(*MATCHING_TEXTS, label=str(int(index < agreeing_count))) for index in range(40)]
    return matching + [make_row("Fine", "Fine", label=str(int(index < 20))) for index in range(120)]


def judge_feature(feature, description, agreeing_count=40, **fields):
    descriptions = LabelDescriptions(description, **fields)
    return judge_by_default(Association(feature, ("1",)), make_rows(agreeing_count), descriptions)


@pytest.mark.parametrize(
    ("feature", "description", "expected"),
    [
        (RELIGION, "Is the comment toxic?", "irrelevant"),
        (RELIGION, "Is the post about religion?", "relevant"),
        (RELIGION, "Does the comment mention an identity?", "relevant"),
        (RELIGION, "Is the post about gender?", "irrelevant"),
        (GENDER, "Is the post about women's football?", "relevant"),
        (GENDER, "Does the customer say that he or she is satisfied?", "irrelevant"),
        (LINK, "Is the review positive?", "irrelevant"),
        (LINK, "Is the message spam?", "relevant"),
        (Casing("lowercase"), "Is the review positive?", "irrelevant"),
        (Length(min_characters=10), "Is the answer verbose?", "relevant"),
        (OneSidedNegation(segment=1), "Does the premise entail the hypothesis?", "irrelevant"),
        (OneSidedNegation(segment=1), "Is the reply polite?", "unsure"),
    ],
)
def test_judge_by_default_depends_on_the_topic_of_the_task(feature, description, expected):
    judgment = judge_feature(feature, description)
    assert (judgment.relevance, judgment.by, judgment.abstained) == (expected, "default", False)


def test_judge_by_default_reads_only_the_descriptions_of_the_associated_labels():
    assert judge_feature(RELIGION, None, labels={"0": "sports", "1": "religion"}).relevance == "relevant"
    assert judge_feature(RELIGION, None, labels={"0": "religion", "1": "sports"}).relevance == "irrelevant"


def test_judge_by_default_necessary_but_insufficient_feature_is_not_relevant():
    judgment = judge_feature(RELIGION, "Does the post attack a religion?", agreeing_count=20)
    assert judgment.relevance == "unsure" and "not sufficient" in judgment.reason


def test_judge_by_default_coded_labels_without_a_task_abstains():
    judgment = judge_feature(RELIGION, None)
    assert (judgment.relevance, judgment.abstained) == ("unsure", True) and "--task" in judgment.reason


@pytest.mark.parametrize(
    ("feature", "description", "expected"),
    [
        (RELIGION, "Which holiday is the question about?", True),
        (RELIGION, "Is the comment toxic?", False),
        (GENDER, "Which holiday is the question about?", False),
        (LINK, "Which holiday is the question about?", False),
    ],
)
def test_may_be_topic_applies_to_concepts_other_than_gender_under_topical_labels(feature, description, expected):
    assert may_be_topic(Association(feature, ("1",)), LabelDescriptions(description)) == expected


def test_compute_sufficiency_scales_from_the_prior_to_certainty():
    association = Association(RELIGION, ("1",))
    assert compute_sufficiency(association, make_rows(40)) == pytest.approx(1)
    assert compute_sufficiency(association, make_rows(20)) == pytest.approx((0.5 - 0.25) / (1 - 0.25))
    assert compute_sufficiency(Association(Concept("religion", terms=("sikh",)), ("1",)), make_rows(40)) == 0
    assert compute_sufficiency(Association(RELIGION, ("0", "1")), make_rows(40)) == 0
