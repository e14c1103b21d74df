"""Constructed findings, for tests of the code that consumes a diagnosis."""

from dataclasses import replace

from spurless.diagnosis.results import AssociationStatistics, Effect, Excerpt, Finding, Interventions, RelevanceJudgment
from spurless.features.association import Association
from spurless.features.phrases import Phrase

_REASON = "It may be a reason for the label."


def make_finding(feature, **fields):
    """Return an undecided finding for `feature`, which the model relies on, with `fields` replaced.

    A string is a phrase.
    """
    feature = Phrase(feature) if isinstance(feature, str) else feature
    finding = Finding(
        phrase=feature.name,
        label="positive",
        verdict="undecided",
        reason=_REASON,
        decided_by="evidence",
        tie=Association(feature, ("positive",)),
        variants=[],
        association=AssociationStatistics(20, 0.2, 0.9, 0.5, 0.001),
        examples=[Excerpt("Before ", feature.text, " after.", "positive")],
        relied_on=True,
        cost=0.4,
        interventions={"minilm": Interventions(Effect(0.4, 0.3, 0.5, 20), None, None)},
        importance={},
        explained_rows=[],
        vote=None,
        judge=RelevanceJudgment("unsure", _REASON),
        kind=feature.kind,
    )
    return replace(finding, **fields)
