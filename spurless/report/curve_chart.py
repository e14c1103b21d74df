"""The geometry of the chart of a validation score against overall accuracy, by repair strength."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from spurless.config.metric_keys import WORST_GROUP, get_metric_sign
from spurless.config.settings import VALIDATION
from spurless.evaluation.strength import StrengthCurve
from spurless.report.artifacts import AuditArtifacts
from spurless.report.titles import format_metric_title, format_set_title

_X_RANGE, _Y_RANGE = (48, 346), (202, 10)  # In the units of the template's `viewBox`.
_TICK_STEPS, _MAX_TICK_INTERVALS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25), 6
_MIN_MARGIN, _MARGIN_FRACTION = 0.003, 0.1
_CHARACTER_WIDTH, _LINE_HEIGHT, _LABEL_GAP = 6.5, 13, 8


class ChartPoint(NamedTuple):
    strength: float
    accuracy: float
    score: float
    x: float
    y: float


class ChartLabel(NamedTuple):
    text: str
    x: float  # Of its centre.
    y: float

    @property
    def half_width(self) -> float:
        return _CHARACTER_WIDTH * len(self.text) / 2


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    extent: tuple[int, int]

    def compute_position(self, value: float) -> float:
        """Return the coordinate of `value`."""
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.extent[0] + fraction * (self.extent[1] - self.extent[0]), 1)


@dataclass(frozen=True)
class CurveChart:
    method: str
    title: str
    chosen: float
    x_axis: Axis
    y_axis: Axis
    points: list[ChartPoint]
    labels: list[ChartLabel]


def build_charts(audit: AuditArtifacts) -> list[CurveChart]:
    """Chart the worst-group accuracy of each trained method of `audit`, and the score that chose its strength."""
    charts = []
    for method, curve in audit.curves.items():
        scores = [point.worst_group_accuracy for point in curve.points if point.worst_group_accuracy is not None]
        if len(scores) == len(curve.points):
            charts.append(_build_chart(method, "Worst-group accuracy", curve, scores))
        set_name, metric, _ = curve.criterion
        if (set_name, metric) not in ((VALIDATION, WORST_GROUP), (VALIDATION, "accuracy")):
            title = f"{format_set_title(audit, set_name)}: {format_metric_title(metric)}"
            title += " (lower is better)" * (get_metric_sign(metric) < 0)
            charts.append(_build_chart(method, title, curve, [point.criterion_score for point in curve.points]))
    return charts


def _build_chart(method: str, title: str, curve: StrengthCurve, scores: Sequence[float]) -> CurveChart:
    x_axis, y_axis = _build_axis([point.accuracy for point in curve.points], _X_RANGE), _build_axis(scores, _Y_RANGE)
    points = [
        ChartPoint(
            point.strength,
            point.accuracy,
            score,
            x_axis.compute_position(point.accuracy),
            y_axis.compute_position(score),
        )
        for point, score in zip(curve.points, scores, strict=True)
    ]
    return CurveChart(method, title, curve.chosen, x_axis, y_axis, points, _position_labels(points, curve.chosen))


def _build_axis(values: Sequence[float], extent: tuple[int, int]) -> Axis:
    margin = max(_MIN_MARGIN, _MARGIN_FRACTION * (max(values) - min(values)))
    low, high = max(0, min(values) - margin), min(1, max(values) + margin)
    candidates = ([i * step for i in range(math.floor(low / step), math.ceil(high / step) + 1)] for step in _TICK_STEPS)
    return Axis(next(ticks for ticks in candidates if len(ticks) <= _MAX_TICK_INTERVALS + 1), extent)


def _position_labels(points: Sequence[ChartPoint], chosen: float) -> list[ChartLabel]:
    """Label `points`, the `chosen` strength and the baseline first. A label with no free position is omitted."""
    labels: list[ChartLabel] = []
    markers = [ChartLabel("o", point.x, point.y) for point in points]
    for point in sorted(points, key=lambda point: (point.strength != chosen, point.strength)):
        text = f"{point.strength:g}" + ", chosen" * (point.strength == chosen) if point.strength else "original"
        x_offset = ChartLabel(text, 0, 0).half_width + _LABEL_GAP
        offsets = product((0, -_LINE_HEIGHT, _LINE_HEIGHT), (x_offset, -x_offset, 0))
        candidates = (ChartLabel(text, round(point.x + dx, 1), round(point.y + dy, 1)) for dy, dx in offsets)
        labels += [label for label in candidates if _is_free(label, [*markers, *labels])][:1]
    return labels


def _is_free(label: ChartLabel, others: Sequence[ChartLabel]) -> bool:
    is_inside = _X_RANGE[0] <= label.x - label.half_width and label.x + label.half_width <= _X_RANGE[1] + _LABEL_GAP
    return (is_inside and _LABEL_GAP <= label.y <= _Y_RANGE[0]) and not any(
        abs(label.x - other.x) < label.half_width + other.half_width + 2 and abs(label.y - other.y) < _LINE_HEIGHT - 2
        for other in others
    )
