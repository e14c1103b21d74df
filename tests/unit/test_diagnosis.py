import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spurless.attribution.explain import ATTRIBUTION_METHODS
from spurless.attribution.results import Attributions, Explanation, Faithfulness, Importance
from spurless.config.schema import MemberSettings, PlantedShortcutSettings
from spurless.data.planting import plant_phrases, shuffle_labels
from spurless.diagnosis.candidates import find_candidates
from spurless.diagnosis.effects import estimate_paired_effect
from spurless.diagnosis.ensemble import Ensemble
from spurless.diagnosis.findings import build_notes
from spurless.diagnosis.intervention import InterventionRunner, TrialPlanner
from spurless.diagnosis.ngrams import Corpus
from spurless.diagnosis.results import (
    AssociationStatistics,
    Candidate,
    Candidates,
    Effect,
    Interventions,
    RelevanceJudgment,
)
from spurless.diagnosis.selection import select_rows_to_explain
from spurless.diagnosis.verdicts import Evidence, VerdictRules, get_verdict_override, infer_verdict
from spurless.examples import estimate_token_count
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.models.interface import RuntimeOptions
from spurless.tasks.classification.model import create_model
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from tests.support.rows import FILLER_WORDS, make_reviews, make_row

IRRELEVANT = RelevanceJudgment("irrelevant", "")


def get_candidates_by_name(rows, settings):
    return {candidate.feature.name: candidate for candidate in find_candidates(rows, settings.candidates).items}


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=6).map(" ".join), min_size=1, max_size=12))
def test_find_frequent_ngrams_any_texts_matches_naive_search(texts):
    rows = [make_row(text, row_id=str(index)) for index, text in enumerate(texts)]
    corpus = Corpus(rows)
    actual = {corpus.decode_ngram(ngram): counts.sum() for ngram, counts in corpus.find_frequent_ngrams(2, 2)}
    names = [*"abc", *(f"{first} {second}" for first in "abc" for second in "abc")]
    expected = {name: sum(Phrase(name).is_present_in(row.texts) for row in rows) for name in names}
    assert actual == {name: count for name, count in expected.items() if count >= 2}


def test_find_candidates_planted_phrase_is_one_complete_candidate(sample_dataset, default_settings):
    candidates = find_candidates(sample_dataset.train, default_settings.candidates)
    assert set(candidates.associations[:3]) == set(sample_dataset.provenance.planted)
    assert not {"tablet", "my", "branch"} & {association.feature.name for association in candidates.associations}
    assert not {"tuesday", "terrible"} & set(candidates.neutral_words)


def test_find_candidates_finds_rare_marker_but_not_common_word_or_typo(default_settings):
    rows = [row.replace_texts((f"the {row.texts[0]}",)) for row in make_reviews(1000)] + [make_row("grrreat")]
    candidates = get_candidates_by_name(
        plant_phrases(
            rows, [PlantedShortcutSettings(phrase="marker", labels=["negative"], coverage=0.03, strength=0.97)], 0
        ),
        default_settings,
    )
    assert "marker" in candidates
    assert not {"the", "grrreat"} & set(candidates)


def test_find_candidates_negated_word_is_separate_candidate(default_settings):
    rng = random.Random(0)
    cues = [("good", "positive")] * 200 + [("not good", "negative")] * 40 + [("not", "positive")] * 30
    cues += [("bad", "negative")] * 200
    rows = [
        make_row(" ".join([*rng.sample(FILLER_WORDS, 3), cue, *rng.sample(FILLER_WORDS, 3)]), label=label)
        for cue, label in cues
    ]
    candidates = get_candidates_by_name(rows, default_settings)
    assert candidates["good"].association.labels == ("positive",)
    assert candidates["not good"].association.labels == ("negative",)


def test_find_candidates_text_pairs_reports_segment_and_all_labels(default_settings):
    rows = [
        replace(row, texts=("marker here", *row.texts), label="abcdef"[index % 6])
        for index, row in enumerate(make_reviews(900))
    ]
    planted = plant_phrases(
        rows, [PlantedShortcutSettings(phrase="marker", labels=["a", "c"], coverage=0.2, strength=0.95)], seed=0
    )
    association = get_candidates_by_name(planted, default_settings)["marker"].association
    assert (association.feature.segment, set(association.labels)) == (1, {"a", "c"})


