"""Replace a text's label-bearing segments with those of other rows, so that the rest occurs under both labels."""

from collections import defaultdict
from itertools import chain
from random import Random
from typing import NamedTuple

from spurless.examples import Example
from spurless.judge.labels import LabelQuery
from spurless.repair.context import RepairContext
from spurless.repair.graft import MIN_LABEL_CONFIDENCE
from spurless.repair.results import Attempt
from spurless.repair.text_formatting import copy_final_punctuation, split_clauses, split_passages
from spurless.seeding import create_rng

# Lower than the threshold for donor segments, since a segment that is not replaced could outweigh the new label.
_REPLACEMENT_THRESHOLD = 0.5
_TERMINATORS = (".", "!", "?")


class _Segment(NamedTuple):
    text: str
    row: Example
    confidence: float  # That `text` has the label of `row`.


def generate_attempts(context: RepairContext) -> list[Attempt]:
    """Return two grafts of each of `context.sources`: one with its target label and one with its original label."""
    segments_by_source, donors = _score_segments(context), defaultdict(list)
    for segment in chain(*segments_by_source):
        if segment.confidence >= MIN_LABEL_CONFIDENCE:
            donors[segment.row.label].append(segment)
    attempts, queries = list[Attempt](), {}
    for source, segments in zip(context.sources, segments_by_source, strict=True):
        row = source.row
        for label, contrast_label in ((source.target_label, row.label), (row.label, source.target_label)):
            attempt = _make_graft(row, segments, label, donors[label], create_rng(context.seed, row.id, label, "graft"))
            # Clauses can negate each other, so a graft of clauses is judged again. Sentences are mostly additive.
            if attempt.outcome == "kept" and len(split_passages(row.texts[0])) == 1:
                queries[len(attempts)] = LabelQuery(attempt.texts, label, contrast_label)
            attempts.append(attempt)
    for index, confidence in zip(queries, context.judge.compute_confidences(list(queries.values())), strict=True):
        attempts[index] = attempts[index].record_check(confidence, confidence >= MIN_LABEL_CONFIDENCE)
    return attempts


def split_segments(text: str) -> list[str]:
    """Split `text` into sentences, or into clauses if it has only one sentence."""
    sentences = split_passages(text)
    return sentences if len(sentences) > 1 else split_clauses(text)


def _score_segments(context: RepairContext) -> list[list[_Segment]]:
    splits = [(source, split_segments(source.row.texts[0])) for source in context.sources]
    queries = [LabelQuery((text,), source.row.label, source.target_label) for source, texts in splits for text in texts]
    confidences = iter(context.judge.compute_confidences(queries))
    return [[_Segment(text, source.row, next(confidences)) for text in texts] for source, texts in splits]


def _make_graft(row: Example, segments: list[_Segment], label: str, donors: list[_Segment], rng: Random) -> Attempt:
    replaced = [segment for segment in segments if segment.confidence >= _REPLACEMENT_THRESHOLD]
    # Oversample, since the sample may include segments of `row` itself.
    sampled = rng.sample(donors, min(len(donors), len(replaced) + len(segments)))
    donor_texts = [segment.text for segment in sampled if segment.row.id != row.id]
    if not 0 < len(replaced) < len(segments) or len(donor_texts) < len(replaced):
        return Attempt(row, label, row.texts, "unchanged")
    texts = [_adjust_ending(item.text, donor_texts.pop()) if item in replaced else item.text for item in segments]
    return Attempt(row, label, (" ".join(texts),), "kept")


def _adjust_ending(original: str, replacement: str) -> str:
    """Give `replacement` the punctuation of `original`, unless both are sentences: a question stays a question."""
    are_sentences = original.endswith(_TERMINATORS) and replacement.endswith(_TERMINATORS)
    return replacement if are_sentences else copy_final_punctuation(original, replacement)
