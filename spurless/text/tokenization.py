"""The tokenizer that all stages share. A token is a word or a symbol (an emoticon or punctuation)."""

import html
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from html.entities import html5
from itertools import filterfalse
from typing import NamedTuple

import regex

from spurless.examples import Texts

# Scripts written without spaces count one word per character, as does each emoji.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Extended_Pictographic}\p{Regional_Indicator}]"
_RUN = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}_\u200c\u200d]--[{_UNSPACED}--\p{{M}}]]*"
_JOINER = r"(?:['\u2019]|(?<=\d)[.,](?=\d))"
_WORD = regex.compile(rf"(?={_UNSPACED})\X|{_RUN}(?:{_JOINER}{_RUN})*", regex.VERSION1)
_ENTITY = regex.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,30};)")
_EMOTICON = r"[:;=]['^\-]?(?:\)+|\(+(?!\w)|(?:[DPOdpo|\]\[*]|/(?!/))(?!\w))|(?<!\w)</?3+(?![\w.,]?\w)|[\^>\-]_+[\^<\-]"
_PUNCTUATION = r"[!?]+|(?P<mark>[\p{P}\p{S}])(?P=mark)*"
_TOKEN = regex.compile(f"{_WORD.pattern}|{_EMOTICON}|{_PUNCTUATION}", regex.VERSION1)


class TokenSpan(NamedTuple):
    segment: int
    """The index of the token's text in a pair."""
    start: int
    end: int
    key: str
    """The case-folded, NFC-normalized form by which tokens are compared."""


@lru_cache(maxsize=1 << 16)
def _normalize_token(token: str) -> str:
    return unicodedata.normalize("NFC", token.casefold()).replace("\u2019", "'")


def find_word_spans(texts: Texts) -> list[TokenSpan]:
    """Return the spans of the words of `texts`, without symbols."""
    return [
        TokenSpan(segment, *match.span(), _normalize_token(match[0]))
        for segment, text in enumerate(texts)
        for match in _WORD.finditer(text)
    ]


def tokenize_normalized(text: str) -> tuple[str, ...]:
    """Return the keys of the words of `text`."""
    return tuple(map(_normalize_token, _WORD.findall(text)))


@lru_cache(maxsize=1 << 16)
def is_symbol(key: str) -> bool:
    """Return whether the token with `key` is an emoticon or punctuation."""
    return not _WORD.fullmatch(key)


def _decode_entities(text: str) -> tuple[str, Sequence[int]]:
    """Return `text` with its HTML entities decoded, and the offset in `text` of each character and of the end."""
    if "&" not in text:
        return text, range(len(text) + 1)
    decoded, offsets, end = [], list[int](), 0
    for match in _ENTITY.finditer(text):
        name = match[1]
        if not name.startswith("#") and name not in html5:
            continue
        characters = html.unescape(f"&{name}")
        decoded += [text[end : match.start()], characters]
        offsets += [*range(end, match.start()), *[match.start()] * len(characters)]
        end = match.end()
    return "".join([*decoded, text[end:]]), [*offsets, *range(end, len(text) + 1)]


def find_tokens(texts: Texts) -> list[TokenSpan]:
    """Return the words and symbols of `texts`. An HTML entity counts as the character that it encodes."""
    return [
        TokenSpan(segment, offsets[match.start()], offsets[match.end()], _normalize_token(match[0]))
        for segment, (text, offsets) in enumerate(map(_decode_entities, texts))
        for match in _TOKEN.finditer(text)
    ]


def split_token_keys(text: str) -> tuple[list[str], list[str]]:
    """Return the keys of the words of `text`, and those of its symbols."""
    token_keys = [_normalize_token(match[0]) for match in _TOKEN.finditer(_decode_entities(text)[0])]
    return list(filterfalse(is_symbol, token_keys)), list(filter(is_symbol, token_keys))


def remove_spans(texts: Texts, spans: Iterable[TokenSpan]) -> Texts:
    """Delete `spans` from `texts`, each with one adjacent space so that no double space marks the deletion."""
    descending_spans = sorted(spans, reverse=True)
    return tuple(
        _delete_spans(text, [s for s in descending_spans if s.segment == segment]) for segment, text in enumerate(texts)
    )


def _delete_spans(text: str, descending_spans: list[TokenSpan]) -> str:
    fragments, end = [""], len(text)
    for span in descending_spans:
        if span.end < end:
            fragments.append(text[span.end : end])
        end = span.start
        if end == 0:
            fragments[-1] = fragments[-1].removeprefix(" ")
        elif text[end - 1] == " " and not fragments[-1][:1].isalnum():
            end -= 1
        elif text[end - 1].isalnum() and fragments[-1][:1].isalnum() and is_symbol(span.key):
            fragments.append(" ")  # Deleting the hyphen of "top-up" must not join the two words.
    return text[:end] + "".join(reversed(fragments))


def replace_spans(text: str, replacements: Mapping[TokenSpan, str]) -> str:
    """Return `text` with each span in `replacements` replaced by its value."""
    fragments, offset = [], 0
    for span, replacement in sorted(replacements.items()):
        fragments += [text[offset : span.start], replacement]
        offset = span.end
    return "".join(fragments) + text[offset:]
