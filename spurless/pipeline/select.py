"""Stage `select`: the rows to explain."""

from dataclasses import replace

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.diagnosis.findings import rank_findings
from spurless.diagnosis.selection import select_rows_to_explain
from spurless.pipeline.evidence import load_findings, load_verdict_rules
from spurless.pipeline.store import ArtifactStore


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Select training rows of `store` for every flagged finding, and for others within the budget of `settings`."""
    train = store.read_rows(paths.TRAIN)
    rules = load_verdict_rules(settings, store, train[0].is_pair)
    # Ranked without the user's verdicts, so a verdict changes the selection only if it adds a shortcut.
    findings = rank_findings(load_findings(settings, store, replace(rules, overrides={}, previous_shortcuts=())))
    flagged = [finding.tie for finding in findings if finding.is_flagged]
    others = [finding.tie for finding in findings if not finding.is_flagged and finding.evidence == "edits"]
    ruled = [finding.tie for finding in load_findings(settings, store, rules) if finding.verdict == "shortcut"]
    rows = select_rows_to_explain(train, flagged, others, settings.candidates, settings.seed, ruled)
    store.write_artifact(paths.EXPLAINED_ROWS, rows)
