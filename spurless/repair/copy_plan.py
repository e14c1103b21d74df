"""Plan the row copies that make every shortcut equally frequent in every class."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import cycle, islice

from spurless.examples import Example, group_by_label, shuffle_rows
from spurless.features.base import Feature
from spurless.repair.context import RepairContext

MAX_REPEATS = 4  # With more copies of one row, a model memorizes the row instead of unlearning the feature.


@dataclass(frozen=True)
class PlannedCopy:
    source: Example
    additions: list[Feature]


def plan_copies(context: RepairContext, uneditable_ids: Collection[str] = ()) -> list[PlannedCopy]:
    """Plan copies of the same proportion of every class of `context.train`, which preserves the class prior.

    Copies start without shortcuts. A class of n rows then needs n * (highest rate - its rate) insertions of each. Only
    occurrences within the token limit count. Rows in `uneditable_ids` retain a shortcut, so they are copied last.
    """
    if not context.shortcuts:
        return []
    classes, rows_by_id = group_by_label(context.cropped_rows), {row.id: row for row in context.train}
    rate_gaps: dict[str, dict[Feature, float]] = {label: {} for label in classes}
    for feature in context.shortcut_features:
        rates = [sum(feature.is_present_in(row.texts) for row in rows) / len(rows) for rows in classes.values()]
        for label, rate in zip(classes, rates, strict=True):
            rate_gaps[label][feature] = max(rates) - rate
    proportion = min(context.settings.perturb.max_copies, max(sum(gaps.values()) for gaps in rate_gaps.values()))
    plan = []
    for label, rows in classes.items():
        candidates = _rank_rows(shuffle_rows(rows, "copy", context.seed), rate_gaps[label], uneditable_ids)
        sources = list(islice(cycle(candidates), math.ceil(proportion * len(rows))))
        copies = [PlannedCopy(rows_by_id[source.id], []) for source in shuffle_rows(sources, "deal", context.seed)]
        round_robin = cycle(copies)
        for feature, gap in rate_gaps[label].items():
            for copy in islice(round_robin, min(round(gap * len(rows)), len(copies))):
                copy.additions.append(feature)
        plan += copies
    return plan


def _rank_rows(rows: list[Example], features: Collection[Feature], uneditable_ids: Collection[str]) -> list[Example]:
    """Rank rows with one of `features` first: such a row and its copy show that the label does not depend on it."""
    ranked = sorted(rows, key=lambda row: not any(feature.is_present_in(row.texts) for feature in features))
    editable = [row for row in ranked if row.id not in uneditable_ids]
    return editable * MAX_REPEATS + [row for row in ranked if row.id in uneditable_ids]
