"""Select the rows that all rewriting methods share, and the target label of each."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import regex

from spurless.config.schema import GenerateSettings
from spurless.errors import SpurlessError
from spurless.examples import Example, group_by_label, shuffle_rows
from spurless.features.association import Association
from spurless.models.interface import TaskModel
from spurless.repair.text_formatting import normalize_texts
from spurless.seeding import create_rng
from spurless.text.tokenization import tokenize_normalized

MAX_LABELS_FOR_RANDOM_TARGET = 4
# Flipping the label of a text on one of these topics can produce a text that approves of it.
_SENSITIVE_TOPICS = regex.compile(
    r"(?i)\b(?:rap(?:e[ds]?|ing|ists?)\b|molest|incest|pa?edophil|abus[ei]|sex(?:\b|ual)|porn|\w*erotic|nud(?:e|ity)"
    r"|naked|unclothed|underage|suicid|self-harm|genocid|holocaust)"
)


def select_source_rows(
    rows: list[Example], preferred: Sequence[Sequence[Association]], settings: GenerateSettings, seed: int
) -> list[Example]:
    """Select `rows` round-robin by label, starting with those that support the earliest tier of `preferred`."""
    short_rows = [row for row in rows if len(tokenize_normalized(" ".join(row.texts))) <= settings.max_words]
    non_empty_rows = [row for row in short_rows if tokenize_normalized(row.texts[-1])]
    eligible = [row for row in non_empty_rows if not _SENSITIVE_TOPICS.search(" ".join(row.texts))]
    if not eligible:
        raise SpurlessError(
            f"No row can be rewritten: each needs 1 to {settings.max_words} words (generate.max_words), "
            "and none about sex, abuse or suicide."
        )
    ranks: dict[Example, int] = {}
    for group in group_by_label(shuffle_rows(eligible, "sources", seed)).values():
        # Flipping a row that supports an association weakens the association.
        group.sort(key=lambda row: [not any(item.find_supporting_rows([row]) for item in tier) for tier in preferred])
        ranks |= {row: rank for rank, row in enumerate(group)}
    return sorted(shuffle_rows(eligible, "turns", seed), key=ranks.__getitem__)[: settings.rows]


def select_target_labels(
    rows: Sequence[Example], labels: Sequence[str], load_baseline: Callable[[], TaskModel], seed: int
) -> list[str]:
    """Select another of `labels` for each of `rows`: at random among few, else the baseline's most probable one."""
    candidates = [(row, [label for label in labels if label != row.label]) for row in rows]
    if len(labels) <= MAX_LABELS_FOR_RANDOM_TARGET:
        return [create_rng(seed, row.id, "target").choice(other_labels) for row, other_labels in candidates]
    inputs = [row.texts for row, other_labels in candidates for _ in other_labels]
    queried_labels = [label for _, other_labels in candidates for label in other_labels]
    probabilities = iter(load_baseline().predict_label_probabilities(inputs, queried_labels))
    return [max((next(probabilities), label) for label in other_labels)[1] for _, other_labels in candidates]


def match_revisions(train: Sequence[Example], revised_sets: Sequence[list[Example]]) -> dict[str, list[Example]]:
    """Map ids of `train` to their human revisions in `revised_sets`, matching the originals by normalized text."""
    ids_by_text = {normalize_texts(row.texts): row.id for row in train}
    revisions = defaultdict(list)
    for rows in revised_sets:
        train_ids = {row.id: ids_by_text.get(normalize_texts(row.texts)) for row in rows}
        for row in rows:
            if train_id := train_ids.get(row.source_id or ""):
                revisions[train_id].append(row)
    if not revisions:
        raise SpurlessError("human_cad: no training row has a revision by people. Remove it from repair.methods.")
    return dict(revisions)
