"""Summaries of stored predictions."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from spurless.config import metric_keys as keys
from spurless.config.objective import get_selection_set, is_selection_set
from spurless.config.repair_methods import CONTROL_METHOD
from spurless.config.schema import CompareSettings
from spurless.config.settings import BASELINE, MAIN_TEST, NO_QUESTION, VALIDATION
from spurless.data.proportions import compute_wilson_interval
from spurless.evaluation import bootstrap, scores
from spurless.evaluation.bootstrap import BootstrapSamples, Interval, compute_interval
from spurless.evaluation.predictions import CONTROL_PREFIX, MEMBER_PREFIX, Prediction
from spurless.evaluation.recall import find_recall_losses

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_RESAMPLED_METRICS = ("accuracy", "macro_f1", keys.WORST_GROUP, "both_right", keys.PROBABILITY_GAP)


@dataclass(frozen=True)
class Slice:
    rows: int
    accuracy: float

    @property
    def interval(self) -> tuple[float, float]:
        return compute_wilson_interval(self.accuracy, self.rows)


@dataclass(frozen=True)
class Estimates:
    scores: dict[str, Interval]
    gains: dict[str, dict[str, Interval]]  # By reference model (the baseline, the control) and metric.


@dataclass(frozen=True)
class SetResult(Estimates):
    """One model on one set of rows."""

    rows: int
    is_probe: bool
    point_scores: dict[str, float]
    """The metrics that have no interval in `scores`."""
    groups: dict[str, Slice]  # By `Prediction.group`.
    slices: dict[str, dict[str, Slice]] = field(default_factory=dict)  # By heading and value.
    over_seeds: Estimates | None = None
    """With `repair.more_seeds`: means, whose intervals include the variance between training runs."""
    recall_losses: list[str] = field(default_factory=list)
    """For a repair: the labels whose recall is significantly below the baseline's."""
    recall_gains: list[str] = field(default_factory=list)

    @property
    def values(self) -> dict[str, float]:
        """Every metric, with or without an interval."""
        return {name: score.value for name, score in self.scores.items()} | self.point_scores

    @property
    def class_accuracy(self) -> dict[str, float]:
        prefix = f"{keys.CLASS_ACCURACY}."
        return {
            name.removeprefix(prefix): value for name, value in sorted(self.values.items()) if name.startswith(prefix)
        }

    @property
    def worst_group_accuracy(self) -> float | None:
        return self.values.get(keys.WORST_GROUP)

    @property
    def changed_share(self) -> float | None:
        """For a probe: the fraction of predictions that the edit changed."""
        return self.values.get(keys.CHANGED_SHARE)


Results = dict[str, dict[str, SetResult]]  # By model and set.
_MetricSamples = dict[str, BootstrapSamples]
_Run = tuple[str, int]  # A model and its seed offset.


