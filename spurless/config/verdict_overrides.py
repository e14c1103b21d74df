"""Reads verdicts.yaml, in which the user overrides verdicts."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from spurless.errors import SpurlessError
from spurless.features.registry import normalize_feature_name
from spurless.files import read_yaml

Verdict = Literal["shortcut", "genuine", "undecided"]
_CaseInsensitive = BeforeValidator(lambda value: str(value).lower())


def read_verdict_overrides(path: Path) -> dict[str, Verdict]:
    """Read the verdicts in `path`, keyed by feature name so that case and surrounding punctuation are ignored."""
    entries = read_yaml(path, dict[str, Annotated[Verdict, _CaseInsensitive]], scalars_as_strings=True)
    overrides: dict[str, Verdict] = {}
    for phrase, verdict in entries.items():
        if overrides.setdefault(normalize_feature_name(phrase), verdict) != verdict:
            raise SpurlessError(f"{path}: {phrase!r} has two different verdicts.")
    return overrides
