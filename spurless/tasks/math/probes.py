"""Probe sets, the challenge set and attention statistics for solvers."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, cast

from spurless.config.schema import MemberSettings
from spurless.config.settings import NO_QUESTION
from spurless.examples import Example
from spurless.features.base import Feature
from spurless.models.attention import AttendedWord
from spurless.models.interface import TaskModel
from spurless.models.windows import Encoder
from spurless.seeding import create_rng
from spurless.tasks.challenge_sets import Shortcuts
from spurless.tasks.math.arithmetic.equations import count_operators, from_prefix
from spurless.tasks.math.arithmetic.problem_text import ProblemText, Token
lazy from spurless.tasks.math.variations.generate import build_challenge_row

if TYPE_CHECKING:
    from spurless.tasks.math.model import Solver

_MAX_WORDS_PER_LABEL = 8


def build_probe_sets(rows: list[Example], seed: int, encode: Encoder | None = None) -> dict[str, list[Example]]:
    """Return copies of `rows` without the question and with shuffled words. Solvers never truncate: no `encode`."""
    return {
        NO_QUESTION: [row.derive_example((ProblemText(row.texts[0]).body,), "question removed") for row in rows],
        "shuffled": [_shuffle_words(row, create_rng(seed, row.id)) for row in rows],
    }


def _shuffle_words(row: Example, rng: random.Random) -> Example:
    """Shuffle the tokens of `row`, preserving the order of its numbers, which even the constrained solver receives."""
    text, units = row.texts[0], list[Token]()
    for token in ProblemText(text).tokens:
        # The pronoun "one" and clitics tokenize differently when separated from the preceding word.
        if units and (token.key == "one" or token.key.startswith("'")):
            token = units.pop()._replace(end=token.end)
        units.append(token)
    numbers = (unit for unit in units if unit.value is not None)
    shuffled = (unit if unit.value is None else next(numbers) for unit in rng.sample(units, len(units)))
    # The tokenizer drops commas. They prevent two adjacent tokens from being parsed as one number.
    return row.derive_example((", ".join(text[unit.start : unit.end] for unit in shuffled),), "word order shuffled")


def build_counter_rows(
    rows: Sequence[Example], shortcuts: Shortcuts, removable: Sequence[Feature], encode: Encoder, seed: int
) -> list[Example]:
    """Return at most one variation of each of `rows`. Inserting a phrase of `shortcuts` would change the problem."""
    return [variation for row in rows if (variation := build_challenge_row(row, seed))]


def find_attended_words(
    member: MemberSettings, load_model: Callable[[], TaskModel], rows: Sequence[Example]
) -> list[AttendedWord]:
    """Return, for each label, the words with the highest attention in correctly solved one-operator `rows`."""
    # Only in the constrained solver does each encoder state represent a single word.
    if not (member.solver and member.solver.kind == "constrained"):
        return []
    solver = cast("Solver", load_model())
    one_step = [row for row in rows if count_operators(from_prefix(row.target or "")) == 1]
    solved = [row for row, result in zip(one_step, solver.evaluate_rows(one_step), strict=True) if result.correct]
    top_weights: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row, weights in zip(solved, solver.compute_attention([row.texts for row in solved]), strict=True):
        weight_by_word: dict[str, float] = defaultdict(float)
        for token, weight in zip(ProblemText(row.texts[0]).tokens, weights, strict=True):
            if token.value is not None or token.key[-1].isalnum():
                weight_by_word[token.key if token.value is None else "(a number)"] += weight
        word = max(weight_by_word, key=weight_by_word.__getitem__)
        top_weights[row.label][word].append(weight_by_word[word])
    row_counts = Counter(row.label for row in solved)
    return [
        AttendedWord(word, label, len(weights), len(weights) / row_counts[label], fmean(weights))
        for label in sorted(top_weights)
        for word, weights in sorted(top_weights[label].items(), key=lambda item: -len(item[1]))[:_MAX_WORDS_PER_LABEL]
    ]
