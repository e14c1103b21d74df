"""Loads the evidence of the diagnosis stages, and derives the verdicts from it."""

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.diagnosis.findings import build_finding
from spurless.diagnosis.results import Candidates, Finding, Interventions, RelevanceJudgment, Screening
from spurless.diagnosis.tracking import parse_watchlist
from spurless.diagnosis.verdicts import Evidence, VerdictRules
from spurless.evaluation.history import read_previous_snapshot
from spurless.pipeline.store import ArtifactStore


def load_verdict_rules(settings: Settings, store: ArtifactStore, has_text_pairs: bool) -> VerdictRules:
    """Return the rules that follow from `settings`, and from the verdicts and the previous audit in `store`."""
    previous, overrides = read_previous_snapshot(store.directory), read_verdict_overrides(store / paths.VERDICTS)
    flagged = previous.flagged if previous else []
    shortcuts = {entry.phrase for entry in flagged if entry.is_shortcut}
    names = {entry.phrase for entry in flagged} | {item.name for item in parse_watchlist(settings.features.watchlist)}
    member, min_effect = settings.repair.member, settings.intervene.min_effect
    return VerdictRules(member, min_effect, overrides, shortcuts, has_text_pairs, names)


def load_findings(settings: Settings, store: ArtifactStore, rules: VerdictRules) -> list[Finding]:
    """Return a finding under `rules` for each candidate in `store`, in their order and without word importance."""
    store.prune_stale_outputs(paths.INTERVENTIONS, settings.ensemble, ".json")
    interventions = store.read_each(paths.INTERVENTIONS, settings.ensemble, list[Interventions])
    items = zip(
        store.read_json(paths.CANDIDATES, Candidates).items,
        store.read_json(paths.JUDGMENTS, list[RelevanceJudgment]),
        store.read_json(paths.SCREENING, list[Screening]),
        *interventions.values(),
        strict=True,
    )
    return [
        build_finding(Evidence(candidate, judgment, dict(zip(interventions, results, strict=True))), screening, rules)
        for candidate, judgment, screening, *results in items
    ]
