"""Equations as prefix-order token tuples over exact rational numbers."""

import operator
from collections.abc import Callable, Iterator
from fractions import Fraction

from spurless.tasks.math.arithmetic.numbers import format_number

Equation = tuple[str | Fraction, ...]

MAX_OPERATORS = 15
OPERATIONS = {"+": "addition", "-": "subtraction", "*": "multiplication", "/": "division"}
NO_OPERATION = "no operation"
TOLERANCE = Fraction(1, 10_000)

_FUNCTIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}


def _reduce_subtrees[T](
    equation: Equation, map_leaf: Callable[[Fraction], T], combine: Callable[[str, T, T], T]
) -> Iterator[T]:
    """Yield a result for every subtree of `equation`, bottom-up, with the root last."""
    stack: list[T] = []
    for token in reversed(equation):
        stack.append(combine(token, stack.pop(), stack.pop()) if isinstance(token, str) else map_leaf(token))
        yield stack[-1]


def evaluate_subexpressions(equation: Equation) -> list[Fraction]:
    """Return the value of every subtree of `equation`, root last, or an empty list if it divides by zero."""
    try:
        return list(_reduce_subtrees(equation, lambda value: value, lambda symbol, *pair: _FUNCTIONS[symbol](*pair)))
    except ZeroDivisionError:
        return []


def evaluate_equation(equation: Equation) -> Fraction | None:
    """Return the value of `equation`, or None if it divides by zero."""
    return next(reversed(evaluate_subexpressions(equation)), None)


def has_same_answer(first: Equation, second: Equation) -> bool:
    """Return whether `first` and `second` both have values, and these differ by less than TOLERANCE."""
    first_value, second_value = evaluate_equation(first), evaluate_equation(second)
    return first_value is not None and second_value is not None and abs(first_value - second_value) < TOLERANCE


def get_root_operation(equation: Equation) -> str:
    """Return the name of the operation that `equation` evaluates last, which is the problem's label."""
    return OPERATIONS[equation[0]] if isinstance(equation[0], str) else NO_OPERATION


def count_operators(equation: Equation) -> int:
    """Count the binary operators in `equation`."""
    return len(equation) // 2


def split_operands(equation: Equation) -> tuple[Equation, Equation]:
    """Return the left and right operands of the root operator of `equation`."""
    end, missing_operand_count = 1, 1
    while missing_operand_count:
        missing_operand_count += 1 if isinstance(equation[end], str) else -1
        end += 1
    return equation[1:end], equation[end:]


def to_prefix(equation: Equation) -> str:
    """Serialize `equation` as space-separated tokens."""
    return " ".join(token if isinstance(token, str) else format_number(token) for token in equation)


def from_prefix(serialized: str) -> Equation:
    """Deserialize the output of `to_prefix`."""
    return tuple(token if token in OPERATIONS else Fraction(token) for token in serialized.split())


def to_infix(equation: Equation) -> str:
    """Format `equation` in infix notation, with the parentheses needed to preserve its tree."""

    def format_leaf(value: Fraction) -> tuple[str, int]:
        text = format_number(value)
        return f"({text})" if value < 0 or "/" in text else text, 3

    def format_operation(symbol: str, left: tuple[str, int], right: tuple[str, int]) -> tuple[str, int]:
        precedence = _PRECEDENCE[symbol]
        left_text = left[0] if left[1] >= precedence else f"({left[0]})"
        right_text = right[0] if right[1] > precedence else f"({right[0]})"
        return f"{left_text} {symbol} {right_text}", precedence

    return list(_reduce_subtrees(equation, format_leaf, format_operation))[-1][0]
