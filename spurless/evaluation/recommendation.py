"""Model selection, on validation rows only: among the strengths of one method, and among the methods."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from spurless.config import settings as set_names
from spurless.config.metric_keys import WORST_GROUP, get_metric_sign, split_metric_key
from spurless.config.objective import get_selection_set
from spurless.config.schema import CompareSettings
from spurless.config.settings import BASELINE, VALIDATION, VALIDATION_COUNTER, VALIDATION_WITHOUT_SHORTCUTS, Settings
from spurless.errors import SpurlessError
from spurless.evaluation import recall
from spurless.evaluation.metric_paths import get_score
from spurless.evaluation.metrics import Results, group_predictions
from spurless.evaluation.predictions import Prediction
from spurless.tasks.challenge_sets import MISLEADING_SHORTCUT, NO_SHORTCUT

_MAX_F1_LOSS, _MAX_TRADED_F1_LOSS = 0.01, 0.02
_MAX_TRADED_RECALL = 0.1
_MIN_MISLED_ROWS = 50


class Criterion(NamedTuple):
    set: str
    metric: str
    description: str  # Completes "On validation rows it".


_REVISED = Criterion(set_names.VALIDATION_REVISED, "accuracy", "does better on people's revisions")
_WORST_GROUP = Criterion(VALIDATION, WORST_GROUP, "does better on the worst group of real rows")
_COUNTER = Criterion(VALIDATION_COUNTER, "accuracy", "resists the shortcuts better")
_ACCURACY = Criterion(VALIDATION, "accuracy", "is clearly more accurate")


@dataclass(frozen=True)
class Comparison:
    recommended: str
    reason: str
    results: Results
    criterion: Criterion | None = None
    """What the recommended repair won by."""


@dataclass(frozen=True)
class ModelSelector:
    """A gain alone is insufficient: a repair does well on a probe built from its findings even if they are wrong."""

    results: Results
    predictions: Sequence[Prediction]
    """Of the models in `results`, under one seed."""
    settings: CompareSettings
    has_unremovable: bool = False
    """Whether a shortcut stays in the rows on which the cost is measured, so that some loss is the repair's price."""

    def select_model(self, candidates: Sequence[str]) -> tuple[str, Criterion] | None:
        """Return the best acceptable one of `candidates`, by the first criterion under which one has a clear gain."""
        for criterion in self.criteria:
            accepted = [
                name for name in candidates if self._has_gain(name, criterion) and not self._find_cost(name, criterion)
            ]
            if accepted:
                return max(accepted, key=lambda name: self._compute_rank(name, criterion)), criterion
        return None

    def explain_rejection(self, name: str) -> str:
        """Return why the candidate `name` is not acceptable, to follow its name in a sentence."""
        if criterion := next((item for item in self.criteria if self._has_gain(name, item)), None):
            return self._find_cost(name, criterion) or ""
        if self.settings.objective:
            return f"did not clearly improve {self.settings.objective}"
        return "did not clearly help" + " against the shortcuts" * (_COUNTER in self.criteria)

    @cached_property
    def criteria(self) -> list[Criterion]:
        """The user's objective, or else the measures on which a repair can show a gain, real rows first."""
        if key := self.settings.objective:
            set_name, metric = split_metric_key(key)
            self._get_named_score(BASELINE, key)
            return [Criterion(get_selection_set(set_name), metric, f"improves {key}")]
        sizes = Counter(row.group for row in self._by_run[BASELINE, VALIDATION])
        misled_count = max((size for group, size in sizes.items() if group.endswith(MISLEADING_SHORTCUT)), default=0)
        has_groups = misled_count >= max(_MIN_MISLED_ROWS, self.settings.min_group_rows)
        challenges = [item for item in (_REVISED, _COUNTER) if item.set in self.results[BASELINE]]
        return sorted([_WORST_GROUP] * has_groups + (challenges or [_ACCURACY]), key=lambda item: item != _REVISED)

    @cached_property
    def cost_set(self) -> str:
        """The accuracy that a removable shortcut supplied is no loss, so the cost is measured without them."""
        return VALIDATION_WITHOUT_SHORTCUTS if VALIDATION_WITHOUT_SHORTCUTS in self.results[BASELINE] else VALIDATION

    @property
    def max_f1_loss(self) -> float:
        default = _MAX_TRADED_F1_LOSS if self.has_unremovable else _MAX_F1_LOSS
        return default if self.settings.max_f1_loss is None else self.settings.max_f1_loss

    @cached_property
    def _by_run(self) -> dict[tuple[str, str], list[Prediction]]:
        return group_predictions(self.predictions, lambda row: (row.model, row.set))

    def _has_gain(self, name: str, criterion: Criterion) -> bool:
        gain = self.results[name][criterion.set].gains[BASELINE][criterion.metric]
        return gain.low > 0 if get_metric_sign(criterion.metric) > 0 else gain.high < 0

    def _compute_rank(self, name: str, criterion: Criterion) -> tuple[float, float]:
        score = get_metric_sign(criterion.metric) * self.results[name][criterion.set].scores[criterion.metric].value
        return score, self.results[name][self.cost_set].scores["macro_f1"].value

    def _get_named_score(self, name: str, key: str) -> float:
        set_name, metric = split_metric_key(key)
        result = self.results[name].get(get_selection_set(set_name))
        if (score := get_score(result, metric) if result else None) is None:
            known = list(result.values)[:40] if result else "no rows"
            raise SpurlessError(f"params.yaml: compare: {key} does not apply here; {set_name} has {known}.")
        return score

    def _find_cost(self, name: str, criterion: Criterion) -> str | None:
        """Return why `name` is rejected for a constraint, its worst group, macro-F1 or recall, or None."""
        for limit in self.settings.constraints:
            if not limit.is_met_by(score := self._get_named_score(name, limit.metric)):
                return f"broke the constraint on {limit.metric} with {score:.3f}"
        has_groups = criterion == _COUNTER and _WORST_GROUP in self.criteria
        if has_groups and self.results[name][VALIDATION].gains[BASELINE][WORST_GROUP].high < 0:
            return "clearly harmed the worst group of real rows"
        has_removals = self.cost_set != VALIDATION
        suffix = " with the shortcuts removed" if has_removals else ""
        before, after = self._by_run[BASELINE, self.cost_set], self._by_run[name, self.cost_set]
        old, new = (self.results[model][self.cost_set] for model in (BASELINE, name))
        gain = new.gains[BASELINE]["macro_f1"]
        # Keeping a baseline that measurably depends on shortcuts is the worse error, so it needs a significant loss.
        dependence = self.results[BASELINE][VALIDATION].values["accuracy"] - old.values["accuracy"]
        is_dependent = dependence > self.max_f1_loss and recall.is_accuracy_lower(
            self._by_run[BASELINE, VALIDATION], before
        )
        if -(gain.high if is_dependent else gain.value) > self.max_f1_loss:
            return f"lost {-100 * gain.value:.1f} points of macro-F1{suffix}"
        harmed = recall.find_recall_losses(before, after, recall.SIGNIFICANCE / len(old.class_accuracy))
        # The baseline takes the absence of one class's shortcuts as evidence for the others, inflating their recall.
        exempt = recall.find_corrected_overpredictions(before, after) if has_removals else set()
        # A shortcut that stays in real rows supplied some of a class's recall, which a gain on those rows gives up.
        if criterion != _COUNTER and (self.has_unremovable or criterion not in (_REVISED, _ACCURACY)):
            exempt |= {x for x in harmed if old.class_accuracy[x] - new.class_accuracy[x] <= _MAX_TRADED_RECALL}
        if harmed := [label for label in harmed if label not in exempt]:
            return f"clearly lowered the recall of {', '.join(harmed)}{suffix}"
        return None


def recommend_model(
    results: Results,
    predictions: Sequence[Prediction],
    settings: Settings,
    trained_methods: Sequence[str],
    has_unremovable: bool = False,
) -> Comparison:
    """Select the best of the methods of `settings` by `results` and `predictions`, or else the baseline."""
    has_shortcuts = any(not row.group.endswith(NO_SHORTCUT) for row in predictions)  # Not all give a counter set.
    if not (trained_methods or has_shortcuts or VALIDATION_COUNTER in results[BASELINE]):
        return Comparison(BASELINE, "No shortcut was found, so there was nothing to repair.", results)
    methods = settings.repair.compared_methods
    selector = ModelSelector(results, [row for row in predictions if not row.repeat], settings.compare, has_unremovable)
    if selection := selector.select_model(methods):
        best, criterion = selection
        condition = "with the shortcuts removed, " * (selector.cost_set != VALIDATION)
        reason = f"On validation rows it {criterion.description}; {condition}its cost is within the limits."
        return Comparison(best, reason, results, criterion)
    reasons = " ".join(f"On validation rows, {method} {selector.explain_rejection(method)}." for method in methods)
    return Comparison(BASELINE, reasons or "No repair method was run.", results)
