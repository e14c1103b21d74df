"""Derives a verdict from the evidence about each feature."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from spurless.config.verdict_overrides import Verdict
from spurless.diagnosis.results import MAX_REMOVAL_LOSS, Candidate, Effect, Interventions, RelevanceJudgment

# Reliance on a weakly associated phrase comes from pretraining, and so from a meaning that the judge may have missed.
_MAX_Q_VALUE = 0.001


@dataclass(frozen=True)
class VerdictRules:
    repaired_member: str
    min_effect: float
    overrides: Mapping[str, Verdict]
    previous_shortcuts: Collection[str] = ()
    """The names of the previous audit's shortcuts."""
    has_text_pairs: bool = False
    tracked_names: Collection[str] = ()
    """The names that the watchlist or the previous audit has. They await a verdict however rare they are."""


@dataclass(frozen=True)
class Evidence:
    candidate: Candidate
    judgment: RelevanceJudgment
    interventions: Mapping[str, Interventions]
    """By member."""


def needs_judgment(insertion: Effect | None, min_effect: float) -> bool:
    """Return whether the audited member's `insertion` effect may exceed `min_effect`, alone or with other members'."""
    return insertion is not None and (
        insertion.low > min_effect or (insertion.loss > 2 * min_effect and insertion.low > 0)
    )


def _is_above_threshold(effects: Mapping[str, Effect | None], threshold: float, rules: VerdictRules) -> bool:
    """Return whether the whole interval exceeds `threshold` in `effects` of the repaired member or of most members."""
    members = [member for member, effect in effects.items() if effect is not None and effect.low > threshold]
    return rules.repaired_member in members or 2 * len(members) > len(effects)


def is_relied_on(evidence: Evidence, rules: VerdictRules) -> bool:
    """Test the lower bounds in `evidence` against `rules.min_effect`; point estimates give false positives."""
    insertions = {member: result.insertion for member, result in evidence.interventions.items()}
    if not _is_above_threshold(insertions, rules.min_effect, rules):
        return False
    if rules.has_text_pairs and evidence.candidate.feature.can_remove and evidence.judgment.relevance != "relevant":
        # An inserted word can change a pair's relation. Its real rows must lose by its removal, yet keep their label.
        result = evidence.interventions[rules.repaired_member]
        return bool(result.removal and result.rest and result.removal.low > 0 and result.rest.loss <= MAX_REMOVAL_LOSS)
    return True


def infer_verdict(evidence: Evidence, rules: VerdictRules) -> tuple[Verdict, str]:
    """Return the verdict and its reason from `evidence` alone."""
    judgment = evidence.judgment
    if not evidence.candidate.feature.edit:
        return "undecided", "The model does not read this column, so it gets no verdict."
    if judgment.relevance == "relevant":
        return "genuine", judgment.reason
    if not is_relied_on(evidence, rules):
        if rules.has_text_pairs and judgment.by != "nobody" and evidence.candidate.feature.can_remove:
            return "undecided", "Inserting it may change a pair's relation, and removing it shows no clear reliance."
        return "undecided", "The models do not clearly rely on it."
    if judgment.relevance == "unsure":
        return "undecided", judgment.reason
    remainders = {member: result.rest for member, result in evidence.interventions.items()}
    is_necessary = _is_above_threshold(remainders, MAX_REMOVAL_LOSS, rules)
    if judgment.by == "default":
        necessity = " Its rows may need it for their label, but it does not justify that label." * is_necessary
        return "shortcut", f"Associated with the label and relied on. {judgment.reason}{necessity}"
    if is_necessary:
        return "undecided", "The judge finds it irrelevant, but without it the rest of a row does not settle the label."
    candidate = evidence.candidate
    if candidate.feature.kind == "phrase" and not candidate.is_tracked and candidate.statistics.q_value > _MAX_Q_VALUE:
        return (
            "undecided",
            "The judge finds it irrelevant, but its few rows can hardly have taught the model to use it.",
        )
    return "shortcut", "Associated with the label and relied on, though irrelevant to the task."


def get_verdict_override(candidate: Candidate, overrides: Mapping[str, Verdict]) -> Verdict | None:
    """Look up `candidate` in `overrides`. A variant's entry other than `shortcut` applies too, to survive renames."""
    inherited = (overrides[name] for name in candidate.variants if overrides.get(name) in ("genuine", "undecided"))
    return (overrides.get(candidate.feature.name) or next(inherited, None)) if candidate.feature.edit else None


def resolve_verdict(evidence: Evidence, rules: VerdictRules) -> tuple[Verdict, str]:
    """Return the verdict on a candidate and its reason, from `rules.overrides` or else from its `evidence`."""
    candidate, relied_on = evidence.candidate, is_relied_on(evidence, rules)
    override = get_verdict_override(candidate, rules.overrides)
    if override == "shortcut" and not candidate.statistics.agreement and not relied_on:
        return "undecided", "Named in verdicts.yaml, but no row of this label holds it and no model relies on it."
    if override:
        return override, "Set in verdicts.yaml."
    # The judge is unsure of a phrase that few rows contain, which is no reason to stop repairing it.
    was_shortcut = candidate.feature.name in rules.previous_shortcuts
    if was_shortcut and relied_on and evidence.judgment.relevance == "unsure":
        return "shortcut", "A shortcut in the previous audit, and still relied on."
    return infer_verdict(evidence, rules)
