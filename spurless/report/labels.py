"""Labels and groups of rows in plain words."""

from spurless.config.label_descriptions import LabelDescriptions, get_label_description
from spurless.tasks.challenge_sets import MISLEADING_SHORTCUT, NO_SHORTCUT

_GROUP_CONDITIONS = {
    NO_SHORTCUT: "without a shortcut",
    MISLEADING_SHORTCUT: "where a shortcut misleads",
    "shortcut agrees": "where a shortcut points the right way",
}


def describe_label(label: str, descriptions: LabelDescriptions) -> str:
    """Return the text for `label` in `descriptions`; empty if it only repeats the label's words."""
    description = get_label_description(label, descriptions)
    is_redundant = description in (label, get_label_description(label, LabelDescriptions()))
    return "" if is_redundant or not description else description.removesuffix(".")


def format_label(label: str, descriptions: LabelDescriptions) -> str:
    """Return `label` in quotes, followed by any text for it in `descriptions`."""
    description = describe_label(label, descriptions)
    return f"{label!r} ({description})" if description else repr(label)


def split_group_name(group: str) -> tuple[str, str]:
    """Return the label of `group`, a `Prediction.group`, and the condition that its rows meet."""
    label, _, alignment = group.rpartition(", ")
    return label, _GROUP_CONDITIONS[alignment]


def format_group(group: str, descriptions: LabelDescriptions) -> str:
    """Name the rows of `group`, a `Prediction.group`, with the text for its label in `descriptions`."""
    label, condition = split_group_name(group)
    return f"{format_label(label, descriptions)} rows {condition}"
