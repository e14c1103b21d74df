"""The snapshot that an audit stores for the next one, and the diff of their findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spurless.config import paths
from spurless.diagnosis.results import Finding
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.files import read_json


@dataclass(frozen=True)
class FlaggedFeature:
    """A shortcut, or a finding that awaited the user's verdict."""

    phrase: str
    segment: int
    label: str
    is_shortcut: bool
    pending: bool  # It appeared after the first audit, and so counts as new until it has a verdict.
    tie: Association | None = None  # Its spelling, position and labels. Optional in format 1.

    def get_association(self) -> Association:
        """Return the stored association, or rebuild it from the phrase and label."""
        return self.tie or Association(Phrase(self.phrase, self.segment), (self.label,))


@dataclass(frozen=True)
class AuditSnapshot:
    experiment: str
    date: str
    source: str
    inputs: str  # A checksum of the files and the user's model. A rerun on the same inputs is not a later audit.
    accuracy: float
    flagged: list[FlaggedFeature]
    format: Literal[1] = 1


@dataclass(frozen=True)
class FindingChanges:
    new_shortcuts: list[Finding]
    new_undecided: list[Finding]
    resolved: list[FlaggedFeature]  # Tested and no longer relied on, or overruled by the user.
    unresolved: list[FlaggedFeature]  # No longer flagged, but not shown to be resolved: untestable, or still relied on.


def read_previous_snapshot(directory: Path) -> AuditSnapshot | None:
    """Return the previous audit's snapshot in the project `directory`, or None before the second audit."""
    return read_json(directory / paths.PREVIOUS, AuditSnapshot | None)  # type: ignore[arg-type]


def diff_findings(findings: Sequence[Finding], previous: AuditSnapshot | None) -> FindingChanges:
    """Compare `findings` with the snapshot `previous`. If it is None, every flagged finding is new."""
    entries = previous.flagged if previous else []
    pairs = [(f, [entry for entry in entries if _is_same_feature(entry, f)]) for f in findings if f.is_flagged]
    unmatched = [entry for entry in entries if not any(entry in matches for _, matches in pairs)]
    resolved = [entry for entry in unmatched if _is_resolved(entry, findings)]
    return FindingChanges(
        [f for f, matches in pairs if f.verdict == "shortcut" and not any(entry.is_shortcut for entry in matches)],
        [f for f, matches in pairs if f.needs_review and all(entry.pending for entry in matches)],
        resolved,
        [entry for entry in unmatched if entry not in resolved],
    )


def collect_flagged_features(findings: Sequence[Finding], previous: AuditSnapshot | None) -> list[FlaggedFeature]:
    """Return the next snapshot's entries: the flagged `findings`, and the unresolved entries of `previous`."""
    changes = diff_findings(findings, previous)
    pending = changes.new_undecided if previous else []
    return [
        FlaggedFeature(f.phrase, f.tie.feature.segment, f.label, f.verdict == "shortcut", f in pending, f.tie)
        for f in findings
        if f.is_flagged
    ] + changes.unresolved


def _is_resolved(entry: FlaggedFeature, findings: Sequence[Finding]) -> bool:
    return any(
        finding.decided_by == "user"
        or (not finding.relied_on and any(result.insertion for result in finding.interventions.values()))
        for finding in findings
        if _is_same_feature(entry, finding)
    )


def _is_same_feature(entry: FlaggedFeature, finding: Finding) -> bool:
    """Match the variants too, since a finding's phrase can gain or lose a word between audits."""
    # Only a phrase can be one finding for each of its labels.
    is_same_label = entry.label in finding.tie.labels or (finding.kind != "phrase" and entry.phrase == finding.phrase)
    return (
        entry.segment == finding.tie.feature.segment
        and is_same_label
        and entry.phrase in (finding.phrase, *finding.variants)
    )
