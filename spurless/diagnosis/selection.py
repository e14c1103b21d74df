"""Selects the training rows to explain."""

from collections.abc import Sequence
from dataclasses import replace

from spurless.config.schema import CandidateSettings
from spurless.diagnosis.results import RANDOM_SAMPLE_REASON
from spurless.examples import Example, estimate_token_count, shuffle_rows
from spurless.features.association import Association
from spurless.features.base import Feature
from spurless.seeding import compute_hash
from spurless.text.tokenization import find_word_spans

_POOL_SIZE = 30
_RANDOM_BUDGET_FRACTION = 1 / 3
_CONTEXT_WORDS = 12


def select_rows_to_explain(
    train: list[Example],
    flagged: Sequence[Association],
    others: Sequence[Association],
    settings: CandidateSettings,
    seed: int,
    ruled: Sequence[Association] = (),
) -> list[Example]:
    """Return a random sample of `train`, a short row for each of `flagged`, and rows within `settings`' budget.

    Each of `ruled` that no such row supports gets one at the end, so that it displaces none.
    """
    rows, budget = shuffle_rows(train, "explain", seed), settings.explained_tokens
    sample, token_count = [rows[0]], estimate_token_count(rows[0].texts)
    for row in rows[1 : settings.random_examples]:
        if token_count + estimate_token_count(row.texts) > _RANDOM_BUDGET_FRACTION * budget:
            break
        sample.append(row)
        token_count += estimate_token_count(row.texts)
    selected = [replace(row, reason=RANDOM_SAMPLE_REASON) for row in sample]
    counts = range(1, settings.examples_per_phrase + 1)
    optional = [(association, count, False) for count in counts for association in (*flagged, *others)]
    for association, count, is_required in [
        *((a, 1, True) for a in flagged),
        *optional,
        *((a, 1, True) for a in ruled),
    ]:
        is_over_budget = len(selected) - len(sample) >= settings.max_examples or token_count > budget
        if (is_over_budget and not is_required) or len(association.find_supporting_rows(selected, count)) == count:
            continue
        pool = association.find_supporting_rows(rows, _POOL_SIZE)
        pool = sorted(pool, key=lambda row: estimate_token_count(row.texts))
        # Start at the lower quartile by length; the shortest rows are often little more than the feature.
        cropped = (crop_row(row, association.feature, _CONTEXT_WORDS) for row in pool[len(pool) // 4 :])
        if new_row := next((row for row in cropped if all(row.id != other.id for other in selected)), None):
            selected.append(new_row)
            token_count += estimate_token_count(new_row.texts)
    return selected


def crop_row(row: Example, feature: Feature, word_count: int) -> Example:
    """Return `row` with up to `word_count` words on each side of the first occurrence of `feature`, under a new id."""
    text, spans = row.texts[feature.segment], feature.find_spans(row.texts)
    if not spans:
        return row
    words = find_word_spans((text,))
    before = [word.start for word in words if word.end <= spans[0].start]
    after = [word.end for word in words if word.start >= spans[0].end]
    start = before[-word_count] if len(before) > word_count else 0
    end = after[word_count - 1] if len(after) > word_count else len(text)
    texts = feature.replace_segment(row.texts, text[start:end])
    is_cropped = texts != row.texts and feature.is_present_in(texts)
    return replace(row, id=compute_hash(row.id, texts), texts=texts) if is_cropped else row
