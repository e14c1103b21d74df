"""The rules and reasons that the judges share."""

from collections.abc import Sequence
from statistics import fmean

import regex

from spurless.config.label_descriptions import LabelDescriptions, get_label_description
from spurless.diagnosis.results import RelevanceJudgment
from spurless.examples import Example
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.features.phrases import Phrase
from spurless.text.tokenization import tokenize_normalized

# Operators modify the adjacent words, so inserting one may change a row's label.
_OPERATORS = frozenset(
    """not no never nothing nobody none neither nor without cannot n't too barely hardly only just more less most least
    but however although though unless despite instead still yet again already anymore
    why how when where what which who""".split()
)
SHORT_PHRASE_WORDS = 3
_RELATION = regex.compile(
    r"\b(?:entail|contradict|impl[iy]|infer|follow|paraphras|duplicat|same\b|similar|equivalen|match|relevan|relat"
    r"|answers\b|supports\b|supported|refut|agree|consisten|first\b|second\b|both\b|two\b|pair)"
)
LABELS_HINT = "Say what each label means under task.labels in params.yaml."
CODED_LABEL_REASON = f"The judge abstains on labels that are only codes. {LABELS_HINT}"
NO_ROWS_REASON = "No training row of its label holds it, so it cannot be judged in context."
# A residual class is defined by what its rows lack, so any neutral word scores as evidence for it.
RESIDUAL_LABEL = regex.compile(
    r"(?i)^(?:neither|none|nothing|miscellaneous)\b|^(?:(?:all|any|\w+thing) )?(?:others?|else)$"
    r"|^(?:all )?other |^not (?:about|related|any)\b"
)
# A language model cannot be calibrated on neutral words, so any negated label counts as residual for it.
NEGATED_LABEL = regex.compile(r"(?i)^(?:not?|non|normal|neutral)\b")
RESIDUAL_REASON = "Its label covers what the other labels do not, so no phrase is clear evidence for it."


def is_operator(feature: Feature) -> bool:
    """Return whether `feature` is a short phrase with a word of negation, degree, contrast or question."""
    phrase = Phrase(feature.exemplar)
    has_operator = any(key in _OPERATORS or key.endswith("n't") for key in phrase.keys)
    return has_operator and len(phrase.keys) <= SHORT_PHRASE_WORDS


def build_abstention(reason: str, semantic_score: float | None = None) -> RelevanceJudgment:
    """Return the judgment of a judge that cannot interpret its input; `reason` gives the remedy."""
    return RelevanceJudgment("unsure", reason, semantic_score, abstained=True)


def compute_sufficiency(association: Association, train: Sequence[Example]) -> float:
    """Return how far the feature takes the probability of its labels in `train`, from their prior (0) to certainty."""
    prior = fmean(row.label in association.labels for row in train)
    agreements = [row.label in association.labels for row in train if association.feature.detect(row)]
    return (fmean(agreements) - prior) / (1 - prior) if agreements and prior < 1 else 0.0


def get_task_words(association: Association, descriptions: LabelDescriptions) -> tuple[str, ...]:
    """Return the words by which `descriptions` describe the task and the labels of `association`."""
    texts = [descriptions.description, *(get_label_description(label, descriptions) for label in association.labels)]
    return tokenize_normalized(" ".join(filter(None, texts)))


def is_relation(association: Association, descriptions: LabelDescriptions) -> bool:
    """Return whether `descriptions` present the labels of `association` as a relation between two texts."""
    return bool(_RELATION.search(" ".join(get_task_words(association, descriptions))))
