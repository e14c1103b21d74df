"""Solvers saved by commit 8a94639 still load and predict the same.

That commit trained the fixtures on data/sample/problems.csv and wrote predictions.json. Do not regenerate them.
Graph2Tree and the constrained model together contain every solver module except a pretrained encoder.
"""

import json

import pytest
import torch
from safetensors.torch import load_file

from benchmarks.project import ROOT
from spurless.models.interface import RuntimeOptions
from spurless.tasks.math.arithmetic.equations import from_prefix, to_infix
from spurless.tasks.math.model import load_for_inference
from tests.support.commands import run_spurless

FIXTURES = ROOT / "tests/fixtures/solvers_8a94639"
EXPECTED = json.loads((FIXTURES / "predictions.json").read_bytes())


@pytest.mark.parametrize("kind", EXPECTED)
def test_solver_from_earlier_commit_predicts_the_same(kind):
    solver, expected = load_for_inference(FIXTURES / kind, RuntimeOptions("fp32")), EXPECTED[kind]
    predictions = solver.predict_labels([(row["text"],) for row in expected])
    assert [to_infix(from_prefix(p.target)) for p in predictions] == [row["equation"] for row in expected]
    assert [p.probability for p in predictions] == pytest.approx([row["probability"] for row in expected], abs=1e-4)


@pytest.mark.parametrize("kind", EXPECTED)
def test_solver_from_earlier_commit_saves_the_same_config_and_weights(kind, tmp_path):
    load_for_inference(FIXTURES / kind, RuntimeOptions("fp32")).save_model(tmp_path)
    directories = (tmp_path, FIXTURES / kind)
    actual, expected = (json.loads((directory / "config.json").read_bytes()) for directory in directories)
    assert actual == expected
    weights = (load_file(directory / "model.safetensors") for directory in directories)
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_predict_command_with_solver_from_earlier_commit_prints_the_same_answers():
    expected = EXPECTED["graph2tree"]
    arguments = ["--model", FIXTURES / "graph2tree", "--json"]
    lines = run_spurless("predict", *arguments, *(row["text"] for row in expected)).stdout.splitlines()
    assert [json.loads(line)["answer"] for line in lines] == [row["answer"] for row in expected]
