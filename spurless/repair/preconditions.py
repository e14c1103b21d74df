"""Check the requirements of the repair methods before any expensive stage runs."""

from collections.abc import Sequence

from spurless.config.label_descriptions import LabelDescriptions, get_label_description
from spurless.config.repair_methods import get_method_parts
from spurless.config.settings import Settings
from spurless.data.schema import DatasetSchema
from spurless.errors import SpurlessError
from spurless.examples import Example
from spurless.text.language import is_english
lazy from spurless.judge.labels import map_pair_labels
lazy from spurless.repair.baselines.eda import load_wordnet_synonyms

_LANGUAGE_SAMPLE_SIZE = 300


def is_english_dataset(rows: Sequence[Example]) -> bool:
    """Return whether an evenly spaced sample of `rows` is in English."""
    return is_english([" ".join(row.texts) for row in rows[:: len(rows) // _LANGUAGE_SAMPLE_SIZE + 1]])


def check_method_preconditions(settings: Settings, train: Sequence[Example], descriptions: LabelDescriptions) -> None:
    """Raise `SpurlessError` if a method in `settings` cannot run on `train` with these label `descriptions`."""
    if any(method.needs_wordnet for method in settings.methods):
        load_wordnet_synonyms()
    judged = (name for name in settings.repair.methods if any(part.needs_judge for part in get_method_parts(name)))
    if not (name := next(judged, None)):
        return
    schema = DatasetSchema.from_rows(train)
    descriptions_by_label = {label: get_label_description(label, descriptions) or "" for label in schema.labels}
    if undescribed := [label for label, description in descriptions_by_label.items() if not description]:
        raise SpurlessError(f"{name} needs a description of each label. Describe {undescribed[:5]} in task.labels.")
    if settings.judge.by == "entailment" and schema.has_text_pairs:
        map_pair_labels(settings.judge.pair_model, descriptions_by_label)
    if settings.judge.by == "entailment" and not is_english_dataset(train):
        raise SpurlessError(
            f"The rows of {name} cannot be checked, since the judge reads English only. Remove it from "
            "repair.methods, or set judge.by to language_model, with a model that supports the language."
        )
