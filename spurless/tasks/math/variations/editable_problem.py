"""The normalized form of a problem that transformations edit: lower case, with every fact in the body."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from random import Random

import regex

from spurless.tasks.math.arithmetic.equations import Equation, evaluate_subexpressions
from spurless.tasks.math.arithmetic.problem_text import TITLES, ProblemText
from spurless.tasks.math.variations import lexicon, patterns
from spurless.tasks.math.variations.patterns import CONTENT_WORD, DIGITS, build_alternation, extract_words

Span = tuple[int, int]

_DOLLAR_AMOUNT = regex.compile(rf"\$({DIGITS})(?![.,]\d)(?= {build_alternation(lexicon.FUNCTION_WORDS)}|[.,?]|$)")
_DISTANCE = regex.compile(r"how many more (?:miles|kilometers)(?= d(?:id|oes|o) )")
_AGENT = regex.compile(
    rf"(?<![\w'-])(?<!(?:\d|\b{patterns.DEFINITE_DETERMINER}|\ban?|\beach|\bmany|\bmore) )"
    rf"(?P<title>{patterns.TITLE})?(?P<name>{CONTENT_WORD})"
    rf"(?=(?: {patterns.ADVERB})? {build_alternation([*lexicon.VERBS, 'is', 'was', 'will', 'can'])})"
)
_SENTENCE_OR_WEEKDAY_INITIAL = regex.compile(r"(?<=^|\. )[a-z]|\b[a-z](?=(?:on|ues|ednes|hurs|ri|atur|un)day\b)")
_PRONOUN_FORMS = {"he": {"he", "his", "him"}, "she": {"she", "her", "hers"}}
_CLAUSE_SEPARATORS = (". ", ", ", " and ", " while ", " but ", " if ")
_MAX_NUMBER_DRAWS = 20


@dataclass(frozen=True)
class EditableProblem:
    body: str
    question: str  # Without the question mark.
    equation: Equation

    @classmethod
    def from_text(cls, text: str, equation: Equation) -> EditableProblem | None:
        """Normalize `text`. Return None unless it is a body followed by exactly one question."""
        text = regex.sub(rf"\b({TITLES})\. ?", r"\1 ", text.lower().replace("\u2019", "'").replace("!", "."))
        text = _DOLLAR_AMOUNT.sub(lambda match: f"{match[1]} dollar{'s' * (match[1] != '1')}", text)
        start = ProblemText(text).question_start
        question, _, condition = text[start:].rstrip(" ?.").partition(" if ")
        statements, _, opening = text[:start].rpartition(". ")
        if "?" in text[:start] or regex.search(r"[.?] ", question + condition):
            return None
        if regex.fullmatch(r"(?:in all|in total|altogether|now),? ", opening):
            question, opening = f"{question} {opening.strip(', ')}", ""
        elif not regex.search(r"\d|^if ", opening):
            question, opening = opening + question, ""
        sentences = (statements, regex.sub(r"^if |[, ]+(?:then )?$", "", opening), condition)
        question = regex.sub(r"\bhow much (more |less )?money\b", r"how many \1dollars", question.rstrip(","))
        if "dollar" in text:
            question = regex.sub(r"^how much (?=\w+ \w+ (?:spend|earn|pay)\b)", "how many dollars ", question)
        body = " ".join(f"{sentence}." for sentence in sentences if sentence)
        return cls(body, question.replace("many less", "many fewer"), equation) if body else None

    def render_text(self, source: str, rng: Random) -> str:
        """Return the full text, in the letter case and currency notation of the original text `source`."""
        text = f"{self.body} {self.question}?".lstrip()
        if "$" in source or "money" in source or rng.random() < 0.5:
            text = regex.sub(r"how many (more |fewer )?dollars", r"how much \1money", text)
            text = text.replace("much fewer", "much less")
        if "$" in source:
            text = regex.sub(rf"({DIGITS}) dollars?\b(?! {CONTENT_WORD}(?<!ing))", r"$\1", text)
        if rng.random() < 0.3:
            text = _DISTANCE.sub("how much farther", text)
        text = text.replace("some dollars", "some money").replace("some more dollars", "some more money")
        if not source.islower():
            names = {word.lower() for word in regex.findall(r"(?<=[\w,] )[A-Z][a-z]*\b", source)}
            names |= extract_words(" ".join(self.names)) | lexicon.PRONOUN_BY_NAME.keys() | {*TITLES.split("|"), "i"}
            text = regex.sub(r"[a-z]+", lambda word: word[0].capitalize() if word[0] in names else word[0], text)
            text = _SENTENCE_OR_WEEKDAY_INITIAL.sub(lambda match: match[0].upper(), text)
        return regex.sub(rf"(?i)\b({TITLES}) ", r"\1. ", text)

    @cached_property
    def text(self) -> str:
        return f"{self.body} {self.question}"

    @cached_property
    def words(self) -> set[str]:
        return extract_words(self.text)

    @cached_property
    def values(self) -> list[Fraction]:
        return ProblemText(self.text).values

    @cached_property
    def sentences(self) -> list[Span]:
        """The spans of the sentences in `body`, excluding their full stops."""
        return [match.span(1) for match in regex.finditer(r" ?(.+?)\.(?= |$)", self.body)]

    @cached_property
    def names(self) -> dict[str, int]:
        """The personal names that occur as subjects, each with its first offset as a subject."""
        matches = [
            match
            for match in _AGENT.finditer(self.text)
            if match["title"]
            or lexicon.is_name(match["name"], f". {self.text[: match.start()]}".endswith(_CLAUSE_SEPARATORS))
        ]
        return {match[0]: match.start() for match in reversed(matches)}

    @cached_property
    def pronouns(self) -> set[str]:
        return {pronoun for pronoun, forms in _PRONOUN_FORMS.items() if forms & self.words}

    @property
    def answer(self) -> Fraction:
        return evaluate_subexpressions(self.equation)[-1]

    def is_used_once(self, value: Fraction) -> bool:
        """Return whether `value` occurs exactly once in the text and exactly once in the equation."""
        return self.equation.count(value) == self.values.count(value) == 1

    def replace_span(self, span: Span, replacement: str) -> EditableProblem:
        """Return the problem with `span` of its body replaced by `replacement`."""
        return replace(self, body=(self.body[: span[0]] + replacement + self.body[span[1] :]).strip())

    def append_sentence(self, sentence: str) -> EditableProblem:
        """Return the problem with `sentence` and a period appended to its body."""
        return replace(self, body=f"{self.body} {sentence}.")

    def sample_unused_name(self, rng: Random) -> str | None:
        """Sample a name that is not in the text and that no pronoun in the text could refer to."""
        names = [name for name, pronoun in lexicon.PRONOUN_BY_NAME.items() if pronoun not in self.pronouns]
        return next((name for name in rng.sample(names, len(names)) if name not in self.words), None)

    def sample_unused_number(self, rng: Random, scale: Fraction, below: Fraction | None = None) -> Fraction | None:
        """Sample an integer that is not in the problem: less than `below` if set, else up to about twice `scale`."""
        maximum = int(below) - 1 if below else max(9, 2 * int(scale))
        draws = (Fraction(rng.randint(2, maximum)) for _ in range(_MAX_NUMBER_DRAWS * (maximum >= 2)))
        return next((number for number in draws if number not in self.values and number not in self.equation), None)
