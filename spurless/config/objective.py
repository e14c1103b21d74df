"""The validation rows on which `compare.objective` and `compare.constraints` are measured. Test rows never decide."""

import re
from collections.abc import Collection

from spurless.config import metric_keys as keys
from spurless.config import settings as set_names
from spurless.config.settings import MAIN_TEST, VALIDATION, VALIDATION_SETS, Settings
from spurless.errors import SpurlessError

SELECTION_PREFIX = "selection-"  # No name in `tests` has a hyphen.
_COUNTERPARTS = {
    MAIN_TEST: VALIDATION,
    set_names.COUNTER: set_names.VALIDATION_COUNTER,
    set_names.WITHOUT_SHORTCUTS: set_names.VALIDATION_WITHOUT_SHORTCUTS,
} | {name: name for name in VALIDATION_SETS}
_BOUND = re.compile(r"^(\w+)_(?:low|high)\b")
_GAIN = re.compile(r"vs_baseline\.(.+)\.(?:value|low|high)")


def get_selection_set(set_name: str) -> str:
    """Return the set that stands for `set_name` in a choice.

    For one of the user's test sets it is half of its rows, and for a probe it is that probe of the validation rows.
    """
    return _COUNTERPARTS.get(set_name, SELECTION_PREFIX + set_name)


def is_selection_set(set_name: str) -> bool:
    """Return whether the rows of `set_name` may take part in a choice."""
    return set_name in VALIDATION_SETS or set_name.startswith(SELECTION_PREFIX)


def get_base_metric(metric: str) -> str:
    """Return the score that `metric` is, or is a bound or a gain of."""
    return match[1] if (match := _GAIN.fullmatch(metric)) else _BOUND.sub(r"\1", metric)


def list_named_metrics(settings: Settings) -> list[tuple[str, str]]:
    """Return the set and base metric of the objective and of each constraint in `settings`."""
    pairs = map(keys.split_metric_key, settings.compare.metric_keys)
    return [(set_name, get_base_metric(metric)) for set_name, metric in pairs]


def check_metric_keys(settings: Settings, probe_names: Collection[str], labels: Collection[str]) -> None:
    """Raise unless the objective and constraints in `settings` name a known set, metric and one of `labels`."""
    known_sets = [*dict.fromkeys([*_COUNTERPARTS, *settings.tests, *probe_names])]
    for key, (set_name, metric) in zip(settings.compare.metric_keys, list_named_metrics(settings), strict=True):
        head, _, label = metric.partition(".")
        if set_name not in known_sets:
            cause = f"{set_name!r} is not one of the sets {known_sets}. A key starts with a set, not with a model"
        elif head not in keys.METRIC_NAMES or (label and head not in (*keys.METRICS_BY_LABEL, keys.SLICE)):
            cause = f"{metric!r} is not one of the metrics {list(keys.METRIC_NAMES)}"
        elif head in keys.METRICS_BY_LABEL and label not in labels:
            cause = f"{head} must be followed by one of the labels {sorted(labels)[:20]}"
        elif key == settings.compare.objective and key != f"{set_name}.{metric}":
            cause = f"the objective must be a score, such as {set_name}.{metric}"
        else:
            continue
        raise SpurlessError(f"params.yaml: compare: {key}: {cause}.")
