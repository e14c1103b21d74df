"""The word-importance statistics of random attributions, as a baseline for the trained models."""

import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from spurless.attribution.results import COMBINED, Attributions, Explanation
from spurless.config import paths
from spurless.diagnosis.ensemble import Ensemble
from spurless.diagnosis.results import RANDOM_SAMPLE_REASON
from spurless.examples import Example
from spurless.files import read_json, read_records
from spurless.project.params import ParamsFile

_MODEL_COUNT = 20


def compute_random_baseline(directory: Path) -> dict[str, Any]:
    """Return the top-word overlap and part-of-speech distribution of random scores on the rows in `directory`."""
    settings = ParamsFile(directory).to_settings()
    rows, rng = read_records(directory / paths.EXPLAINED_ROWS, Example), random.Random(settings.seed)
    attributions = read_json(directory / paths.ATTRIBUTIONS / f"{settings.repair.member}.json", Attributions)
    models = {
        str(index): replace(
            attributions,
            explanations=[_replace_scores(explanation, rng) for explanation in attributions.explanations],
        )
        for index in range(_MODEL_COUNT)
    }
    sampled_rows = [row for row in rows if row.reason == RANDOM_SAMPLE_REASON]
    statistics = Ensemble(rows, models, settings.diagnose.top_words).compute_statistics(sampled_rows)
    distributions = [member.parts_of_speech for member in statistics.members.values()]
    return {
        "duplication": fmean(statistics.duplication[COMBINED].values()),
        "parts_of_speech": {
            name: fmean(distribution[name] for distribution in distributions) for name in distributions[0]
        },
    }


def _replace_scores(explanation: Explanation, rng: random.Random) -> Explanation:
    importance = {
        method: replace(result, scores=[None if score is None else rng.random() for score in result.scores])
        for method, result in explanation.importance.items()
    }
    return replace(explanation, importance=importance)
