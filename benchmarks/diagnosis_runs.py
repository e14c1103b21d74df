"""Runs the diagnosis in process, for the benchmarks of detection."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.project import ROOT
from spurless.config import paths
from spurless.diagnosis.results import Finding
from spurless.files import read_json
from spurless.pipeline.runner import run_pipeline
from spurless.pipeline.stages import STAGES
from spurless.project.params import ParamsFile

CATALOGUE = ROOT / "data/catalogue"


def run_diagnosis(params: Mapping[str, Any], directory: Path, first_stage: str = "ingest") -> list[Finding]:
    """Return the findings under the default settings with `params`, by dotted key.

    The stages before `first_stage` are skipped; `directory` must then hold their outputs.
    """
    params_file, names = ParamsFile(), list(STAGES)
    params_file.update_values(params)
    run_pipeline(params_file.to_settings(), directory, names[names.index(first_stage) : names.index("diagnose") + 1])
    return read_json(directory / paths.SHORTCUTS, list[Finding])
