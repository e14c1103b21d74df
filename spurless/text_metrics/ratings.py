"""Mean human ratings and inter-rater agreement."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from nltk.metrics.agreement import AnnotationTask
from nltk.metrics.distance import binary_distance, interval_distance

from spurless.text_metrics.rating_sheets import Rating, RatingKey


@dataclass(frozen=True)
class MeanRatings:
    """Macro averages: each text has the same weight, whatever its number of raters."""

    texts: int
    fluency: float | None
    label_right: float | None  # The fraction of ratings that match the method's label.


@dataclass(frozen=True)
class RatingSummary:
    raters: int
    methods: dict[str, MeanRatings]
    fluency_agreement: float | None
    label_agreement: float | None
    """Krippendorff's alpha: 1 is full agreement, 0 is chance. None unless multiply rated texts have distinct values."""

    def __str__(self) -> str:
        def format_cell(value: float | None, spec: str = ".2f") -> str:
            return "-" if value is None else format(value, spec)

        lines = [f"{'':16}{'texts':>6}{'fluency':>9}{'label right':>13}"]
        lines += [
            f"{name:16}{means.texts:>6}{format_cell(means.fluency):>9}{format_cell(means.label_right, '.0%'):>13}"
            for name, means in self.methods.items()
        ]
        if self.raters < 2:
            return "\n".join([*lines, "Agreement needs the sheets of two or more raters."])
        alphas = f"fluency {format_cell(self.fluency_agreement)}, label {format_cell(self.label_agreement)}"
        return "\n".join([*lines, f"Agreement of {self.raters} raters (Krippendorff's alpha): {alphas}"])


def summarize_ratings(ratings: Sequence[Rating], key: RatingKey) -> RatingSummary:
    """Average `ratings` for each method in `key` and compute the agreement between raters."""
    by_method: dict[str, dict[str, list[Rating]]] = defaultdict(lambda: defaultdict(list))
    for rating in ratings:
        for method in key.items[rating.item]:
            by_method[method][rating.item].append(rating)
    methods = {}
    for method, items in sorted(by_method.items()):
        fluencies = [[r.fluency for r in group if r.fluency] for group in items.values()]
        matches = [[r.label == key.items[item][method] for r in group if r.label] for item, group in items.items()]
        methods[method] = MeanRatings(len(items), _compute_macro_mean(fluencies), _compute_macro_mean(matches))
    fluency_alpha = _compute_alpha([(r.rater, r.item, r.fluency) for r in ratings if r.fluency], interval_distance)
    label_alpha = _compute_alpha([(r.rater, r.item, r.label) for r in ratings if r.label], binary_distance)
    return RatingSummary(len({rating.rater for rating in ratings}), methods, fluency_alpha, label_alpha)


def _compute_macro_mean(values_by_item: Sequence[Sequence[float]]) -> float | None:
    means = [fmean(values) for values in values_by_item if values]
    return fmean(means) if means else None


def _compute_alpha(triples: Sequence[tuple[str, str, Any]], distance: Callable[[Any, Any], float]) -> float | None:
    rater_counts = Counter(item for _, item, _ in triples)
    pairable = [triple for triple in triples if rater_counts[triple[1]] > 1]
    return float(AnnotationTask(pairable, distance).alpha()) if len({value for *_, value in pairable}) > 1 else None
