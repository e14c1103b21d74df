"""`audit`: validate a labelled file, write its project and run the pipeline."""

import os
import shlex
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from spurless.api.checking import build_check_result, open_source_and_detect_task
from spurless.api.options import AnyPath, DataOptions, build_data_overrides
from spurless.api.projects import open_project, write_and_lock_project
from spurless.api.watching import WatchOption, build_watchlist, check_watchlist
from spurless.config import paths
from spurless.config.label_descriptions import LabelDescriptions, get_label_description, merge_label_descriptions
from spurless.config.settings import MAIN_TEST, Settings
from spurless.config.verdict_overrides import read_verdict_overrides
from spurless.data.catalogue import DataSource
from spurless.data.schema import DatasetSchema
from spurless.diagnosis.results import Finding
from spurless.errors import SpurlessError
from spurless.files import validate_path
from spurless.pipeline.artifacts import load_audit_artifacts, load_diagnosis_artifacts
from spurless.project import driver, dvc_cli, scaffold
from spurless.project.estimate import estimate_audit_cost
from spurless.project.params import ParamsFile, read_preset
from spurless.repair.preconditions import check_method_preconditions, is_english_dataset
from spurless.report import conclusion, metrics_export, terminal
from spurless.report.artifacts import AuditArtifacts
from spurless.tasks.ingestion import get_label_descriptions, inspect_project, read_test_set
from spurless.tasks.registry import check_before_training, check_task

MessageCallback = Callable[[str], None]

_USER_MEMBER, _USER_LEARNING_RATE = "own", 3e-5
_STAGE_TITLES = {
    "ingest": "Splitting the data",
    "ingest_test": "Reading the test set",
    "clusters": "Grouping the rare words that the models use",
    "candidates": "Finding features that are associated with a label",
    "screen": "Testing what the audited model relies on",
    "judge": "Asking the judge whether they should matter",
    "train": "Preparing the model",
    "intervene": "Testing reliance on the features in",
    "attribute": "Measuring word importance in",
    "perturb": "Preparing the repair",
    "retrain": "Training with the repair",
    "train_again": "Training the baseline with further seed",
    "retrain_again": "Training with a further seed:",
    "evaluate": "Scoring the models",
    "explain_repair": "Measuring word importance after the repair",
    "report": "Writing the report",
}


@dataclass(frozen=True)
class AuditResult:
    conclusion: str
    findings: list[Finding]
    metrics: dict[str, Any]
    report: Path
    model: Path
    repaired_data: Path
    """The training split with the repair's rows, sample weights and logit offsets, as Parquet with the exact texts."""
    experiment: str


def audit(
    file: AnyPath,
    out: AnyPath,
    *,
    task: str | None = None,
    model: AnyPath | None = None,
    preset: str | None = None,
    watch: WatchOption | None = None,
    settings: Mapping[str, Any] | None = None,
    say: MessageCallback = print,
    **options: Unpack[DataOptions],
) -> AuditResult:
    """Create or refresh the project `out`, and run it on `file`. An omitted argument keeps the project's setting.

    `task` describes the labels, `model` is a trained classifier to audit, `watch` has terms, `/expressions/` and
    named sets of terms to test, `settings` maps keys of params.yaml to values, `options` name columns, splits and
    slices, and `say` receives the progress messages.
    """
    params = open_project(out)
    overrides = params.apply_preset(preset) if preset else {}
    overrides = overrides | build_data_overrides(file, options) | _build_model_overrides(model, params)
    overrides |= {"task.description": task} if task else {}
    overrides |= {"features.watchlist": build_watchlist(watch)} if watch is not None else {}
    # Reinsert the keys of `settings` last, so that each is applied after the section that contains it.
    overrides = {key: value for key, value in overrides.items() if key not in (settings or {})} | dict(settings or {})
    _prepare_audit(params, open_source_and_detect_task(params, overrides), say)
    directory, start_time = params.directory, time.monotonic()

    def print_stage(stage: str) -> None:
        name, _, item = stage.partition("@")
        if name in _STAGE_TITLES:
            minutes, seconds = divmod(int(time.monotonic() - start_time), 60)
            say(f"[{minutes}:{seconds:02}] {_STAGE_TITLES[name]} {item}".rstrip())

    def print_findings() -> None:
        findings = terminal.format_findings(load_diagnosis_artifacts(ParamsFile(directory).to_settings(), directory))
        say(f"\n{findings}\nRead it now: {directory / paths.EARLY_REPORT}\n")

    def run_stages(_settings: Settings, _stale_stages: set[str]) -> None:
        dvc_cli.run_repro(directory, print_stage, "early_report")
        print_findings()
        dvc_cli.run_repro(directory, print_stage)

    with write_and_lock_project(params):
        outcome = driver.update_results(directory, run_stages, print_message=say, may_commit=True)
        if not outcome.has_run_stages:
            print_findings()
        artifacts = load_audit_artifacts(outcome.settings, directory)
    assert outcome.experiment is not None  # `write_and_lock_project` has made the first commit.
    return _report_result(artifacts, directory, outcome.experiment, say)


