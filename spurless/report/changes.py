"""One score before and after a repair, with the claim that its intervals support."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from spurless.config import metric_keys as keys
from spurless.config.objective import get_selection_set, is_selection_set
from spurless.config.repair_methods import CONTROL_METHOD
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, VALIDATION_REVISED
from spurless.evaluation.bootstrap import Interval
from spurless.evaluation.metrics import SetResult
from spurless.evaluation.recommendation import Criterion


class Assessment(StrEnum):
    GAIN = "a clear gain"
    GAIN_LIKE_CONTROL = "better, but not clearly more than by extra training alone"
    UNCLEAR = "no clear change"
    LOSS = "a clear loss"
    NOT_CLAIMED = "no gain is claimed"


@dataclass(frozen=True)
class Change:
    title: str
    before: float
    after: float | None
    """None without a trained repair."""
    assessment: Assessment
    gain: Interval | None
    """Over the baseline, pooled over `seed_count` seeds. `before` and `after` are of the first seed."""
    seed_count: int = 1
    note: str = ""

    def format_scores(self) -> str:
        """Return the score before the repair, and any after it."""
        return " → ".join(f"{score:.1%}" for score in (self.before, self.after) if score is not None)

    def format_gain(self) -> str:
        """Return the gain and its interval in percentage points; empty if there is none."""
        if not self.gain:
            return ""
        value, low, high = (f"{100 * bound:+z.1f}" for bound in (self.gain.value, self.gain.low, self.gain.high))
        return f"{value} points ({low} to {high})" + f" over {self.seed_count} training seeds" * (self.seed_count > 1)

    def __str__(self) -> str:
        if self.after is None:
            return f"{self.title}: {self.format_scores()}"
        pooled_gain = self.format_gain() if self.seed_count > 1 else ""
        return ", ".join(filter(None, (f"{self.title}: {self.format_scores()}", pooled_gain, self.assessment)))


def get_gain(result: SetResult, metric: str, reference: str = BASELINE) -> Interval | None:
    """Return the gain of `result` in `metric` over `reference`, pooled over the seeds if there are several."""
    return (result.over_seeds or result).gains.get(reference, {}).get(metric)


def assess_change(result: SetResult, metric: str = "accuracy") -> Assessment:
    """Classify the change in `metric` of a repair's `result`. A clear gain must hold against the control too."""

    def compute_bounds(reference: str) -> list[float]:
        gain = get_gain(result, metric, reference)
        return sorted(keys.get_metric_sign(metric) * bound for bound in (gain.low, gain.high)) if gain else []

    if not (bounds := compute_bounds(BASELINE)):
        return Assessment.NOT_CLAIMED
    if bounds[0] > 0:
        return Assessment.GAIN if min(compute_bounds(CONTROL_METHOD), default=0) > 0 else Assessment.GAIN_LIKE_CONTROL
    return Assessment.LOSS if bounds[1] < 0 else Assessment.UNCLEAR


def list_confirming_metrics(results: Mapping[str, SetResult], criterion: Criterion | None) -> list[tuple[str, str]]:
    """Return the test sets in `results`, each with a metric, that measure what `criterion` does on validation rows."""
    test_sets = {name: result for name, result in results.items() if not is_selection_set(name)}
    if criterion is None:
        return [(COUNTER if COUNTER in results else MAIN_TEST, "accuracy")]
    if criterion.set == VALIDATION_REVISED:
        names = [name for name, result in test_sets.items() if "both_right" in result.scores]
    else:
        names = [name for name in test_sets if get_selection_set(name) == criterion.set]
    metrics = [(name, criterion.metric) for name in names if criterion.metric in results[name].values]
    return metrics or [(MAIN_TEST, keys.WORST_GROUP if keys.WORST_GROUP in results[MAIN_TEST].values else "accuracy")]
