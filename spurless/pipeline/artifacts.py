"""Loads the results that the renderers in `spurless.report` take."""

from dataclasses import replace
from pathlib import Path

from spurless.attribution.results import Attributions
from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions, merge_label_descriptions
from spurless.config.settings import Settings
from spurless.data.dataset import Provenance
from spurless.diagnosis.results import Diagnosis, Finding
from spurless.evaluation.history import read_previous_snapshot
from spurless.evaluation.recommendation import Comparison
from spurless.evaluation.repair_examples import RepairExamples
from spurless.evaluation.strength import Strengths
from spurless.models.attention import AttendedWord
from spurless.pipeline.store import ArtifactStore
from spurless.repair.results import Attempt
from spurless.report.artifacts import AuditArtifacts, DiagnosisArtifacts, drop_gains_on_seen_rows
from spurless.report.verdict_file import read_verdict_lines
from spurless.text_metrics.results import GenerationQuality
from spurless.training.record import TrainingRecord
from spurless.training.spec import ControlledSpec

_RECORD_SUFFIX = f"/{paths.TRAINING_RECORD}"


def load_diagnosis_artifacts(settings: Settings, directory: Path) -> DiagnosisArtifacts:
    """Read the outputs of the stages up to `diagnose` from `directory`, for the members of `settings`."""
    store = ArtifactStore(directory)
    descriptions = store.read_json(paths.LABEL_DESCRIPTIONS, LabelDescriptions)
    labels = {row.label for row in store.read_rows(paths.TRAIN)}
    return DiagnosisArtifacts(
        settings,
        store.read_json(paths.PROVENANCE, Provenance),
        store.read_json(paths.SHORTCUTS, list[Finding]),
        store.read_json(paths.DIAGNOSIS, Diagnosis),
        read_previous_snapshot(directory),
        store.read_each(paths.MEMBERS, settings.ensemble, TrainingRecord, _RECORD_SUFFIX),
        store.read_rows(paths.EXPLAINED_ROWS),
        store.read_each(paths.ATTRIBUTIONS, settings.ensemble, Attributions),
        verdict_lines=read_verdict_lines(store / paths.COPIES[paths.VERDICTS]),
        label_descriptions=merge_label_descriptions(descriptions, settings.task, labels),
    )


def load_audit_artifacts(settings: Settings, directory: Path) -> AuditArtifacts:
    """Read the outputs up to the stage `explain_repair` from `directory`, for the members and methods of `settings`."""
    store, methods = ArtifactStore(directory), settings.repair.compared_methods
    comparison = store.read_json(paths.COMPARISON, Comparison)
    if settings.test_possibly_seen:
        comparison = replace(comparison, results=drop_gains_on_seen_rows(comparison.results))
    specs = {method: both.repair for method, both in store.read_each(paths.SPECS, methods, ControlledSpec).items()}
    source_ids = {row.source_id for spec in specs.values() for row in spec.rows}
    return AuditArtifacts(
        **vars(load_diagnosis_artifacts(settings, directory)),
        comparison=comparison,
        retraining=store.read_each(paths.RETRAINED, methods, TrainingRecord, _RECORD_SUFFIX),
        specs=specs,
        curves=store.read_json(paths.STRENGTHS, Strengths).curves[0],
        attempts=store.read_each(paths.ATTEMPTS, methods, list[Attempt]),
        quality=store.read_each(paths.QUALITY, methods, GenerationQuality),
        source_rows={row.id: row for row in store.read_rows(paths.TRAIN) if row.id in source_ids},
        attention=store.read_json(paths.ATTENTION, dict[str, list[AttendedWord]]),
        repair_examples=store.read_json(paths.REPAIR_EXAMPLES, RepairExamples),
    )
