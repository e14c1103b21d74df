"""Variations of a row: chains of transformations for training, and single transformations for the challenge set."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from random import Random
from typing import NamedTuple

from spurless.examples import Example
from spurless.seeding import compute_hash, create_rng
from spurless.tasks.math.arithmetic import equations
from spurless.tasks.math.arithmetic.equations import Equation, count_operators
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.variations import reasoning, sensitivity, structure
from spurless.tasks.math.variations.editable_problem import EditableProblem

QUESTION, REASONING, STRUCTURE = "question sensitivity", "reasoning ability", "structural invariance"
_MAX_OPERATORS, _MAX_NUMBERS, _MAX_TOKENS = 2, 6, 100


class Transformation(NamedTuple):
    name: str
    category: str
    apply: Callable[[EditableProblem, Random], EditableProblem | None]


# The probability that each transformation is attempted on a training row, in order of application.
TRANSFORMATION_PROBABILITIES = {
    Transformation("added relevant fact", REASONING, reasoning.add_relevant_fact): 0.35,
    Transformation("swapped roles", REASONING, reasoning.swap_roles): 0.35,
    Transformation("another question", QUESTION, sensitivity.replace_question): 0.4,
    Transformation("inverted operation", REASONING, reasoning.invert_operation): 0.4,
    Transformation("irrelevant quantity", STRUCTURE, structure.add_irrelevant_quantity): 0.45,
    Transformation("reordered objects", STRUCTURE, structure.reorder_objects): 0.3,
    Transformation("renamed entities", STRUCTURE, structure.rename_entities): 0.7,
    Transformation("reordered phrases", STRUCTURE, structure.reorder_phrases): 0.35,
}


def sample_variation(row: Example, rng: Random) -> Example | None:
    """Apply a random subset of the transformations to `row`. Return None if none of them applies."""
    selected = [step for step, probability in TRANSFORMATION_PROBABILITIES.items() if rng.random() < probability]
    return apply_transformations(row, selected, rng)


def build_challenge_row(row: Example, seed: int) -> Example | None:
    """Apply one applicable transformation to `row`, selected deterministically from `seed` and the row's id."""
    rng = create_rng(seed, row.id, "challenge")
    candidates = rng.sample(list(TRANSFORMATION_PROBABILITIES), len(TRANSFORMATION_PROBABILITIES))
    return next(filter(None, (apply_transformations(row, [candidate], rng) for candidate in candidates)), None)


def apply_transformations(row: Example, steps: Sequence[Transformation], rng: Random) -> Example | None:
    """Apply the applicable `steps` to `row` in order. Return None if none of them applies."""
    if not (problem := EditableProblem.from_text(row.texts[0], equations.from_prefix(row.target or ""))):
        return None
    applied = []
    for step in steps:
        # A rounded or negative answer cannot be stated as a fact or used as an operand.
        if step.category == REASONING and not _has_plausible_values(problem.equation):
            continue
        if (transformed := step.apply(problem, rng)) and _is_valid_edit(problem, transformed):
            problem = transformed
            applied.append(step)
    if not applied:
        return None
    text, label = problem.render_text(row.texts[0], rng), equations.get_root_operation(problem.equation)
    slices = dict.fromkeys(pair for step in applied for pair in (("category", step.category), ("variation", step.name)))
    reason, target = ", ".join(step.name for step in applied), equations.to_prefix(problem.equation)
    return Example(compute_hash(row.id, text), (text,), label, row.id, reason, target, tuple(slices))


def _has_plausible_values(equation: Equation) -> bool:
    """Return whether every subexpression is a positive integer, or a multiple of 0.01 if an operand is no integer."""
    values = equations.evaluate_subexpressions(equation)
    scale = 1 if all(isinstance(token, str) or token % 1 == 0 for token in equation) else 100
    return bool(values) and all(value > 0 and scale * value % 1 == 0 for value in values)


def _is_valid_edit(old: EditableProblem, new: EditableProblem) -> bool:
    constants = {token for token in old.equation if isinstance(token, Fraction)} - set(old.values)
    return (
        new.text != old.text
        and all(isinstance(token, str) or token in new.values or token in constants for token in new.equation)
        and (new.equation == old.equation or _has_plausible_values(new.equation))
        and count_operators(new.equation) <= max(_MAX_OPERATORS, count_operators(old.equation))
        and len(new.values) <= max(_MAX_NUMBERS, len(old.values))
        and (len(new.text) <= len(old.text) or len(ProblemText(new.text).tokens) <= _MAX_TOKENS)
    )
