"""Regular expressions: links, mentions, hashtags, addresses, markup, id shapes and the user's own."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self

import regex

from spurless.errors import SpurlessError
from spurless.examples import Example, Texts
from spurless.features.base import Feature
from spurless.features.phrases import Phrase
from spurless.features.spans import SpanFeature
from spurless.text.tokenization import TokenSpan

FORM_TOPICS = frozenset({"spam", "phishing", "scam", "bot", "bots", "format", "formatting", "style", "register"})
"""Tasks for which the form of a text can be real evidence."""
_ID_TOPICS = "id ids identifier identifiers code codes number numbers date dates pii"
_ID_START, _ID_END = r"(?<![\w/.=@#&$\-])", r"(?![\w/@\-]|[.,]\w)"
_ID = regex.compile(rf"{_ID_START}#?(?=(?:[A-Za-z_/\-]*+\d){{3}})[A-Za-z\d]++(?:[_/\-][A-Za-z\d]++)*+{_ID_END}")
_MIN_ID_LENGTH, _MIN_ID_VALUES, _MAX_ID_VALUE_FRACTION, _MAX_ID_SHAPES = 5, 8, 0.3, 20
_TIMEOUT_SECONDS = 1.0
_WORDS = regex.compile(r"[\p{P}\s]*+\p{L}[\p{L}\p{M}\s'\u2019\-]*+[\p{P}\s]*+")
_PLAIN_WORD = regex.compile(r"(?<!\S)\p{L}{2,}+(?=[.,;:!?]*+(?!\S))")
_DEFAULT_WORD = "note"


class _BuiltIn(NamedTuple):
    expression: str
    topics: str
    format_word: Callable[[str], str] | None = None
    """Turns a plain word into a match. Such a match has a meaning of its own, so edits change only a word's form."""


_BUILT_INS = {
    "link": _BuiltIn(
        r"""(?i)(?:\bhttps?://|(?<![\w./])www\.)[^\s<>"']*[^\s<>"'.,;:!?)\]]""",
        "link links url urls website websites advert advertising advertisement promotion promotional",
    ),
    "mention": _BuiltIn(r"(?<![\w@./])@\w{2,}+(?!\.\w)", "username usernames handle handles reply replies retweet"),
    "hashtag": _BuiltIn(r"(?<![\w&#/])#\p{L}\w+", "hashtag hashtags", "#{}".format),
    "email": _BuiltIn(r"(?<![\w.+\-])[\w.+\-]++@[\w\-]++(?:\.[\w\-]++)+", "address addresses contact pii"),
    "phone": _BuiltIn(r"(?<![\w.+\-])(?:\+\d{1,3}[ .\-]?)?\(?\d{3}\)?[ .\-]\d{3}[ .\-]\d{4}\b", "phone contact pii"),
    "markup": _BuiltIn(r"</?[A-Za-z][A-Za-z\d]*+(?:\s[^<>]{0,200})?/?>", "html markup code"),
    "capitals": _BuiltIn(r"(?<![\w/#@])\p{Lu}{4,}+(?![\w\-])", "capitals caps shouting casing", str.upper),
    # Letters and digits alternate at random in hashes and tracking codes, so these have no fixed shape.
    "mixed_id": _BuiltIn(
        rf"{_ID_START}(?=[A-Za-z\d]{{6}})[A-Za-z]*+(?:\d++[A-Za-z]++){{2,}}+\d*+{_ID_END}", _ID_TOPICS
    ),
}


@dataclass(frozen=True)
class Pattern(SpanFeature):
    """`text` is the name of a built-in pattern, an id shape such as `A-99999`, or the user's `/expression/`."""

    expression: str = ""
    type: str = field(default="pattern", kw_only=True)
    kind: ClassVar[str] = "pattern"

    @classmethod
    def propose_features(cls, rows: Sequence[Example]) -> Iterator[Self]:
        for segment in range(len(rows[0].texts)):
            expressions = {name: built_in.expression for name, built_in in _BUILT_INS.items()}
            expressions |= _find_id_shapes([row.texts[segment] for row in rows])
            yield from (cls(name, segment, expression=expression) for name, expression in expressions.items())

    @property
    def topics(self) -> frozenset[str] | None:
        if self.text.startswith("/"):  # The user's expression may match meaningful words.
            has_words = any(map(_WORDS.fullmatch, self.samples))
            return None if has_words else FORM_TOPICS
        return FORM_TOPICS.union((_BUILT_INS[self.text].topics if self.text in _BUILT_INS else _ID_TOPICS).split())

    def covers_phrases(self) -> bool:
        return not (self.text in _BUILT_INS and _BUILT_INS[self.text].format_word)

    def find_spans(self, texts: Texts) -> list[TokenSpan]:
        try:
            matches = list(regex.finditer(self.expression, texts[self.segment], timeout=_TIMEOUT_SECONDS))
        except TimeoutError as error:
            message = f"features.watchlist: {self.text} takes over {_TIMEOUT_SECONDS:g} s on one text; simplify it."
            raise SpurlessError(message) from error
        return [TokenSpan(self.segment, *match.span(), match[0].casefold()) for match in matches if match[0].strip()]

    def sample_edit(self, texts: Texts, neutral_words: Sequence[str], rng: random.Random) -> tuple[Feature, Feature]:
        phrase, placebo = super().sample_edit(texts, neutral_words, rng)
        if self.covers_phrases():
            return phrase, placebo
        return phrase, Phrase(phrase.text.removeprefix("#").lower(), self.segment, self.position)

    def insert_into(self, texts: Texts, rng: random.Random, protected: Sequence[Feature] = ()) -> Texts:
        """A hashtag or a capitalized word from another row could change the label, so a word of `texts` is used."""
        if self.text not in _BUILT_INS or not (format_word := _BUILT_INS[self.text].format_word):
            return super().insert_into(texts, rng, protected)
        text = texts[self.segment]
        words = [word for word in _PLAIN_WORD.finditer(text) if regex.fullmatch(self.expression, format_word(word[0]))]
        if not words:
            return Phrase(format_word(_DEFAULT_WORD), self.segment, self.position).insert_into(texts, rng, protected)
        word = {"start": words[0], "end": words[-1]}.get(self.position) or rng.choice(words)
        return self.replace_segment(texts, text[: word.start()] + format_word(word[0]) + text[word.end() :])

    def remove_from(self, texts: Texts) -> Texts:
        if self.covers_phrases():
            return super().remove_from(texts)
        text = regex.sub(self.expression, lambda match: match[0].removeprefix("#").lower(), texts[self.segment])
        return self.replace_segment(texts, text)


def _find_id_shapes(texts: Sequence[str]) -> dict[str, str]:
    """Return the expression of each common shape in `texts` that takes many values, unlike a name such as "H264"."""
    values = defaultdict[str, Counter[str]](Counter)
    for value in (value for text in texts for value in _ID.findall(text) if len(value) >= _MIN_ID_LENGTH):
        values[regex.sub(r"\d", "9", regex.sub("[A-Za-z]+", "A", value))][value.casefold()] += 1
    shapes = [
        shape
        for shape, counts in sorted(values.items(), key=lambda item: -item[1].total())
        if len(counts) >= _MIN_ID_VALUES and max(counts.values()) <= _MAX_ID_VALUE_FRACTION * counts.total()
    ]
    return {
        shape: _ID_START + regex.escape(shape).replace("9", r"\d").replace("A", "[A-Za-z]+") + _ID_END
        for shape in shapes[:_MAX_ID_SHAPES]
    }
