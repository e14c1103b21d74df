"""A solver's output symbols, in id order: the operators, its constants, then the numbers of the problem."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from spurless.tasks.math.arithmetic.equations import OPERATIONS, Equation

OPERATOR_COUNT = len(OPERATIONS)
PADDING_ID = -1
_MAX_CONSTANTS = 100


@dataclass(frozen=True)
class OutputVocabulary:
    constants: tuple[Fraction, ...]

    @classmethod
    def from_problems(cls, problems: Iterable[tuple[Equation, Sequence[Fraction]]]) -> OutputVocabulary:
        """Collect the constants in `problems`, always including 1 so that a text without numbers has an equation."""
        unstated = (token for equation, values in problems for token in equation if token not in values)
        counts = Counter(token for token in unstated if isinstance(token, Fraction))
        return cls(tuple(sorted({Fraction(1), *(value for value, _ in counts.most_common(_MAX_CONSTANTS))})))

    @property
    def first_number_id(self) -> int:
        return OPERATOR_COUNT + len(self.constants)

    def decode_equation(self, symbol_ids: Iterable[int], values: Sequence[Fraction]) -> Equation:
        """Convert `symbol_ids` to an equation over `values`, the numbers of the problem."""
        symbols: Equation = (*OPERATIONS, *self.constants, *values)
        return tuple(symbols[symbol_id] for symbol_id in symbol_ids if symbol_id != PADDING_ID)

    def find_target_ids(self, equation: Equation, values: Sequence[Fraction]) -> list[list[int]]:
        """List the correct ids, if any, for each token of `equation`. The ids of equal `values` rotate on each use."""
        symbols: Equation = (*OPERATIONS, *self.constants, *values)
        target_ids = []
        for step, token in enumerate(equation):
            ids = [symbol_id for symbol_id, symbol in enumerate(symbols) if symbol == token]
            ids = [symbol_id for symbol_id in ids if symbol_id >= self.first_number_id] or ids
            rotation = equation[:step].count(token) % max(len(ids), 1)
            target_ids.append(ids[rotation:] + ids[:rotation])
        return target_ids
