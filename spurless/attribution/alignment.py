"""Aligns a model's subword tokens with words and symbols, by character offsets."""

from bisect import bisect_right
from collections.abc import Sequence

from spurless.examples import Texts
from spurless.models.interface import EncodedInput
from spurless.text.tokenization import TokenSpan, find_tokens


def mark_visible_words(words: Sequence[TokenSpan], encoded: EncodedInput) -> list[bool]:
    """Return, for each of `words`, whether any of it is in `encoded` after truncation."""
    if not encoded.truncated:
        return [True] * len(words)
    starts = {span.segment: span.start for span in reversed(encoded.spans) if span}
    ends = {span.segment: span.end for span in encoded.spans if span}
    return [word.start < ends.get(word.segment, 0) and word.end > starts[word.segment] for word in words]


def crop_to_words(texts: Texts, words: Sequence[TokenSpan]) -> tuple[Texts, list[TokenSpan]]:
    """Return each of `texts` from its first span in `words` to its last, and those spans with their new offsets."""
    starts, ends = {word.segment: word.start for word in reversed(words)}, {word.segment: word.end for word in words}
    cropped = tuple(text[starts.get(segment, 0) : ends.get(segment, 0)] for segment, text in enumerate(texts))
    return cropped, [w._replace(start=w.start - starts[w.segment], end=w.end - starts[w.segment]) for w in words]


def aggregate_token_scores(texts: Texts, encoded: EncodedInput, token_scores: Sequence[float]) -> list[float | None]:
    """Sum `token_scores` by word and symbol of `texts`. A token that spans several is divided equally among them."""
    words = find_tokens(texts)
    ends, totals = [(word.segment, word.end) for word in words], [0.0] * len(words)
    for span, score in zip(encoded.spans, token_scores, strict=True):
        if span is None:
            continue
        # A whitespace-only token belongs to the word after it.
        end = span.end + (not texts[span.segment][span.start : span.end].strip())
        first = last = bisect_right(ends, (span.segment, span.start))
        while last < len(words) and (words[last].segment, words[last].start) < (span.segment, end):
            last += 1
        for index in range(first, last):
            totals[index] += score / (last - first)
    visibility = mark_visible_words(words, encoded)
    return [total if is_visible else None for total, is_visible in zip(totals, visibility, strict=True)]
