"""The paths in metrics.json of one model's scores on one set."""

from spurless.config.metric_keys import SLICE
from spurless.evaluation.metrics import Estimates, SetResult

type MetricPath = tuple[str, ...]


def _split_name(metric: str) -> list[str]:
    """A label may contain dots, but the keys of a slice do not."""
    return metric.split(".", 2 if metric.startswith(f"{SLICE}.") else 1)


def list_estimates(estimates: Estimates) -> dict[MetricPath, float]:
    """Return each score and gain of `estimates`, with the bounds of its interval."""
    values: dict[MetricPath, float] = {}
    for metric, score in estimates.scores.items():
        head, *tail = _split_name(metric)
        values |= {(head, *tail): score.value, (f"{head}_low", *tail): score.low, (f"{head}_high", *tail): score.high}
    for reference, gains in estimates.gains.items():
        for metric, gain in gains.items():
            values |= {(f"vs_{reference}", *_split_name(metric), key): value for key, value in vars(gain).items()}
    return values


def list_scores(result: SetResult) -> dict[MetricPath, float]:
    """Return the estimates of `result` and its scores without an interval."""
    points = {tuple(_split_name(metric)): value for metric, value in result.point_scores.items()}
    return {("rows",): result.rows, **list_estimates(result), **points}


def get_score(result: SetResult, metric: str) -> float | None:
    """Return the value at the dotted path `metric` of `result`, or None if it has none."""
    return next((value for path, value in list_scores(result).items() if ".".join(path) == metric), None)
