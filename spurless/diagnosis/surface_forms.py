"""The dominant surface form of a phrase: its spelling, its affix symbols and its position."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from spurless.diagnosis.ngrams import Corpus
from spurless.diagnosis.results import Candidate
from spurless.examples import Example
from spurless.features.base import DOMINANT_FRACTION, Position
from spurless.features.phrases import Phrase
from spurless.text.tokenization import TokenSpan, find_tokens, is_symbol, split_token_keys

_SAMPLE_ROWS = 100
_MAX_OTHER_ROW_FRACTION = 0.5


def infer_surface_form(corpus: Corpus, phrase: Phrase, matching_rows: Sequence[Example]) -> Phrase:
    """Return `phrase` with its dominant surface form in a sample of `matching_rows`, which are rows of `corpus`."""

    def is_affix(token: TokenSpan) -> bool:
        """Exclude words, and symbols such as a full stop that most other rows contain too."""
        if phrase.is_symbol or not is_symbol(token.key):
            return False
        other_row_count = corpus.symbol_row_counts[token.segment, token.key] - len(matching_rows)
        return other_row_count <= _MAX_OTHER_ROW_FRACTION * (len(corpus.rows) - len(matching_rows))

    spellings, prefixes, suffixes = Counter[str](), Counter[str](), Counter[str]()
    start_count = end_count = 0
    for row in matching_rows[:: len(matching_rows) // _SAMPLE_ROWS + 1]:
        text = row.texts[phrase.segment]
        tokens = [token for token in find_tokens(row.texts) if token.segment == phrase.segment]
        word_starts = [token.start for token in tokens if not is_symbol(token.key)]
        for match in phrase.find_occurrences(tokens):
            start, end = match[0].start, match[-1].end
            spellings[text[start:end]] += 1
            before, after = reversed(tokens[: tokens.index(match[0])]), tokens[tokens.index(match[-1]) + 1 :]
            prefixes.update(text[token.start : start] for token in takewhile(is_affix, before))
            suffixes.update(text[end : token.end] for token in takewhile(is_affix, after))
            start_count += not word_starts or word_starts[0] >= start
            end_count += not word_starts or word_starts[-1] < end
    if not spellings:
        return phrase
    threshold = DOMINANT_FRACTION * spellings.total()
    prefix, suffix = (
        max((affix for affix, count in counts.items() if count >= threshold), key=len, default="")
        for counts in (prefixes, suffixes)
    )
    position: Position = "end" if end_count >= threshold else "start" if start_count >= threshold else "anywhere"
    return Phrase(prefix + spellings.most_common(1)[0][0] + suffix, phrase.segment, position)


def merge_symbol_candidates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return `candidates` with each symbol that occurs almost only in one of the phrases made a variant of it."""
    remaining = list(candidates)
    for symbol in (candidate for candidate in candidates if is_symbol(candidate.feature.name.split()[0])):
        for index, candidate in enumerate(remaining):
            words, symbols = split_token_keys(candidate.feature.text)
            has_symbol = (
                words and candidate.feature.segment == symbol.feature.segment and symbol.feature.name in symbols
            )
            if has_symbol and candidate.statistics.rows >= DOMINANT_FRACTION * symbol.statistics.rows:
                remaining[index] = replace(candidate, variants=[*candidate.variants, symbol.feature.name])
                remaining.remove(symbol)
                break
    return remaining
