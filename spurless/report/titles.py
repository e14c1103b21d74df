"""The titles of models, evaluation sets and metrics, and the definitions of technical terms."""

from collections.abc import Callable

from spurless.config import metric_keys as keys
from spurless.config import settings as set_names
from spurless.config.objective import SELECTION_PREFIX
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, VALIDATION, WITHOUT_SHORTCUTS
from spurless.evaluation.predictions import CONTROL_PREFIX, MEMBER_PREFIX
from spurless.report.artifacts import AuditArtifacts

_SET_TITLES = {
    WITHOUT_SHORTCUTS: "Test rows with the shortcuts removed",
    VALIDATION: "Validation rows",
    set_names.VALIDATION_WITHOUT_SHORTCUTS: "Validation rows with the shortcuts removed",
    set_names.VALIDATION_COUNTER: "Edited validation rows",
    set_names.VALIDATION_REVISED: "Validation rows that people revised",
    set_names.PLANTED_COUNTER: "A planted phrase points the wrong way",
}
_METRIC_TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "both_right": "share of pairs with both rows right",
    keys.WORST_GROUP: "worst-group accuracy",
    keys.AUC: "AUC",
    keys.CLASS_ACCURACY: "recall of {}",
    keys.FALSE_POSITIVE_RATE: "rows wrongly called {}",
    keys.EQUAL_RECALL_RATE: "rows wrongly called {} at equal recall",
    keys.SLICE: "accuracy on the slice {}",
    keys.PROBABILITY_GAP: "probability gap within pairs",
    keys.CHANGED_SHARE: "share of answers changed by the edit",
}
_DEFINITIONS = {
    "macro-F1": "Macro-F1 is a score in which every label counts equally.",
    "recall": "Recall is the share of a label's rows that a model finds.",
    "AUC": "AUC is how well a model tells the labels apart at any threshold: 50% is chance and 100% is perfect.",
}


def format_model_title(audit: AuditArtifacts, model: str) -> str:
    """Return the title of `model`, a key of the results of `audit`. Several repairs are told apart by their names."""
    method, is_only_repair = model.removeprefix(CONTROL_PREFIX), len(audit.trained_methods) == 1
    if method != model:
        return "Control" if is_only_repair else f"Control of {method}"
    titles = {BASELINE: "Original", audit.reference_name: audit.report_strings.reference_title}
    titles |= {audit.featured_method: "Repaired"} if is_only_repair else {}
    return titles.get(model, model.removeprefix(MEMBER_PREFIX))


def format_set_title(audit: AuditArtifacts, set_name: str) -> str:
    """Return the title of the evaluation set `set_name` of `audit`. The user's test sets keep their names."""
    if (name := set_name.removeprefix(SELECTION_PREFIX)) != set_name:
        return f"{name}, {'the half used for choosing' if name in audit.settings.tests else 'of validation rows'}"
    test_title = "Ordinary test rows" + " (possibly seen)" * audit.settings.test_possibly_seen
    return (_SET_TITLES | {MAIN_TEST: test_title, COUNTER: audit.report_strings.counter_title}).get(set_name, set_name)


def format_metric_title(metric: str, format_label: Callable[[str], str] = repr) -> str:
    """Return the title of `metric`, a key of `SetResult.values`, for use within a sentence."""
    head, _, argument = metric.partition(".")
    return _METRIC_TITLES[head].format(format_label(argument))


def list_definitions(text: str) -> str:
    """Return a sentence that defines each technical term in `text`; empty if it has none."""
    words = {word.strip(".,;:") for word in text.split()}
    return " ".join(definition for term, definition in _DEFINITIONS.items() if term in words)
