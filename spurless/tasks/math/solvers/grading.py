"""Answer accuracy: an equation is correct if it has the target's value, whatever its form."""

from spurless.examples import Example
from spurless.models.interface import RowEvaluation
from spurless.tasks.math.arithmetic import equations


def grade_equation(equation: equations.Equation, row: Example, probability: float) -> RowEvaluation:
    """Compare the value of `equation` with that of `row.target`; `probability` is passed through."""
    is_correct = equations.has_same_answer(equation, equations.from_prefix(row.target or ""))
    # (a + b) - c and a + (b - c) are equivalent, so they must get the same label.
    label = row.label if is_correct else equations.get_root_operation(equation)
    return RowEvaluation(label, is_correct, probability, equations.to_prefix(equation))