def _build_model_overrides(model: AnyPath | None, params: ParamsFile) -> dict[str, Any]:
    if model is None:
        return {}
    path = validate_path(model, "model")
    source = path.absolute() if path.is_dir() else os.fspath(model)
    stored_member = dict(params.document["ensemble"].get(_USER_MEMBER, {}))
    member = {"learning_rate": _USER_LEARNING_RATE} | stored_member | {"model": source, "trained": True}
    return {"ensemble": {_USER_MEMBER: member}, "repair.member": _USER_MEMBER}


def _prepare_audit(params: ParamsFile, source: DataSource, say: MessageCallback) -> None:
    """Validate the inputs, complete `params`, and report the warnings and the cost estimate. Writes no file."""
    settings = params.to_settings()
    _check_inputs(settings, params.directory)
    inspection = inspect_project(settings, source)
    train = inspection.splits["train"]
    check_result = build_check_result(inspection, settings)
    say(f"{settings.data.source.name}: {check_result}")
    if settings.data.source.suffix.lower() not in (".yaml", ".yml"):
        params.update_values({f"data.columns.{role}": name for role, name in check_result.columns.items()})
    is_english = is_english_dataset(train)
    if not is_english and params.document["ensemble"] == ParamsFile().document["ensemble"]:
        params.update_values(read_preset("multilingual"))
        say("The texts are not all in English, so the `multilingual` preset is used.")
    settings = params.to_settings()
    check_before_training(settings, train)
    labels = DatasetSchema.from_rows(train).labels
    descriptions = merge_label_descriptions(get_label_descriptions(inspection), settings.task, labels)
    check_method_preconditions(settings, train, descriptions)
    seen_rows = train + inspection.splits["validation"]
    tests = {name: read_test_set(path, settings, seen_rows) for name, path in settings.tests.items()}
    for warning in _collect_warnings(settings, labels, descriptions, is_english):
        say(warning)
    test_row_count = sum(map(len, ({MAIN_TEST: inspection.splits["test"]} | tests).values()))
    say(f"\n{estimate_audit_cost(settings, train, test_row_count, is_english)}\n")


def _check_inputs(settings: Settings, directory: Path) -> None:
    check_task(settings)
    check_watchlist(settings.features.watchlist)
    if (directory / paths.VERDICTS).exists():
        read_verdict_overrides(directory / paths.VERDICTS)
    for path in (*settings.data_files.values(), *(Path(m.model) for m in settings.ensemble.values())):
        if any(path.resolve().is_relative_to((directory / name).resolve()) for name in scaffold.OUTPUT_DIRECTORIES):
            raise SpurlessError(f"{path} lies among the project's outputs, which a run replaces. Copy it elsewhere.")


def _collect_warnings(
    settings: Settings, labels: list[str], descriptions: LabelDescriptions, is_english: bool
) -> list[str]:
    warnings = [conclusion.POSSIBLY_SEEN_WARNING] if settings.test_possibly_seen else []
    if settings.language_model.url and settings.uses_language_model:
        warnings.append(f"Rows of your file will be sent to {settings.language_model.url}.")
    if scheduler := settings.execution.scheduler:
        warnings.append(f"Rows of your file, and models, will be sent to the cluster at {scheduler}.")
    if not is_english and settings.judge.by == "entailment":
        warnings.append("The judge reads English only. It will abstain on other text, and leave the verdicts to you.")
    elif undescribed := [label for label in labels if not get_label_description(label, descriptions)]:
        warnings.append(
            f"The judge cannot tell what the labels {undescribed[:5]} mean, and will abstain on them. "
            f'Say so with --task "{undescribed[0]} = its meaning, ...".'
        )
    return warnings


def _describe_training_set(artifacts: AuditArtifacts) -> str:
    if not artifacts.has_trained_repair:
        return "unchanged"
    spec = artifacts.specs[artifacts.featured_method]
    parts = {
        "new rows": spec.rows,
        "sample weights": any(spec.sample_weights.values()),
        "logit offsets": spec.logit_offsets,
    }
    return f"with the {' and '.join(noun for noun, part in parts.items() if part)} of {artifacts.featured_method}"


def _report_result(artifacts: AuditArtifacts, directory: Path, experiment: str, say: MessageCallback) -> AuditResult:
    result = AuditResult(
        conclusion=conclusion.format_headline(artifacts),
        findings=artifacts.findings,
        metrics=metrics_export.build_metrics(artifacts),
        report=directory / paths.REPORT,
        model=directory / paths.BEST,
        repaired_data=directory / paths.REPAIRED / "train.parquet",
        experiment=experiment,
    )
    locations = {
        "Report": result.report,
        "Model": result.model,
        "Training set": f"{result.repaired_data} (the training split only, {_describe_training_set(artifacts)})",
        "Spreadsheet": f"{result.repaired_data.with_suffix('.csv')} (a copy for viewing, with formulas escaped)",
        "Your verdicts": directory / paths.VERDICTS,
    }
    table = "\n".join(f"{title + ':':15}{path}" for title, path in locations.items())
    say(f"\n{terminal.format_outcome(artifacts)}\n\n{table}")
    if artifacts.previous:
        command = ["dvc", "--cd", str(directory), "metrics", "diff", artifacts.previous.experiment, experiment]
        command += ["--targets", paths.HEADLINE.as_posix()]
        say(f"{'Compare:':15}{shlex.join(command)}")
    return result
