"""`score`: text metrics of any hypotheses and references."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

from spurless.api.options import AnyPath
from spurless.data.decoding import read_lines
from spurless.data.table import MAX_ROWS
from spurless.errors import SpurlessError
from spurless.files import validate_config
from spurless.models.hub import check_available
from spurless.text_metrics.bleu import BleuOptions
from spurless.text_metrics.results import TextScores
from spurless.text_metrics.scorer import TextScorer
lazy from spurless.text_metrics.perplexity import PerplexityScorer, compute_perplexity

References = Sequence[str | Sequence[str]]
# ROUGE-L needs time and memory proportional to the product of the two lengths.
MAX_SEGMENT_CHARACTERS = 100_000


def score(
    hypotheses: Sequence[str],
    references: References | None = None,
    *,
    lm: AnyPath | None = None,
    explain: bool = False,
    **bleu: Any,
) -> TextScores:
    """Score `hypotheses` as one corpus. `references[i]` is the reference of `hypotheses[i]`, or a list of them.

    `lm` adds perplexity under that model, `explain` adds BLEU's breakdown, and `bleu` holds fields of `BleuOptions`.
    """
    scorer = _create_scorer(hypotheses, references, lm, bleu)
    return _add_perplexity([scorer.score_corpus(explain)], hypotheses, lm)[0]


def score_sentences(
    hypotheses: Sequence[str],
    references: References | None = None,
    *,
    lm: AnyPath | None = None,
    explain: bool = False,
    **bleu: Any,
) -> list[TextScores]:
    """Score each of `hypotheses` separately. The parameters are those of `score`."""
    return _add_perplexity(_create_scorer(hypotheses, references, lm, bleu).score_sentences(explain), hypotheses, lm)


def read_segments(hypotheses: Path, references: Sequence[Path]) -> tuple[list[str], list[list[str]] | None]:
    """Read the line-aligned files `hypotheses` and `references`, skipping lines that are empty in every file."""
    paths = [hypotheses, *references]
    files = [[line.strip() for line in read_lines(path)] for path in paths]
    length = max((number for lines in files for number, line in enumerate(lines, start=1) if line), default=0)
    if any(len(lines) < length for lines in files):
        counts = ", ".join(f"{path} has {min(len(lines), length):,}" for path, lines in zip(paths, files, strict=True))
        raise SpurlessError(f"The files need equally many lines, one for each segment: {counts}.")
    # An empty line is an empty hypothesis, or an absent reference.
    rows = [(number, row) for number, row in enumerate(zip(*files, strict=False), start=1) if any(row)]
    if references and (number := next((number for number, row in rows if not any(row[1:])), None)):
        raise SpurlessError(f"Line {number} of {hypotheses} has no reference: it is empty in every --ref file.")
    return [row[0] for _, row in rows], [list(row[1:]) for _, row in rows] if references else None


def _create_scorer(
    hypotheses: Sequence[str], references: References | None, lm: AnyPath | None, bleu: dict[str, Any]
) -> TextScorer:
    options = validate_config(bleu, BleuOptions, Path("score"))
    if isinstance(hypotheses, str) or isinstance(references, str):
        raise SpurlessError("Give the hypotheses and the references as lists, with one entry for each segment.")
    if not 0 < len(hypotheses) <= MAX_ROWS:
        raise SpurlessError(f"There are {len(hypotheses):,} hypotheses; give 1 to {MAX_ROWS:,}.")
    if references is not None and len(references) != len(hypotheses):
        raise SpurlessError(
            f"There are {len(hypotheses)} hypotheses but {len(references)} entries of references. Give one entry for "
            "each hypothesis: its reference or a list of them, and not one list for each set of references."
        )
    entries: Sequence[Any] = () if references is None else references
    groups = [list(entry) if isinstance(entry, list | tuple) else [entry] for entry in entries]
    for number, hypothesis in enumerate(hypotheses, start=1):
        _check_segment(number, [hypothesis, *(groups[number - 1] if groups else ())], needs_reference=bool(groups))
    if lm is not None:
        check_available(str(lm), "--lm")
    return TextScorer(hypotheses, [[text for text in group if text.strip()] for group in groups], options)


def _check_segment(number: int, texts: Sequence[Any], needs_reference: bool) -> None:
    if invalid := [text for text in texts if not isinstance(text, str)]:
        raise SpurlessError(f"Segment {number} holds a {type(invalid[0]).__name__} instead of a text. Do not tokenize.")
    if (length := max(map(len, texts))) > MAX_SEGMENT_CHARACTERS:
        raise SpurlessError(f"Segment {number} has {length:,} characters; the limit is {MAX_SEGMENT_CHARACTERS:,}.")
    if needs_reference and not any(map(str.strip, texts[1:])):
        raise SpurlessError(f"Segment {number} has no reference.")


def _add_perplexity(results: list[TextScores], hypotheses: Sequence[str], lm: AnyPath | None) -> list[TextScores]:
    """Set the perplexity of `results`, which partition `hypotheses` equally: one corpus result, or one result each."""
    if lm is None:
        return results
    scorer = PerplexityScorer(str(lm))
    batches = batched(scorer.compute_surprisals(hypotheses), results[0].segments, strict=True)
    return [
        replace(result, perplexity=compute_perplexity(surprisals), perplexity_signature=scorer.signature)
        for result, surprisals in zip(results, batches, strict=True)
    ]
