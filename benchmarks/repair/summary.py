"""Scores the stored predictions of one case by its true groups, with intervals over rows and seeds."""

from dataclasses import replace
from typing import Any

from benchmarks.repair.cases import HARMLESS_TEMPLATES, REVISED_SETS, TEMPLATES, Case
from benchmarks.repair.peers import GROUP_DRO, METHOD, NEVER_PLANTED, PEERS, name_group, read_sets
from benchmarks.repair.thresholds import apply_thresholds
from spurless.config import paths
from spurless.config.repair_methods import CONTROL_METHOD
from spurless.config.settings import BASELINE, MAIN_TEST, VALIDATION, Settings
from spurless.evaluation.metrics import Estimates, group_predictions, summarize_predictions
from spurless.evaluation.predictions import CONTROL_PREFIX, Prediction
from spurless.evaluation.strength import Strengths
from spurless.files import read_records
from spurless.pipeline.store import ArtifactStore

FAIRLEARN = "fairlearn"
_CONTROL = CONTROL_PREFIX + METHOD


def summarize_case(case: Case, settings: Settings, store: ArtifactStore) -> dict[str, Any]:
    """Return the record of `case`. Under a seed whose repair is not recommended, spurless's model is the baseline."""
    curves = {offset: named[METHOD] for offset, named in store.read_json(paths.STRENGTHS, Strengths).curves.items()}
    files = [store / paths.PREDICTIONS, *sorted((store / PEERS).glob("*.parquet"))]
    runs = group_predictions(
        _assign_true_groups(case, settings, store, [row for path in files for row in read_records(path, Prediction)]),
        lambda row: (row.model, row.repeat),
    )
    for offset, curve in curves.items():
        baseline = group_predictions(runs[BASELINE, offset], lambda row: row.set)
        if not curve.is_acceptable:
            runs[METHOD, offset] = runs[_CONTROL, offset] = runs[BASELINE, offset]
        if case.find_attributes and len(baseline[MAIN_TEST][0].labels) == 2:
            attributes = {
                row.row_id: row.group.removeprefix(row.label)
                for row in runs[BASELINE, offset]
                if row.set in (VALIDATION, MAIN_TEST)
            }
            runs[FAIRLEARN, offset] = apply_thresholds(baseline[VALIDATION], baseline[MAIN_TEST], attributes)
    models = [METHOD, *(name for name in (GROUP_DRO, FAIRLEARN, NEVER_PLANTED) if (name, 0) in runs)]
    figures: dict[str, dict[str, Any]] = {figure.title: {} for figure in case.figures}
    for model in models:
        # A peer takes the control's name, which gives the paired difference from it. It may have fewer seeds.
        other = _CONTROL if model == METHOD else model
        names = {BASELINE: BASELINE, METHOD: METHOD, other: _CONTROL}
        offsets = [offset for offset in curves if (other, offset) in runs]
        sets = {row.set for row in runs[other, 0]} & {MAIN_TEST, *(figure.set for figure in case.figures)}
        sets |= {figure.set for figure in case.figures} if model == METHOD else set()
        rows = [
            replace(row, model=name, repeat=offset)
            for source, name in names.items()
            for offset in offsets
            for row in runs[source, offset]
            if row.set in sets
        ]
        named = [(figure.set, figure.metric) for figure in case.figures]
        results = summarize_predictions(rows, settings.compare, settings.seed, [METHOD], named)
        for title, set_name, metric in (figure for figure in case.figures if figure.set in sets):
            scores: dict[str, Estimates] = {
                name: result.over_seeds or result for name in results if (result := results[name].get(set_name))
            }
            gains = {key: vars(gain[metric]) for key, gain in scores[METHOD].gains.items()}
            if model == METHOD:
                values = {name: scores[name].scores[metric].value for name in (BASELINE, METHOD)}
                figures[title] |= values | {"gain": gains[BASELINE]}
                figures[title] |= {"gain_over_control": gains[CONTROL_METHOD]} if _CONTROL in scores else {}
            else:
                value = scores[_CONTROL].scores[metric].value
                figures[title][model] = {"value": value, "seeds": len(offsets), "lead": gains[CONTROL_METHOD]}
    strengths = [curve.chosen * curve.is_acceptable for curve in curves.values()]
    return {"title": case.title, "strengths": strengths, "figures": figures}


def _assign_true_groups(
    case: Case, settings: Settings, store: ArtifactStore, predictions: list[Prediction]
) -> list[Prediction]:
    """Also drop the originals from the revised sets, and copy the harmless templates to a set of their own."""
    sets = read_sets(settings, store)
    rows = [*sets[VALIDATION], *sets[MAIN_TEST]]
    values = case.find_attributes(settings, rows) if case.find_attributes else [""] * len(rows)
    groups = {row.id: name_group(row.label, value) for row, value in zip(rows, values, strict=True)}
    kept = [row for row in predictions if row.source_id or row.set not in REVISED_SETS]
    kept += [replace(row, set=HARMLESS_TEMPLATES) for row in kept if row.set == TEMPLATES and row.label == "nontoxic"]
    return [replace(row, group=groups.get(row.row_id, "")) for row in kept]
