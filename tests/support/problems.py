"""Factories for word problems, tiny solver configurations and math settings."""

from benchmarks.project import ROOT
from spurless.examples import Example
from spurless.project.params import read_preset
from spurless.tasks.math.arithmetic.equations import get_root_operation, to_prefix
from spurless.tasks.math.arithmetic.parsing import parse_equation
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from tests.support.rows import make_settings

SAMPLE_PROBLEMS_PATH = ROOT / "data/sample/problems.csv"
SOLVER_KINDS = ("seq2seq", "gts", "graph2tree", "constrained")


def make_problem(text, raw_equation):
    equation = parse_equation(raw_equation, ProblemText(text))
    return Example(text, (text,), get_root_operation(equation), target=to_prefix(equation))


def make_solver_member(kind, model="scratch", **overrides):
    solver = {
        "kind": kind,
        "embedding": 16,
        "hidden": 32,
        "layers": 2,
        "dropout": 0,
        "word_dropout": 0,
        "learning_rate": 0.01,
    }
    return {"model": str(model), "solver": solver | overrides, "learning_rate": 0.01, "epochs": 30}


def make_math_settings(overrides):
    return make_settings(read_preset("math") | {"data.source": SAMPLE_PROBLEMS_PATH, "precision": "fp32"} | overrides)
