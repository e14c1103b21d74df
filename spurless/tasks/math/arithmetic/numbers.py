"""Matching, parsing and formatting of numbers written in digits or English words."""

import unicodedata
from fractions import Fraction
from functools import lru_cache

import regex

from spurless.errors import SpurlessError

MAX_DIGITS = 30

_UNDER_20 = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_DENOMINATORS = dict(zip("third fourth fifth sixth seventh eighth ninth tenth".split(), range(3, 11), strict=True))
_DENOMINATORS |= {"half": 2, "quarter": 4}
_CARDINALS = {word: n for n, word in enumerate(_UNDER_20)} | {word: 10 * n for n, word in enumerate(_TENS, start=2)}
_STANDALONE = {"half": Fraction(1, 2), "twice": Fraction(2), "dozen": Fraction(12)}

_SCALE, _DENOMINATOR, _DIGIT_WORD = "|".join(_SCALES), "|".join(_DENOMINATORS), "|".join(_UNDER_20[1:10])
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{_DIGIT_WORD})\b)?|{'|'.join(_UNDER_20)})\b"
_UNDER_1000 = rf"(?:(?:{_UNDER_100} )?hundred\b(?: (?:and )?{_UNDER_100})?|{_UNDER_100})"
_CARDINAL = rf"(?:{_UNDER_1000} )?(?:{_SCALE})\b(?: (?:and )?{_UNDER_1000}(?: (?:{_SCALE})\b)?){{0,2}}|{_UNDER_1000}"
# Require a hyphen or "of": "three quarters" can be coins, and "two fifth graders" is not a fraction.
_FRACTION_WORDS = (
    rf"(?:{_DIGIT_WORD})(?:-(?:{_DENOMINATOR})s?| (?:{_DENOMINATOR})s?(?= of\b))|a (?:{_DENOMINATOR})(?= of\b)|one half"
)
# A lookahead on two-letter prefixes rejects most words before the slower alternations run.
_PREFIXES = "|".join(sorted({word[:2] for word in (*_CARDINALS, *_SCALES, *_STANDALONE, "hundred", "a ")}))
_PRONOUN = r"(?<=\b(?:each|every|the|this|that|which|no|any|other|another) )one\b"

DECIMAL = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
FRACTION = r"(?:\d+ )?\d+[/\u2044]0*[1-9]\d*(?!\.?\d)|(?:\d+ ?)?[\u00bc-\u00be\u2150-\u215e]"
NUMBER = (
    rf"(?<!\w|\d[:/.])(?:(?<!\S)[-\u2212]\p{{Sc}}?)?(?>(?!(?<=[\w.])\.)(?:{FRACTION}|{DECIMAL}))"
    rf"(?![:/.]\d|(?:st|nd|rd|th)\b)(?: (?:{_SCALE})\b)?"
    rf"|\b(?={_PREFIXES})(?:{_FRACTION_WORDS}|(?!{_PRONOUN})(?:{_CARDINAL})|{'|'.join(_STANDALONE)})\b"
)
"""Match with IGNORECASE. Excludes digits in names, ordinals, times and dates; a unit may follow without a space."""


@lru_cache(maxsize=1 << 14)
def parse_number(literal: str) -> Fraction:
    """Return the value of `literal`, which must match NUMBER."""
    if sum(map(str.isdigit, literal)) > MAX_DIGITS:
        raise SpurlessError(f"a number has more than {MAX_DIGITS} digits")
    text = regex.sub(r"[,\p{Sc}]", "", literal.lower()).replace("\u2044", "/")
    if text[0] in "-\u2212":
        return -parse_number(text[1:])
    *leading, last = regex.split(r"[ -]|(?<=\d)(?=\p{No})", text)
    if text[0].isalpha():
        if leading and (denominator := _DENOMINATORS.get(last.removesuffix("s"))):
            return Fraction(_CARDINALS.get(leading[0], 1), denominator)
        return _STANDALONE.get(text) or Fraction(_parse_cardinal([*leading, last]))
    if last in _SCALES:
        return parse_number(" ".join(leading)) * _SCALES[last]
    is_glyph = unicodedata.category(last[0]) == "No"
    last_value = Fraction(unicodedata.numeric(last)).limit_denominator(10) if is_glyph else Fraction(last)
    return sum(map(Fraction, leading), last_value)


def _parse_cardinal(words: list[str]) -> int:
    total = current = 0
    for word in words:
        if word in _SCALES:
            total, current = total + (current or 1) * _SCALES[word], 0
        else:
            current = 100 * (current or 1) if word == "hundred" else current + _CARDINALS.get(word, 0)
    return total + current


@lru_cache(maxsize=1 << 14)
def format_number(value: Fraction) -> str:
    """Format `value` exactly: as a decimal if its expansion terminates, otherwise as a fraction."""
    for decimals in range(MAX_DIGITS + 1):
        if 10**decimals % value.denominator == 0:
            integer, remainder = divmod(abs(value.numerator) * 10**decimals // value.denominator, 10**decimals)
            return f"{'-' * (value < 0)}{integer}" + (f".{remainder:0{decimals}}" if decimals else "")
    return str(value)
