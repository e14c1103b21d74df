"""The results of a diagnosis or of a completed audit, as input to the renderers."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from spurless.attribution.results import Attributions
from spurless.config import settings as set_names
from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.settings import BASELINE, MAIN_TEST, VALIDATION, WITHOUT_SHORTCUTS, Settings
from spurless.data.dataset import Provenance
from spurless.diagnosis.results import Diagnosis, Finding
from spurless.evaluation.history import AuditSnapshot, FindingChanges, diff_findings
from spurless.evaluation.metrics import Results, SetResult
from spurless.evaluation.predictions import CONTROL_PREFIX, MEMBER_PREFIX
from spurless.evaluation.recommendation import Comparison, Criterion
from spurless.evaluation.repair_examples import RepairExample, RepairExamples, select_featured_method
from spurless.evaluation.strength import StrengthCurve
from spurless.examples import Example
from spurless.models.attention import AttendedWord
from spurless.repair.results import Attempt, AttemptSummary, summarize_attempts
from spurless.report.labels import format_label
from spurless.report.verdict_file import VerdictLine
from spurless.tasks.registry import ReportStrings, get_task
from spurless.text_metrics.results import GenerationQuality
from spurless.training.record import TrainingRecord
from spurless.training.spec import TrainingSpec

_POSSIBLY_SEEN_SETS = (MAIN_TEST, WITHOUT_SHORTCUTS, VALIDATION, set_names.VALIDATION_WITHOUT_SHORTCUTS)


@dataclass(frozen=True)
class DiagnosisArtifacts:
    settings: Settings
    provenance: Provenance
    findings: list[Finding]
    diagnosis: Diagnosis
    previous: AuditSnapshot | None
    training: dict[str, TrainingRecord]  # By member.
    explained_rows: list[Example]
    attributions: dict[str, Attributions]
    verdict_lines: list[VerdictLine] = field(default_factory=list, kw_only=True)
    """verdicts.yaml as the diagnosis read it."""
    label_descriptions: LabelDescriptions = field(default_factory=LabelDescriptions, kw_only=True)

    @property
    def report_strings(self) -> ReportStrings:
        return get_task(self.settings).report_strings

    @property
    def has_text_pairs(self) -> bool:
        return any(row.is_pair for row in self.explained_rows)

    @property
    def shortcuts(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "shortcut"]

    @property
    def unreviewed_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.needs_review]

    @property
    def verdict_counts(self) -> dict[str, int]:
        counts = Counter(finding.verdict for finding in self.findings)
        return {verdict: counts[verdict] for verdict in ("shortcut", "undecided", "genuine")}

    @property
    def truncated_fraction(self) -> float:
        return self.training[self.settings.repair.member].truncated_share

    @cached_property
    def changes(self) -> FindingChanges:
        return diff_findings(self.findings, self.previous)

    def get_findings(self, names: Collection[str]) -> list[Finding]:
        """Return the findings whose `phrase` is one of `names`."""
        return [finding for finding in self.findings if finding.phrase in names]

    def format_label(self, label: str) -> str:
        """Return `label` in quotes, with its description."""
        return format_label(label, self.label_descriptions)


@dataclass(frozen=True)
class AuditArtifacts(DiagnosisArtifacts):
    comparison: Comparison
    retraining: dict[str, TrainingRecord]  # By method.
    specs: dict[str, TrainingSpec]
    curves: dict[str, StrengthCurve]  # By trained method.
    attempts: dict[str, list[Attempt]]
    quality: dict[str, GenerationQuality]
    source_rows: dict[str, Example]  # The training rows that new rows were derived from, by id.
    attention: dict[str, list[AttendedWord]]  # By member.
    repair_examples: RepairExamples

    @property
    def reference_name(self) -> str:
        return get_task(self.settings).reference_name

    @property
    def training_records(self) -> dict[str, TrainingRecord]:
        """The record of every trained model, by its name in the results."""
        others = {MEMBER_PREFIX + name: record for name, record in self.training.items()}
        baseline = others.pop(MEMBER_PREFIX + self.settings.repair.member)
        return {BASELINE: baseline} | {method: self.retraining[method] for method in self.trained_methods} | others

    @property
    def is_repaired(self) -> bool:
        return self.comparison.recommended != BASELINE

    @property
    def trained_methods(self) -> list[str]:
        """The methods whose spec is not empty. The other methods' models are copies of the baseline."""
        return [method for method, spec in self.specs.items() if not spec.is_empty]

    @property
    def compared_models(self) -> list[str]:
        """The baseline, and each trained method followed by its control, by their names in the results."""
        return [BASELINE, *(prefix + method for method in self.trained_methods for prefix in ("", CONTROL_PREFIX))]

    @property
    def other_members(self) -> list[str]:
        return [name for name in self.training_records if name.startswith(MEMBER_PREFIX)]

    @property
    def new_rows(self) -> dict[str, list[Example]]:
        return {method: spec.rows for method, spec in self.specs.items()}

    @property
    def has_worst_group(self) -> bool:
        """False if the groups with the baseline's test errors are too small to count."""
        worst_accuracy = self.comparison.results[BASELINE][MAIN_TEST].worst_group_accuracy
        return worst_accuracy is not None and worst_accuracy <= self.get_accuracy(BASELINE)

    @property
    def has_trained_repair(self) -> bool:
        return self.featured_method != BASELINE

    @property
    def attempt_summaries(self) -> dict[str, AttemptSummary]:
        return {method: summarize_attempts(attempts) for method, attempts in self.attempts.items() if attempts}

    @property
    def featured_method(self) -> str:
        """The recommended repair method, or else the first trained method."""
        return select_featured_method(self.comparison.recommended, self.trained_methods)

    @property
    def criterion(self) -> Criterion | None:
        """The validation score by which the featured repair was recommended, or else its strength was chosen."""
        return self.comparison.criterion or (
            self.curves[self.featured_method].criterion if self.has_trained_repair else None
        )

    @property
    def misled_example(self) -> RepairExample | None:
        """The first example on which a shortcut misleads the baseline."""
        return next((example for example in self.repair_examples.examples if example.shortcuts), None)

    def format_answer(self, example: RepairExample, model: str) -> str:
        """Return the label, or the equation, that `model` predicts for `example`."""
        prediction = example.predictions[model]
        answer = replace(example.row, label=prediction.prediction, target=prediction.target)
        return self.report_strings.format_target(answer)

    def count_flipped_rows(self, method: str) -> int:
        """Count the new rows of `method` whose label differs from their source row's."""
        rows = self.new_rows.get(method, [])
        return sum(row.label != self.source_rows.get(row.source_id or "", row).label for row in rows)

    def get_accuracy(self, model: str, set_name: str = MAIN_TEST) -> float:
        """Return the accuracy of `model` on the evaluation set `set_name`."""
        return self.comparison.results[model][set_name].scores["accuracy"].value


def drop_gains_on_seen_rows(results: Results) -> Results:
    """Return `results` without the gains on sets whose rows a user's model may have been trained on."""

    def drop_gains(result: SetResult) -> SetResult:
        return replace(result, gains={}, over_seeds=result.over_seeds and replace(result.over_seeds, gains={}))

    return {
        model: {name: drop_gains(result) if name in _POSSIBLY_SEEN_SETS else result for name, result in sets.items()}
        for model, sets in results.items()
    }
