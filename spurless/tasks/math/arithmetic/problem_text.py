"""Tokenization and validation of a problem's text, shared by training and prediction."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex

from spurless.errors import SpurlessError
from spurless.tasks.math.arithmetic.numbers import NUMBER, parse_number

MAX_TOKENS, MAX_NUMBERS, MAX_CHARACTERS = 200, 20, 5000
NUMBER_KEY = "#"
TITLES = "mr|mrs|ms|dr|st"

# Commas, quotation marks and letter case vary more between sources than between problems, so they are dropped.
_TOKEN = regex.compile(
    rf"(?P<number>{NUMBER})|\b(?:{TITLES})\.|\w+?(?=n't\b)|n't\b|(?<=\w)'\p{{L}}{{1,2}}\b|\w+|[^\w\s,'\"`\u201c\u201d]",
    regex.IGNORECASE,
)
_SENTENCE_END = regex.compile(rf"(?<!\b(?:{TITLES}|\w\.\p{{L}}))[.?!]+[\"\u201d]?\s+(?=\S)", regex.IGNORECASE)
_QUESTION_WORD = regex.compile(
    r"\b(?:how\b|what\b|(?<=(?:^|[,;] ))(?:which|find|calculate|compute|determine|work out)\b)", regex.IGNORECASE
)
_DECIMAL_COMMA = regex.compile(r"\d+,(?:\d{1,2}|\d{4,})(?!\d)|(?<![\d,])0,\d+")
_NEIGHBOUR_OFFSETS, _FINAL_WORD_COUNT = (-1, 1, 2), 3


class Token(NamedTuple):
    start: int
    end: int
    key: str
    value: Fraction | None


@dataclass(frozen=True)
class ProblemText:
    """A problem's text, with lazily computed tokens, numbers and question offset."""

    text: str

    @cached_property
    def tokens(self) -> list[Token]:
        return [
            Token(*match.span(), NUMBER_KEY, parse_number(match[0]))
            if match["number"]
            else Token(*match.span(), match[0].lower(), None)
            for match in _TOKEN.finditer(self.text.replace("\u2019", "'"))
        ]

    @cached_property
    def values(self) -> list[Fraction]:
        return [token.value for token in self.tokens if token.value is not None]

    @property
    def percentages(self) -> list[Fraction | None]:
        return [token.value for token, next_token in pairwise(self.tokens) if next_token.key in ("%", "percent")]

    @property
    def masked_text(self) -> str:
        """A key that is equal for problems that differ only in their numbers, letter case and punctuation."""
        return " ".join(token.key for token in self.tokens if token.value is not None or token.key[-1].isalnum())

    def has_fraction(self, literal: str, value: Fraction) -> bool:
        """Return whether the text contains the fraction `literal`, which evaluates to `value`, as one number."""
        return bool({value, -value} & set(self.values)) and (value.denominator > 1 or literal in self.text)

    @cached_property
    def question_start(self) -> int:
        """The offset of the question word in the last question, so that a leading "If ..." is part of the body."""
        boundaries = [0, *(match.end() for match in _SENTENCE_END.finditer(self.text)), len(self.text)]
        sentences = [(start, self.text[start:end]) for start, end in pairwise(boundaries)]
        questions = [(start, text) for start, text in sentences if "?" in text]
        questions = questions or [(start, text) for start, text in sentences if _QUESTION_WORD.search(text)]
        start, sentence = (questions or sentences)[-1]
        return start + (match.start() if (match := _QUESTION_WORD.search(sentence)) else 0)

    @property
    def body(self) -> str:
        return self.text[: self.question_start].rstrip()

    @property
    def quantity_group(self) -> set[int]:
        """Token indices for Graph2Tree: each number's neighbours, their repeats in the question, and the last words."""
        word_indices = [index for index, token in enumerate(self.tokens) if token.key[-1].isalnum()]
        number_indices = [index for index, token in enumerate(self.tokens) if token.value is not None]
        neighbours = {index + offset for index in number_indices for offset in _NEIGHBOUR_OFFSETS} & set(word_indices)
        keys = {self.tokens[index].key for index in neighbours}
        question_indices = [index for index in word_indices if self.tokens[index].start >= self.question_start]
        repeats = (index for index in question_indices if self.tokens[index].key in keys)
        return neighbours.union(word_indices[-_FINAL_WORD_COUNT:], repeats)


def parse_problem(text: str) -> ProblemText:
    """Tokenize `text`. Raise SpurlessError, instead of truncating, if it exceeds a solver's limits or is ambiguous."""
    if len(text) > MAX_CHARACTERS or len((problem := ProblemText(text)).tokens) > MAX_TOKENS:
        raise SpurlessError(f"the problem has more than {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} characters")
    if not 0 < len(problem.values) <= MAX_NUMBERS:
        raise SpurlessError(f"the problem has {f'more than {MAX_NUMBERS} numbers' if problem.values else 'no number'}")
    if match := _DECIMAL_COMMA.search(text):
        raise SpurlessError(f"{match[0]!r} may be one number or two; write a decimal point, or a space after the comma")
    return problem