def group_predictions[Key](rows: Iterable[Prediction], key: Callable[[Prediction], Key]) -> dict[Key, list[Prediction]]:
    """Group `rows` by `key`, in order of first occurrence."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def summarize_predictions(
    predictions: Sequence[Prediction],
    settings: CompareSettings,
    seed: int,
    repairs: Collection[str] = (),
    named_metrics: Collection[tuple[str, str]] = (),
) -> Results:
    """Compute the metrics of `predictions` by model and set, with `settings.resamples` resamples from `seed`.

    The models among `repairs` also get gains. The (set, metric) pairs of `named_metrics` get intervals in any case.
    """
    results: Results = defaultdict(dict)
    runs = group_predictions(predictions, lambda row: (row.model, row.repeat))
    run_sets = {run: group_predictions(rows, lambda row: row.set) for run, rows in runs.items()}
    # Members are scored on fewer rows than the compared models, so they are resampled separately.
    for is_member, set_name in dict.fromkeys((row.model.startswith(MEMBER_PREFIX), row.set) for row in predictions):
        members = [run for run in runs if run[0].startswith(MEMBER_PREFIX) == is_member and set_name in run_sets[run]]
        rows = run_sets[members[0]][set_name]
        is_probe = all(row.source_id for row in rows)
        named = {metric for name, metric in named_metrics if set_name in (name, get_selection_set(name))}
        metrics = {run: _build_set_metrics(run_sets, run, set_name, settings, named) for run in members}
        # The ranking metrics of more labels, or of edited rows, would multiply the time for figures that few read.
        is_ranked = len(rows[0].labels) == 2 and not (is_probe or is_member or is_selection_set(set_name))
        heads = _RESAMPLED_METRICS + (keys.AUC, keys.EQUAL_RECALL_RATE) * is_ranked
        resampled = {
            run: {name: f for name, f in functions.items() if name.partition(".")[0] in heads or name in named}
            for run, functions in metrics.items()
        }
        samples = bootstrap.compute_bootstrap_scores(rows, resampled, settings.resamples, seed)
        first_run_samples = {model: samples[model, repeat] for model, repeat in samples if not repeat}
        pooled, unit_weights = _pool_seeds(samples, seed), np.ones((1, len(rows)))
        for model in first_run_samples:
            rows, is_repair = run_sets[model, 0][set_name], model in repairs
            baseline_rows = run_sets[BASELINE, 0][set_name] if is_repair else rows
            others = metrics[model, 0].keys() - resampled[model, 0].keys()
            results[model][set_name] = SetResult(
                rows=len(rows),
                is_probe=is_probe,
                **vars(_compute_estimates(first_run_samples, model, is_repair)),
                point_scores={name: float(metrics[model, 0][name](unit_weights)[0]) for name in sorted(others)},
                groups=_score_subsets(dict(sorted(group_predictions(rows, lambda row: row.group).items()))),
                slices=_score_slices(runs[model, 0], set_name),
                over_seeds=_compute_estimates(pooled, model, is_repair) if model in pooled else None,
                recall_losses=find_recall_losses(baseline_rows, rows),
                recall_gains=find_recall_losses(rows, baseline_rows),
            )
    return dict(results)


def _build_set_metrics(
    run_sets: Mapping[_Run, Mapping[str, list[Prediction]]],
    run: _Run,
    set_name: str,
    settings: CompareSettings,
    named_metrics: Collection[str],
) -> dict[str, scores.Metric]:
    """Return the metrics of `run` on `set_name`. Of those by slice, only the `named_metrics` are built."""
    sets, main_set = run_sets[run], VALIDATION if is_selection_set(set_name) else MAIN_TEST
    baseline = {} if run[0].startswith(MEMBER_PREFIX) else run_sets.get((BASELINE, run[1]), {})
    rows, main_rows = sets[set_name], sets.get(main_set, [])
    lacks_label = main_set in baseline and main_rows and not {row.label for row in rows}.issuperset(rows[0].labels)
    thresholds = scores.find_equal_recall_thresholds(main_rows, baseline[main_set]) if lacks_label else {}
    metrics = scores.build_metrics(rows, baseline.get(set_name), settings.min_group_rows, thresholds)
    if all(row.source_id for row in rows):
        originals = {row.row_id: row.target or row.prediction for row in main_rows}
        changed = [(row.target or row.prediction) != originals.get(row.source_id or "") for row in rows]
        if any(has_original := [row.source_id in originals for row in rows]):
            metrics[keys.CHANGED_SHARE] = scores.create_mean_metric(changed, has_original)
    for parts, subset in group_by_slice(rows, set_name).items() if named_metrics else ():
        if (name := ".".join([keys.SLICE, *map(keys.format_key_part, parts)])) in named_metrics:
            metrics[name] = scores.build_subset_metric(rows, subset)
    return metrics


def _compute_estimates(samples: Mapping[str, _MetricSamples], model: str, is_repair: bool) -> Estimates:
    """A repair that changed nothing has no control, and equals the baseline."""
    control = CONTROL_PREFIX + model if CONTROL_PREFIX + model in samples else BASELINE
    gains = {
        key: {name: compute_interval(values - samples[other][name]) for name, values in samples[model].items()}
        for key, other in ({BASELINE: BASELINE, CONTROL_METHOD: control} if is_repair else {}).items()
    }
    return Estimates({name: compute_interval(values, minimum=0) for name, values in samples[model].items()}, gains)


def _pool_seeds(samples: Mapping[tuple[str, int], _MetricSamples], seed: int) -> dict[str, _MetricSamples]:
    """Aggregate the `samples` of each model that was trained with several seeds."""
    runs_by_model = defaultdict(list)
    for model, repeat in sorted(samples):
        runs_by_model[model].append(samples[model, repeat])
    return {
        model: {name: bootstrap.aggregate_seeds([run[name] for run in runs], seed) for name in runs[0]}
        for model, runs in runs_by_model.items()
        if len(runs) > 1
    }


def _score_slices(predictions: Sequence[Prediction], set_name: str) -> dict[str, dict[str, Slice]]:
    slices: dict[str, dict[str, Slice]] = {}
    for (heading, value), subset in _score_subsets(group_by_slice(predictions, set_name)).items():
        slices.setdefault(heading, {})[value] = subset
    return slices


def _score_subsets[Key](subsets: Mapping[Key, Sequence[Prediction]]) -> dict[Key, Slice]:
    return {key: Slice(len(rows), fmean(row.correct for row in rows)) for key, rows in subsets.items()}


def group_by_slice(rows: Sequence[Prediction], set_name: str = MAIN_TEST) -> dict[tuple[str, str], list[Prediction]]:
    """Group the `rows` of `set_name` by heading and value. A row is easy if solved without its question."""
    is_easy = {row.source_id: row.correct for row in rows if row.set == NO_QUESTION}
    slices = defaultdict(list)
    for row in (row for row in rows if row.set == set_name):
        has_difficulty = row.row_id in is_easy and "difficulty" not in dict(row.slices)  # A user's column replaces it.
        difficulty = [("difficulty", "easy" if is_easy[row.row_id] else "hard")] if has_difficulty else []
        for key in (*row.slices, *difficulty):
            slices[key].append(row)
    return dict(sorted(slices.items(), key=lambda item: _compute_sort_key(*item[0])))


def _compute_sort_key(heading: str, value: str) -> tuple[str, float, bool, str]:
    """Sort numbers by magnitude, then other values alphabetically, then placeholders such as `(empty)`."""
    return heading, float(value if _NUMBER.fullmatch(value) else "inf"), value.startswith("("), value.casefold()