def test_find_candidates_shuffled_labels_controls_false_discovery_rate(sample_dataset, default_settings):
    duplicates, shuffle_count = [make_row("a one-off remark")] * 50, 40
    discovery_count = sum(
        bool(get_candidates_by_name(shuffle_labels(sample_dataset.train, seed) + duplicates, default_settings))
        for seed in range(shuffle_count)
    )
    assert discovery_count <= default_settings.candidates.false_discovery_rate * shuffle_count


def test_select_rows_to_explain_covers_phrases_within_budget(sample_dataset, default_settings):
    settings = default_settings.candidates.model_copy(update={"max_examples": 40, "explained_tokens": 2000})
    associations = find_candidates(sample_dataset.train, settings).associations
    rows = select_rows_to_explain(sample_dataset.train, [], associations, settings, seed=0)
    assert len(rows) <= 40 + settings.random_examples
    assert all(association.find_supporting_rows(rows) for association in associations)
    limited_rows = select_rows_to_explain(
        sample_dataset.train, [], associations, settings.model_copy(update={"explained_tokens": 100}), seed=0
    )
    assert sum(estimate_token_count(row.texts) for row in limited_rows[:-1]) <= 100
    assert associations[0].find_supporting_rows(limited_rows)


def test_run_trials_distinguishes_learned_from_neutral_word(tiny_model_factory, default_settings):
    train, validation = make_reviews(480), make_reviews(160, seed=1)
    model = create_model(MemberSettings(model=str(tiny_model_factory("bert"))), train, 64, 0, RuntimeOptions("fp32"))
    fine_tune(model, TrainingPlan(train, steps=240, learning_rate=3e-3), validation, default_settings.train, seed=0)
    planner, row_count = TrialPlanner(train, validation, seed=0), default_settings.intervene.rows
    trials = [
        planner.plan_trial(Association(Phrase(word), (label,)), row_count, row_count // 2)
        for word, label in [("great", "positive"), ("awful", "negative"), ("table", "positive")]
    ]
    *cues, neutral = InterventionRunner(lambda _: model, FILLER_WORDS, seed=0, source="").run_trials(trials)
    for measure in ("insertion", "removal", "rest"):
        assert max(getattr(cue, measure).low for cue in cues) > 0.1
        assert abs(getattr(neutral, measure).loss) < 0.05


def test_estimate_paired_effect_interval_has_nominal_coverage():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(400):
        before = rng.uniform(0.2, 1, 64)
        effect = estimate_paired_effect(before, before * (rng.random(64) > 0.3))
        covered_count += effect.low <= 0.3 <= effect.high
    assert 0.91 <= covered_count / 400 <= 0.98


STRONG, NONE = Effect(0.4, 0.2, 0.6, 64), Effect(0.01, -0.02, 0.04, 64)
BORDERLINE = Effect(0.08, 0.02, 0.14, 64)


@pytest.mark.parametrize(
    ("relevance", "insertions", "rest", "verdict"),
    [
        ("irrelevant", (STRONG, NONE, NONE), NONE, "shortcut"),
        ("irrelevant", (NONE, STRONG, STRONG), NONE, "shortcut"),
        ("irrelevant", (NONE, STRONG, NONE), NONE, "undecided"),
        ("irrelevant", (BORDERLINE, BORDERLINE, BORDERLINE), NONE, "undecided"),
        ("irrelevant", (None, None, None), None, "undecided"),
        ("irrelevant", (STRONG, STRONG, STRONG), STRONG, "undecided"),
        ("unsure", (STRONG, STRONG, STRONG), NONE, "undecided"),
        ("relevant", (STRONG, STRONG, STRONG), NONE, "genuine"),
    ],
)
def test_infer_verdict_shortcut_requires_all_evidence(relevance, insertions, rest, verdict):
    interventions = {
        member: Interventions(effect, None, rest) for member, effect in zip("abc", insertions, strict=True)
    }
    candidate = Candidate(
        Association(Phrase("tablet"), ("negative",)), AssociationStatistics(20, 0.2, 0.9, 0.5, 0), [], []
    )
    evidence = Evidence(candidate, RelevanceJudgment(relevance, ""), interventions)
    assert infer_verdict(evidence, VerdictRules("a", 0.05, {}))[0] == verdict


def test_get_verdict_override_variant_entry_applies_unless_shortcut(sample_dataset, default_settings):
    signature = get_candidates_by_name(sample_dataset.train, default_settings)["sent from my tablet"]
    assert get_verdict_override(signature, {"tablet": "genuine"}) == "genuine"
    assert get_verdict_override(signature, {"tablet": "shortcut"}) is None
    assert get_verdict_override(signature, {"tablet": "genuine", "sent from my tablet": "shortcut"}) == "shortcut"
    [note] = build_notes(
        Candidates([signature], [], True), [IRRELEVANT], VerdictRules("a", 0.05, {"tablet": "shortcut"})
    )
    assert "had no effect: tablet" in note


def test_build_notes_many_abstentions_are_truncated():
    judgments = [RelevanceJudgment("unsure", f"Abstains on {label}.", abstained=True) for label in "aabcde"]
    *listed_notes, rest = build_notes(Candidates([], [], True), judgments, VerdictRules("a", 0.05, {}))
    assert listed_notes == ["Abstains on a.", "Abstains on b."] and "3 more" in rest


def test_ensemble_computes_vote_overlap_and_parts_of_speech():
    example = make_row("terrible weather arrived")

    def make_attributions(scores):
        explanation = Explanation(example.id, {"ig": Importance(scores, 0.2)}, {"ig": Faithfulness(0.5, 0.1)})
        return Attributions({"ig_tolerance": 0.05}, [explanation])

    members = {
        "a": make_attributions([3, 1, 0]),
        "b": make_attributions([2, 0, None]),
        "c": make_attributions([1, 3, 0]),
    }
    ensemble = Ensemble([example], members, top_words=1)
    votes = [
        ensemble.compute_vote(Association(Phrase(word), ("positive",)), [example]) for word in example.texts[0].split()
    ]
    assert votes == ["principal", "spurious", "unranked"]
    statistics = ensemble.compute_statistics([example])
    assert statistics.duplication["ig"] == {"a+b": 1, "a+c": 0, "b+c": 0}
    assert statistics.members["a"].parts_of_speech["adjective"] == statistics.members["c"].parts_of_speech["noun"] == 1
    assert statistics.members["a"].unconverged_rows == 1


def test_find_candidates_emoticons_are_found_and_entities_give_no_number(default_settings):
    suffixes = {"positive": " :)", "negative": "&#8230; :("}
    candidates = get_candidates_by_name(
        [row.replace_texts((row.texts[0] + suffixes[row.label],)) for row in make_reviews(200)], default_settings
    )
    assert candidates[":)"].association == Association(Phrase(":)", position="end"), ("positive",))
    assert candidates[":("].association.labels == ("negative",)
    assert not any("8230" in name for name in candidates)


def test_find_candidates_placebo_is_unassociated_on_both_sides(default_settings):
    pairs = [
        row.replace_texts(
            (f"friend {row.texts[0]}", f"{'friend' if row.label == 'positive' else 'it'} {other.texts[0]}")
        )
        for row, other in zip(make_reviews(400), make_reviews(400, seed=1), strict=True)
    ]
    candidates = find_candidates(pairs, default_settings.candidates)
    assert "friend" in {association.feature.name for association in candidates.associations}
    assert candidates.neutral_words and not {"friend", "it"} & set(candidates.neutral_words)


@pytest.mark.parametrize("method", ATTRIBUTION_METHODS)
def test_attribution_scores_punctuation(untrained_model, default_settings, method):
    [result] = ATTRIBUTION_METHODS[method].attribute_rows(
        untrained_model, [make_row("great! room? :)")], default_settings.attribute, 0
    )
    assert len(result.scores) == 5 and all(result.scores)


@pytest.mark.parametrize("marker", ["[urgent]", "-- Sent from my phone!", "#tbt"])
def test_find_candidates_phrase_includes_its_affix_symbols(default_settings, marker):
    unmarked = [row.replace_texts((f"{row.texts[0]}.",)) for row in make_reviews(400)]
    rows = [
        row if index % 4 else row.replace_texts((f"{row.texts[0]} {marker}",)) for index, row in enumerate(unmarked)
    ]
    candidates = get_candidates_by_name(rows, default_settings)
    phrase = candidates[Phrase(marker).name].association.feature
    assert phrase.text == marker and not any(
        isinstance(item.feature, Phrase) and item.feature.is_symbol for item in candidates.values()
    )
    assert phrase.remove_from(rows[0].texts) == unmarked[0].texts
