"""Text spans for the page's highlighting: word importance, features, and the diff of a repaired row."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from spurless.attribution.results import WordScores
from spurless.examples import Example
from spurless.features.base import Feature
from spurless.text.tokenization import find_tokens

_PAIR_SEPARATOR = " ‖ "
_DIFF_CONTEXT_LENGTH, _MAX_TRUNCATED_LENGTH = 45, 200
_CHUNK = re.compile(r"\s*(?:[A-Za-z0-9']+|\S)")


class WeightedText(NamedTuple):
    text: str
    weight: float | None  # From -1 to 1; None for truncated text.


class Edit(NamedTuple):
    kind: Literal["same", "del", "ins"]
    text: str


def highlight_words(row: Example, scores: WordScores) -> list[WeightedText]:
    """Split the texts of `row` into spans weighted by `scores`, scaled to a maximum magnitude of 1."""
    scale = max((abs(score) for score in scores if score), default=1.0)
    word_scores = list(zip(find_tokens(row.texts), scores, strict=True))
    spans: list[tuple[str, float | None]] = []
    for segment, text in enumerate(row.texts):
        words = [(word, score) for word, score in word_scores if word.segment == segment]
        scored_words = [(word, score) for word, score in words if score is not None]
        offset = 0
        if scored_words and words[0][1] is None:  # The tokenizer truncates on the left.
            offset = scored_words[0][0].start
            spans.append((text[:offset][-_MAX_TRUNCATED_LENGTH:], None))
        for word, score in scored_words:
            spans += [(text[offset : word.start], 0), (text[word.start : word.end], score / scale)]
            offset = word.end
        is_end_truncated = words and words[-1][1] is None
        spans.append((text[offset:][:_MAX_TRUNCATED_LENGTH], None) if is_end_truncated else (text[offset:], 0))
        spans.append((_PAIR_SEPARATOR, 0))
    return [WeightedText(*span) for span in spans[:-1]]


def mark_features(row: Example, features: Sequence[Feature]) -> list[WeightedText]:
    """Split the texts of `row` into spans, with the weight 1 for an occurrence of one of `features` and else 0."""
    occurrences = sorted(span for feature in features for span in feature.find_spans(row.texts))
    spans: list[WeightedText] = []
    for segment, text in enumerate(row.texts):
        offset = 0
        for span in (span for span in occurrences if span.segment == segment):
            if span.start >= offset:
                spans += [WeightedText(text[offset : span.start], 0), WeightedText(text[span.start : span.end], 1)]
                offset = span.end
        spans += [WeightedText(text[offset:], 0), WeightedText(_PAIR_SEPARATOR, 0)]
    return spans[:-1]


def diff_rows(source: Example, copy: Example) -> list[Edit]:
    """Return the edits from `source` to `copy`. Long unchanged spans are abbreviated, to keep the page small."""
    old, new = (_CHUNK.findall(" " + _PAIR_SEPARATOR.join(row.texts)) for row in (source, copy))
    # SequenceMatcher is quadratic, so strip the common prefix and suffix first.
    prefix_length = _measure_common_prefix(old, new)
    suffix_length = _measure_common_prefix(old[prefix_length:][::-1], new[prefix_length:][::-1])
    before, after = (chunks[prefix_length : len(chunks) - suffix_length] for chunks in (old, new))
    edits = [_create_unchanged_edit(old[:prefix_length])]
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            edits.append(_create_unchanged_edit(before[old_start:old_end]))
        else:
            edits += [Edit("del", "".join(before[old_start:old_end])), Edit("ins", "".join(after[new_start:new_end]))]
    return [edit for edit in (*edits, _create_unchanged_edit(old[len(old) - suffix_length :])) if edit.text]


def _measure_common_prefix(old: list[str], new: list[str]) -> int:
    return next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _create_unchanged_edit(chunks: list[str]) -> Edit:
    text, context = "".join(chunks), _DIFF_CONTEXT_LENGTH
    return Edit("same", text if len(text) <= 3 * context else f"{text[:context]} … {text[-context:]}")
