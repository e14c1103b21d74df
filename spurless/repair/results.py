"""The source rows of the rewriting methods, and the outcomes of their attempts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from statistics import fmean
from typing import Literal, NamedTuple, Self, get_args

from spurless.config.repair_methods import WordSource
from spurless.examples import Example, Texts
from spurless.features.phrases import Phrase
from spurless.training.spec import TrainingSpec

AttemptOutcome = Literal["kept", "unparseable", "unchanged", "lost_spurious", "rejected"]


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True)
class WordAnnotations:
    principal: list[Phrase] = field(default_factory=list)  # Phrases that a rewrite must change.
    spurious: list[Phrase] = field(default_factory=list)  # Phrases that it must preserve.


@dataclass(frozen=True)
class SourceRow:
    row: Example
    target_label: str
    annotations: dict[WordSource, WordAnnotations] = field(default_factory=dict)
    revisions: list[Example] = field(default_factory=list)  # Human-written counterfactuals.


@dataclass(frozen=True)
class Attempt:
    source: Example
    label: str
    texts: Texts
    outcome: AttemptOutcome
    confidence: float | None = None  # In `label`, by the model that checked it.
    annotations: WordAnnotations = field(default_factory=WordAnnotations)
    before: list[Triple] = field(default_factory=list)
    after: list[Triple] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)  # Shortcuts that the rewrite omitted and that were reinserted.

    @property
    def flips_label(self) -> bool:
        return self.label != self.source.label

    @property
    def keeps_spurious(self) -> bool:
        return all(phrase.is_present_in(self.texts) for phrase in self.annotations.spurious)

    def record_check(self, confidence: float, is_accepted: bool) -> Self:
        """Return a copy with the `confidence` of a label check, kept if `is_accepted` and rejected otherwise."""
        return replace(self, outcome="kept" if is_accepted else "rejected", confidence=confidence)


@dataclass(frozen=True)
class RepairResult(TrainingSpec):
    attempts: list[Attempt] = field(default_factory=list)

    def to_spec(self) -> TrainingSpec:
        """Return the result without its attempts."""
        return TrainingSpec(**{item.name: getattr(self, item.name) for item in fields(TrainingSpec)})


@dataclass(frozen=True)
class AttemptSummary:
    outcome_counts: dict[AttemptOutcome, int]
    kept_fraction: float  # The yield.
    spurious_kept_fraction: float | None  # Of the kept rows with spurious phrases, those that preserve them all.

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in self.outcome_counts.items() if count)
        return f"a yield of {self.kept_fraction:.0%} ({counts})"


def summarize_attempts(attempts: Sequence[Attempt]) -> AttemptSummary:
    """Summarize `attempts`, or only their label flips if there are any: a label-preserving rewrite is far easier."""
    attempts = [attempt for attempt in attempts if attempt.flips_label] or attempts
    counts = Counter(attempt.outcome for attempt in attempts)
    annotated = [attempt for attempt in attempts if attempt.outcome == "kept" and attempt.annotations.spurious]
    spurious_kept_fraction = fmean(attempt.keeps_spurious for attempt in annotated) if annotated else None
    outcome_counts = {outcome: counts[outcome] for outcome in get_args(AttemptOutcome)}
    return AttemptSummary(outcome_counts, counts["kept"] / len(attempts), spurious_kept_fraction)
