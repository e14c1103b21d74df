"""Assembles and ranks the findings, and the notes that accompany them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from spurless.attribution.results import COMBINED
from spurless.diagnosis.ensemble import Ensemble
from spurless.diagnosis.groups import estimate_harm
from spurless.diagnosis.results import Candidates, Finding, RelevanceJudgment, Screening
from spurless.diagnosis.verdicts import Evidence, VerdictRules, get_verdict_override, is_relied_on, resolve_verdict

_MAX_LISTED_ABSTENTIONS = 2
_MIN_REVIEWED_EXPOSURE = 0.001  # About the accuracy that is lost if a feature stops following its label.


def build_finding(evidence: Evidence, screening: Screening, rules: VerdictRules) -> Finding:
    """Combine `evidence` and `screening` into a finding under `rules`, without word importance."""
    candidate, (verdict, reason) = evidence.candidate, resolve_verdict(evidence, rules)
    cost = screening.insertion.loss if screening.insertion else 0.0
    is_tracked = candidate.is_tracked or candidate.feature.name in rules.tracked_names
    return Finding(
        phrase=candidate.feature.name,
        label=candidate.association.labels[0],
        verdict=verdict,
        reason=reason,
        decided_by="user" if get_verdict_override(candidate, rules.overrides) else "evidence",
        tie=candidate.association,
        variants=candidate.variants,
        association=candidate.statistics,
        examples=candidate.examples,
        relied_on=is_relied_on(evidence, rules),
        cost=cost,
        interventions=dict(evidence.interventions),
        importance={},
        explained_rows=[],
        vote=None,
        judge=evidence.judgment,
        kind=candidate.feature.kind,
        terms={term: replace(item, cost=screening.term_effects.get(term)) for term, item in candidate.terms.items()},
        groups=screening.groups,
        harm=estimate_harm(screening.groups),
        evidence="edits" if screening.insertion else "observed",
        is_minor=not is_tracked and cost * candidate.statistics.coverage < _MIN_REVIEWED_EXPOSURE,
    )


def add_importance(finding: Finding, ensemble: Ensemble) -> Finding:
    """Return `finding` with its importance in those explained rows of `ensemble` that support it."""
    rows = finding.tie.find_supporting_rows(ensemble.rows)
    importance = ensemble.compute_importance(finding.tie.feature, rows)
    shares = [by_method[COMBINED] for by_method in importance.values() if COMBINED in by_method]
    return replace(
        finding,
        importance=importance,
        importance_share=fmean(shares) if shares else None,
        explained_rows=[row.id for row in rows],
        vote=ensemble.compute_vote(finding.tie, rows),
    )


def rank_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Order shortcuts first, then findings that need review, then the rest; each tier by harm, then by reliance."""

    def get_sort_key(finding: Finding) -> tuple[int, float, float]:
        tier = {"shortcut": 0, "undecided": 1 if finding.needs_review else 3, "genuine": 2}[finding.verdict]
        harm = max(finding.harm.loss, 0) if finding.harm else 0
        return tier, -harm, -finding.cost * finding.association.coverage

    return sorted(findings, key=get_sort_key)


def build_notes(candidates: Candidates, judgments: Sequence[RelevanceJudgment], rules: VerdictRules) -> list[str]:
    """Return warnings about abstentions in `judgments`, truncated `candidates` and unused `rules.overrides`."""
    notes = list(dict.fromkeys(judgment.reason for judgment in judgments if judgment.abstained))
    if len(notes) > _MAX_LISTED_ABSTENTIONS + 1:
        omitted_count = len(notes) - _MAX_LISTED_ABSTENTIONS
        notes[_MAX_LISTED_ABSTENTIONS:] = [f"It abstains in {omitted_count} more cases, which the findings name."]
    if not candidates.complete:
        notes.append(
            "Only the phrases most associated with a label were examined; raise candidates.max_phrases for more."
        )
    names = {candidate.feature.name for candidate in candidates.items if candidate.feature.edit}
    variants = {name for candidate in candidates.items for name in candidate.variants}
    unmatched = {name: verdict for name, verdict in rules.overrides.items() if name not in names}
    if unused := [name for name, verdict in unmatched.items() if verdict == "shortcut" or name not in variants]:
        notes.append(f"These lines of verdicts.yaml match no training row and had no effect: {', '.join(unused)}.")
    return notes
