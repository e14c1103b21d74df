"""The majority baseline: the most frequent training equation template, filled with each problem's numbers."""

from collections import Counter
from collections.abc import Sequence

from spurless.examples import Example
from spurless.models.interface import RowEvaluation
from spurless.tasks.math.arithmetic.equations import from_prefix
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.solvers.grading import grade_equation
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT, OutputVocabulary


class ReferenceModel:
    def __init__(self, train: Sequence[Example]) -> None:
        problems = [(from_prefix(row.target or ""), ProblemText(row.texts[0]).values) for row in train]
        self._vocabulary = OutputVocabulary.from_problems(problems)
        targets = (self._vocabulary.find_target_ids(*problem) for problem in problems)
        templates = Counter(tuple(ids[0] if ids else OPERATOR_COUNT for ids in target) for target in targets)
        [(self._template, _)] = templates.most_common(1)

    def evaluate_rows(self, rows: Sequence[Example]) -> list[RowEvaluation]:
        return [self._evaluate_row(row) for row in rows]

    def _evaluate_row(self, row: Example) -> RowEvaluation:
        values = ProblemText(row.texts[0]).values
        if max(self._template) >= self._vocabulary.first_number_id + len(values):
            return RowEvaluation("too few numbers", False, 0.0)
        result = grade_equation(self._vocabulary.decode_equation(self._template, values), row, 0.0)
        return result._replace(probability=float(result.correct))
