"""Candidates of every kind: proposed, watched, ruled, and tracked across audits."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import pytest
from pydantic import TypeAdapter

from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.schema import CandidateSettings
from spurless.data.planting import shuffle_labels
from spurless.diagnosis.candidates import TrackedFeatures, find_candidates
from spurless.diagnosis.results import Candidates, ClusterProposal
from spurless.diagnosis.tracking import parse_watchlist
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.features.clusters import Cluster
from spurless.features.registry import FEATURE_TYPES, normalize_feature_name
from spurless.judge.defaults import judge_by_default
from spurless.tasks.challenge_sets import build_counter_rows
from tests.support.feature_rows import (
    BIRD_TERMS,
    RELIGION_TERMS,
    add_pronouns,
    append_link,
    append_terms,
    append_ticket_id,
    convert_to_uppercase,
    edit_rows,
    find_candidates_by_name,
    make_pairs,
    make_sentences,
    repeat_text,
)
from tests.support.rows import CUE_WORDS, make_reviews, make_row

ROWS = make_sentences(400)
RATES = {"negative": 0.4, "positive": 0.02}
RELIGION_ROWS, BIRD_ROWS = append_terms(ROWS, RELIGION_TERMS, 4), append_terms(ROWS, BIRD_TERMS, 4)


def make_proposal(terms):
    return ClusterProposal(Cluster(", ".join(terms), terms=tuple(terms), anchor=terms[0]), "negative", 0.001)


def get_cluster_names(candidates):
    return [name for name in candidates if name.startswith("cluster:")]


def test_concept_of_individually_rare_terms_is_one_candidate():
    candidates = find_candidates_by_name(RELIGION_ROWS)
    religion = candidates["concept:religion"]
    assert religion.association.labels == ("negative",) and not religion.is_tracked
    assert (religion.statistics.rows, religion.statistics.agreement) == (40, 1)
    assert {term: (item.rows, item.label) for term, item in religion.terms.items()} == dict.fromkeys(
        RELIGION_TERMS, (4, "negative")
    )
    assert religion.examples[0].phrase in RELIGION_TERMS and candidates.keys().isdisjoint(RELIGION_TERMS)


def test_gender_that_follows_the_label_has_one_part_per_value():
    candidates = find_candidates_by_name(add_pronouns(ROWS))
    gender = candidates["concept:gender"]
    assert {part.feature.terms: part.labels for part in gender.parts} == {
        ("she",): ("positive",),
        ("he",): ("negative",),
    }


def test_gender_that_is_independent_of_the_label_is_no_candidate():
    assert "concept:gender" not in find_candidates_by_name(add_pronouns(ROWS, agreement=0.5))


@pytest.mark.parametrize(
    ("edit", "name", "word"), [(append_link, "pattern:link", "https"), (append_ticket_id, "pattern:A-99999", "tkt")]
)
def test_pattern_absorbs_the_phrases_inside_its_matches(edit, name, word):
    candidates = find_candidates_by_name(edit_rows(make_reviews(400), edit, RATES))
    pattern = candidates[name]
    assert (pattern.association.labels, pattern.feature.position) == (("negative",), "end")
    assert len(set(pattern.feature.samples)) > 10
    assert not any(word in other.split() for other in candidates)
    assert any(word in variant.split() for variant in pattern.variants)


@pytest.mark.parametrize(
    ("edit", "name"), [(convert_to_uppercase, "pattern:uppercase"), (repeat_text, "pattern:length")]
)
def test_form_of_the_whole_text_is_a_candidate(edit, name):
    assert name not in find_candidates_by_name(ROWS)
    candidate = find_candidates_by_name(edit_rows(ROWS, edit, RATES))[name]
    assert candidate.association.labels == ("negative",) and candidate.statistics.agreement > 0.75


def test_one_side_of_a_pair_has_one_part_per_label():
    candidates = find_candidates_by_name(make_pairs(400))
    one_side = candidates["pair:second_text"]
    assert {part.feature.prediction: part.labels for part in one_side.parts} == {
        "positive": ("positive",),
        "negative": ("negative",),
    }
    assert one_side.statistics.agreement == pytest.approx(0.85, abs=0.05)
    assert set(CUE_WORDS) <= one_side.terms.keys() and "pair:first_text" not in candidates


def test_word_overlap_and_negation_of_a_pair_are_candidates():
    rows = [row.replace_texts((row.texts[1],) * 2) if row.label == "positive" else row for row in make_pairs(400)]
    candidates = find_candidates_by_name(edit_rows(rows, lambda text, _: f"never {text}", {"negative": 0.3}))
    assert candidates["pair:word_overlap"].association.labels == ("positive",)
    assert candidates["pair:negation"].variants == ["never"]


def test_slice_that_follows_the_label_is_a_candidate():
    rows = [
        replace(row, slices=(("source", "app" if index % 4 == 1 else "web"), ("week", str(index // 200))))
        for index, row in enumerate(ROWS)
    ]
    labels = {name: item.association.labels for name, item in find_candidates_by_name(rows).items() if "=" in name}
    assert labels == {"metadata:source=app": ("negative",), "metadata:source=web": ("positive",)}


def test_verdict_on_one_term_separates_it_from_its_concept():
    candidates = find_candidates_by_name(RELIGION_ROWS, overrides={"hindu": "genuine"})
    assert set(candidates["concept:religion"].feature.terms) == set(RELIGION_TERMS) - {"hindu"}
    assert candidates["hindu"].is_tracked and candidates["hindu"].statistics.rows == 4


def test_set_whose_terms_all_have_verdicts_is_no_candidate():
    rows = append_terms(ROWS, [*RELIGION_TERMS, *BIRD_TERMS], 4)
    proposals = [make_proposal(BIRD_TERMS)]
    previous = [item.association for item in find_candidates_by_name(rows, proposals).values()]
    candidates = find_candidates_by_name(
        rows,
        proposals,
        previous=previous,
        overrides=dict.fromkeys([*RELIGION_TERMS, *BIRD_TERMS], "genuine"),
        watchlist=parse_watchlist([{"birds": BIRD_TERMS[:2]}]),
    )
    assert not any(candidate.feature.kind in ("concept", "cluster") for candidate in candidates.values())
    assert candidates.keys() >= {*RELIGION_TERMS, *BIRD_TERMS}


@pytest.mark.parametrize(
    "rows", [ROWS, append_terms(ROWS, ["hindu"], 1), RELIGION_ROWS], ids=["absent", "rare", "associated"]
)
def test_earlier_concept_is_tested_once_under_its_name(rows):
    earlier = find_candidates_by_name(RELIGION_ROWS)["concept:religion"].association
    items = find_candidates(rows, CandidateSettings(), TrackedFeatures([earlier])).items
    [candidate] = [item for item in items if item.feature.kind == "concept"]
    assert (candidate.feature.name, candidate.association.labels) == ("concept:religion", ("negative",))
    assert candidate.feature.samples and candidate.is_tracked == (rows is not RELIGION_ROWS)


def test_earlier_pair_feature_is_dropped_for_single_texts():
    previous = [item.association for item in find_candidates_by_name(make_pairs(400)).values()]
    assert find_candidates_by_name(ROWS, previous=previous).keys() == find_candidates_by_name(ROWS).keys()


@pytest.mark.parametrize("terms", [BIRD_TERMS[::-1], BIRD_TERMS[2:], []], ids=["reordered", "no anchor", "no cluster"])
def test_earlier_cluster_keeps_its_name(terms):
    earlier = find_candidates_by_name(BIRD_ROWS, [make_proposal(BIRD_TERMS)])["cluster:heron"].association
    candidates = find_candidates_by_name(BIRD_ROWS, [make_proposal(terms)] if terms else [], previous=[earlier])
    assert get_cluster_names(candidates) == ["cluster:heron"]


def test_ruled_cluster_keeps_its_name():
    proposals, overrides = [make_proposal(BIRD_TERMS[::-1])], {"cluster:heron": "genuine"}
    assert get_cluster_names(find_candidates_by_name(BIRD_ROWS, proposals, overrides=overrides)) == ["cluster:heron"]


def test_earlier_cluster_that_splits_gives_distinct_names():
    earlier = Association(make_proposal(BIRD_TERMS).cluster, ("negative",))
    proposals = [make_proposal(BIRD_TERMS[3:]), make_proposal(BIRD_TERMS[:3])]
    candidates = find_candidates_by_name(BIRD_ROWS, proposals, previous=[earlier])
    assert get_cluster_names(candidates) == ["cluster:heron", "cluster:finch"]


def test_watched_features_are_tested_at_any_support_in_any_language():
    rows = [*ROWS, make_row("北京的酒店 ORD-7", label="negative")]
    watchlist = parse_watchlist(["Acme", r"/ORD-\d+/", {"Cities": ["北京", "上海"]}, {"absent": ["東京"]}, "great"])
    candidates = find_candidates_by_name(rows, watchlist=watchlist, infer_label=lambda feature: "positive")
    watched = [candidates[feature.name] for feature in watchlist]
    assert [item.statistics.rows for item in watched[:4]] == [0, 1, 1, 0]
    assert [item.is_tracked for item in watched] == [True] * 4 + [False]
    assert {item.association.labels for item in watched} == {("positive",)}
    assert [set(item.feature.samples) for item in watched[1:4]] == [{"ORD-7"}, {"北京"}, {"東京"}]
    assert [(item.rows, item.label) for item in watched[2].terms.values()] == [(1, "negative"), (0, None)]


@pytest.mark.parametrize("texts", [("ok",), ("",), ("好", "很好"), ("", "!")])
def test_two_rows_give_no_candidate(texts):
    rows = [make_row(*texts, label=label, row_id=label) for label in ("negative", "positive")]
    assert find_candidates(rows, CandidateSettings()) == Candidates([], ["the"], complete=True)


def test_many_labels_give_only_the_associated_ones():
    rows = [replace(row, label=str(index % 40)) for index, row in enumerate(make_sentences(800))]
    candidates = find_candidates_by_name(edit_rows(rows, append_link, {"3": 0.9, "17": 0.9}))
    assert set(candidates["pattern:link"].association.labels) == {"3", "17"}


@pytest.mark.parametrize("is_pair", [False, True])
def test_shuffled_labels_rarely_give_a_candidate(is_pair):
    """Each of the three searches (phrases, proposed features, cue words) has a false discovery rate of 5%."""
    rows = edit_rows(make_pairs(300) if is_pair else add_pronouns(RELIGION_ROWS), append_link, RATES)
    assert sum(bool(find_candidates_by_name(shuffle_labels(rows, seed))) for seed in range(12)) <= 2


@pytest.mark.parametrize("rows", [edit_rows(add_pronouns(RELIGION_ROWS), append_link, RATES), make_pairs(400)])
def test_candidates_survive_a_json_round_trip(rows):
    candidates, adapter = find_candidates(rows, CandidateSettings()), TypeAdapter(Candidates)
    assert adapter.validate_json(adapter.dump_json(candidates, by_alias=True)) == candidates
    assert not set(candidates.neutral_words) & {term for item in candidates.items for term in item.terms}


@dataclass(frozen=True)
class TrailingSpace(Feature):
    type: str = field(default="trailing_space", kw_only=True)
    kind: ClassVar[str] = "spacing"
    topics: ClassVar[frozenset[str]] = frozenset({"whitespace"})

    @classmethod
    def propose_features(cls, rows):
        yield cls("trailing")

    def is_present_in(self, texts):
        return texts[0].endswith(" ")

    def insert_into(self, texts, rng, protected=()):
        return (f"{texts[0]} ",)


def test_new_kind_needs_one_subclass_and_one_registration(monkeypatch, untrained_model):
    rows = edit_rows(ROWS, lambda text, _: f"{text} ", RATES)
    assert "spacing:trailing" not in find_candidates_by_name(rows)
    monkeypatch.setitem(FEATURE_TYPES, "trailing_space", TrailingSpace)
    association = find_candidates_by_name(rows)[normalize_feature_name("Spacing:Trailing")].association
    assert association == Association(TrailingSpace("trailing"), ("negative",))
    adapter = TypeAdapter(Association)
    assert adapter.validate_json(adapter.dump_json(association, by_alias=True)) == association
    assert judge_by_default(association, rows, LabelDescriptions("Sentiment")).relevance == "irrelevant"
    [row] = build_counter_rows([make_row("great")], [association], [], untrained_model.encode_inputs, seed=0)
    assert row.texts == ("great ",)
