"""Stage `diagnose`: ranked features with their evidence and verdicts."""

import logging

from spurless.attribution.results import Attributions
from spurless.config import paths
from spurless.config.settings import Settings
from spurless.diagnosis.ensemble import Ensemble
from spurless.diagnosis.findings import add_importance, build_notes, rank_findings
from spurless.diagnosis.results import RANDOM_SAMPLE_REASON, Candidates, Diagnosis
from spurless.files import copy_atomically
from spurless.pipeline.evidence import load_findings, load_verdict_rules
from spurless.pipeline.store import ArtifactStore


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Combine the evidence in `store` from all members of `settings` into findings."""
    members, rows = settings.ensemble, store.read_rows(paths.EXPLAINED_ROWS)
    store.prune_stale_outputs(paths.ATTRIBUTIONS, members, ".json")
    ensemble = Ensemble(rows, store.read_each(paths.ATTRIBUTIONS, members, Attributions), settings.diagnose.top_words)
    candidates, rules = (
        store.read_json(paths.CANDIDATES, Candidates),
        load_verdict_rules(settings, store, rows[0].is_pair),
    )
    findings = [add_importance(finding, ensemble) for finding in load_findings(settings, store, rules)]
    statistics = ensemble.compute_statistics([row for row in rows if row.reason == RANDOM_SAMPLE_REASON])
    notes = build_notes(candidates, [finding.judge for finding in findings], rules)
    shortcuts = [
        item for item, finding in zip(candidates.items, findings, strict=True) if finding.verdict == "shortcut"
    ]

    store.write_artifact(paths.SHORTCUTS, rank_findings(findings))
    copy_atomically(store / paths.VERDICTS, store / paths.COPIES[paths.VERDICTS])
    store.write_artifact(paths.DIAGNOSIS, Diagnosis(statistics, notes))
    # Without evidence and in a fixed order, so later stages rerun only when the set of shortcuts changes.
    store.write_artifact(paths.TO_REPAIR, [part for candidate in shortcuts for part in candidate.all_parts])
    message = "%d of %d features are shortcuts; %s has the evidence"
    logging.getLogger(__name__).info(message, len(shortcuts), len(findings), paths.SHORTCUTS)
