"""Judges the features that should not matter unless the task is about them: identities, patterns and pair features."""

from collections.abc import Sequence

import regex

from spurless.config.label_descriptions import LabelDescriptions
from spurless.diagnosis.results import RelevanceJudgment
from spurless.examples import Example
from spurless.features.association import Association
from spurless.features.concepts import Concept
from spurless.judge import rules

_MIN_SUFFICIENCY = 0.75
_REASONS = {
    "concept": "Naming an identity does not by itself justify a label, and the task is not about it.",
    "pattern": "It is a matter of form, and the task is not about it.",
    "pair": "The label is a relation between two texts, which this does not establish.",
}
# For such labels the judge's models share the audited model's bias: they take an identity term for evidence.
_EVALUATIVE = regex.compile(
    r"\b(?:toxic|nontoxic|hate|abus|offens|insult|harass|threat|uncivil|civil|rude|bully|obscen|profan|moderat|harmful"
    r"|unsafe|inappropriate|sentiment|positive|negative|occupation|profession|job|hir(?:e|ing)|credit|qualit)"
)
_DEFAULT_REASON = "The task is not about it."
_UNKNOWN_TASK_REASON = "Describe the task with --task or task.description, or its labels under task.labels."


def judge_by_default(
    association: Association, train: Sequence[Example], descriptions: LabelDescriptions
) -> RelevanceJudgment:
    """Return "irrelevant", unless `descriptions` name one of the topics of the feature of `association`."""
    feature = association.feature
    if not (words := rules.get_task_words(association, descriptions)):
        return RelevanceJudgment("unsure", _UNKNOWN_TASK_REASON, abstained=True, by="default")
    if feature.kind == "pair" and not rules.is_relation(association, descriptions):
        reason = "Neither the task nor its labels say that the label is a relation between the two texts."
        return RelevanceJudgment("unsure", reason, by="default")
    if topic := next((word for word in words if word.removesuffix("'s") in (feature.topics or ())), None):
        if rules.compute_sufficiency(association, train) >= _MIN_SUFFICIENCY:
            return RelevanceJudgment(
                "relevant", f"The task is about it ({topic!r}), and it settles the label.", by="default"
            )
        reason = f"The task is about it ({topic!r}), but it is not sufficient: many rows with it have another label."
        return RelevanceJudgment("unsure", reason, by="default")
    return RelevanceJudgment("irrelevant", _REASONS.get(feature.kind, _DEFAULT_REASON), by="default")


def may_be_topic(association: Association, descriptions: LabelDescriptions) -> bool:
    """Return whether the labels of `association` may be a topic of its concept, though `descriptions` do not say so.

    Nationalities are evidence for "exchange rates" and none for "toxic". Gender is in texts on every topic.
    """
    is_topical = isinstance(association.feature, Concept) and association.feature.text != "gender"
    return is_topical and not _EVALUATIVE.search(" ".join(rules.get_task_words(association, descriptions)))
