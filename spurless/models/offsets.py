"""Character offsets for Python ("slow") tokenizers, such as BERTweet's and PhoBERT's, which report none."""

import re
import unicodedata
from typing import Any

from spurless.examples import Texts
from spurless.models.interface import EncodedInput, TokenOffsets

_WORD = re.compile(r"\s*\S+|\s+")
_SUBWORD_MARKERS = re.compile(r"^##(?=.)|(?<=.)@@$|</w>$")


def align_tokens(tokenizer: Any, texts: Texts, fields: dict[str, list[int]]) -> EncodedInput:
    """Locate in `texts` the tokens of `fields`, which is the truncated output of `tokenizer` for them."""
    first, *others = [_find_spans(tokenizer, text, segment) for segment, text in enumerate(texts)]
    second = others[0] if others else None
    token_count = len(first) + len(second or [])
    excess_count = token_count + tokenizer.num_special_tokens_to_add(pair=bool(others)) - len(fields["input_ids"])
    first, second, _ = tokenizer.truncate_sequences(first, second, num_tokens_to_remove=excess_count)
    # The tokenizer adds its special ids to any list, so the spans end up at the indices of their tokens.
    template = tokenizer.build_inputs_with_special_tokens(first, second)
    spans = [item if isinstance(item, TokenOffsets) else None for item in template]
    return EncodedInput(fields, spans, truncated=excess_count > 0)


def _find_spans(tokenizer: Any, text: str, segment: int) -> list[TokenOffsets]:
    """Align word by word if that gives the same tokens, so that a mismatch stays inside its word."""
    tokens = tokenizer.tokenize(text)
    chunks = [(word.span(), tokenizer.tokenize(word[0])) for word in _WORD.finditer(text)]
    if [token for _, chunk_tokens in chunks for token in chunk_tokens] != tokens:
        chunks = [((0, len(text)), tokens)]
    return [
        TokenOffsets(segment, *offsets)
        for (start, end), chunk_tokens in chunks
        for offsets in _match_tokens([_decode_token(tokenizer, token) for token in chunk_tokens], text, start, end)
    ]


def _match_tokens(tokens: list[str], text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return the offsets of `tokens` in `text[start:end]`. An unmatched token gets the gap between its neighbours."""
    characters = [(character, offset) for offset in range(start, end) for character in _normalize_text(text[offset])]
    if not characters:
        return [(start, end)] * len(tokens)
    normalized, offsets = "".join(character for character, _ in characters), [offset for _, offset in characters]
    ranges: list[tuple[int, int]] = []
    cursor = 0
    for index, token in enumerate(tokens):
        if token and (match_start := normalized.find(token, cursor)) >= 0:
            ranges += [(cursor, max(match_start, cursor + 1))] * (index - len(ranges))
            cursor = match_start + len(token)
            ranges.append((match_start, cursor))
    ranges += [(min(cursor, len(normalized) - 1), len(normalized))] * (len(tokens) - len(ranges))
    return [(offsets[range_start], offsets[range_end - 1] + 1) for range_start, range_end in ranges]


def _decode_token(tokenizer: Any, token: str) -> str:
    return _normalize_text(tokenizer.convert_tokens_to_string([_SUBWORD_MARKERS.sub("", token)]))


def _normalize_text(text: str) -> str:
    """Remove what tokenizers commonly discard: case, accents and whitespace."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character) and character.strip())
