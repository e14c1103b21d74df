"""Phrases of an earlier audit or of verdicts.yaml are tested again, and are resolved only by a test or an override."""

from dataclasses import replace

import pytest

from spurless.config.schema import PlantedShortcutSettings
from spurless.data.planting import plant_phrases
from spurless.diagnosis.candidates import TrackedFeatures, find_candidates
from spurless.diagnosis.results import AssociationStatistics, Candidate, Effect, Interventions, RelevanceJudgment
from spurless.diagnosis.verdicts import Evidence, VerdictRules, resolve_verdict
from spurless.evaluation.history import AuditSnapshot, FlaggedFeature, collect_flagged_features, diff_findings
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from tests.support.findings import make_finding
from tests.support.rows import make_reviews, make_row

ASSOCIATION = Association(Phrase("Sent from my tablet", position="end"), ("negative",))
FLAGGED = FlaggedFeature(ASSOCIATION.feature.name, 0, "negative", is_shortcut=True, pending=False, tie=ASSOCIATION)
PREVIOUS = AuditSnapshot("audit-1", "2027-01-04", "week1.csv", "", 0.9, [FLAGGED])
STRONG_EFFECT, NO_EFFECT = Effect(0.4, 0.2, 0.6, 64), Effect(0.0, -0.02, 0.02, 64)
ABSENT_CANDIDATE = Candidate(ASSOCIATION, AssociationStatistics(0, 0, 0, 0.5, 1), [], [], is_tracked=True)


def make_retested_finding(insertion, **fields):
    fields |= {"relied_on": insertion is STRONG_EFFECT, "interventions": {"a": Interventions(insertion, None, None)}}
    return make_finding(ASSOCIATION.feature.text, label="negative", tie=ASSOCIATION, **fields)


@pytest.mark.parametrize("coverage", [0, 0.004, 0.05])
def test_find_candidates_earlier_shortcut_is_kept_at_any_support_and_budget(default_settings, coverage):
    values = {"phrase": ASSOCIATION.feature.text, "labels": ASSOCIATION.labels, "strength": 1, "position": "end"}
    plants = [PlantedShortcutSettings(**values, coverage=coverage)] if coverage else []
    rows = plant_phrases(make_reviews(500), plants, seed=0)
    settings = default_settings.candidates.model_copy(update={"max_phrases": 2})
    assert ASSOCIATION not in find_candidates(rows, settings).associations
    tracked = TrackedFeatures([FLAGGED.get_association()])
    assert find_candidates(rows, settings, tracked, only_phrases=True).associations[2:] == [ASSOCIATION]


def test_find_candidates_earlier_association_drops_absent_labels(default_settings):
    earlier = Association(ASSOCIATION.feature, ("negative", "refunds"))
    candidates = find_candidates(make_reviews(100), default_settings.candidates, TrackedFeatures([earlier]))
    assert candidates.associations[-1] == ASSOCIATION


def test_find_candidates_verdict_entries_are_added_once(default_settings):
    rows = [*make_reviews(500), make_row("the Rare Term here", label="negative")]
    without_overrides = find_candidates(rows, default_settings.candidates)
    overrides = {"rare term": "shortcut", "great": "genuine", "absent": "shortcut"}
    *others, added = find_candidates(rows, default_settings.candidates, TrackedFeatures(overrides=overrides)).items
    assert others == without_overrides.items
    assert (added.association, added.statistics.rows) == (Association(Phrase("Rare Term"), ("negative",)), 1)


@pytest.mark.parametrize(
    ("overrides", "insertion", "expected"),
    [
        ({}, STRONG_EFFECT, "shortcut"),
        ({}, NO_EFFECT, "undecided"),
        ({ASSOCIATION.feature.name: "shortcut"}, STRONG_EFFECT, "shortcut"),
        ({ASSOCIATION.feature.name: "shortcut"}, NO_EFFECT, "undecided"),
    ],
)
def test_resolve_verdict_absent_shortcut_stays_one_while_relied_on(overrides, insertion, expected):
    rules = VerdictRules("a", 0.03, overrides, {ASSOCIATION.feature.name})
    interventions = {"a": Interventions(insertion, None, None)}
    evidence = Evidence(ABSENT_CANDIDATE, RelevanceJudgment("unsure", ""), interventions)
    assert resolve_verdict(evidence, rules)[0] == expected


@pytest.mark.parametrize(
    ("findings", "is_resolved"),
    [
        ([], False),
        ([make_retested_finding(None)], False),
        ([make_retested_finding(STRONG_EFFECT, verdict="genuine")], False),
        ([make_retested_finding(NO_EFFECT)], True),
        ([make_retested_finding(STRONG_EFFECT, verdict="genuine", decided_by="user")], True),
    ],
)
def test_diff_findings_resolves_only_tested_or_overridden_phrase(findings, is_resolved):
    changes = diff_findings(findings, PREVIOUS)
    assert (changes.resolved, changes.unresolved) == (([FLAGGED], []) if is_resolved else ([], [FLAGGED]))
    assert collect_flagged_features(findings, PREVIOUS) == changes.unresolved


def test_get_association_without_stored_value_rebuilds_it():
    expected = Association(Phrase("sent from my tablet"), ("negative",))
    assert replace(FLAGGED, tie=None).get_association() == expected
