import functools
import json
import shutil
from statistics import fmean

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer
from typer.testing import CliRunner

import spurless
from spurless.attribution.explain import explain_rows
from spurless.cli import app
from spurless.config.schema import MemberSettings
from spurless.errors import SpurlessError
from spurless.models.cpu_optimizations.dropout import FastDropout
from spurless.models.interface import RuntimeOptions
from spurless.tasks.ingestion import read_dataset
from spurless.tasks.math import probes
from spurless.tasks.math.arithmetic.equations import MAX_OPERATORS
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.model import create_model, load_for_inference
from spurless.tasks.math.reference import ReferenceModel
from spurless.tasks.math.solvers import inputs
from spurless.tasks.math.solvers.decoding import run_beam_search
from spurless.tasks.math.solvers.encoders import BiLstm, build_quantity_graphs
from spurless.tasks.math.solvers.lstm import run_lstms
from spurless.tasks.math.solvers.vocabulary import OPERATOR_COUNT
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan
from tests.support.problems import SOLVER_KINDS, make_math_settings, make_problem, make_solver_member
from tests.support.reference_decoding import compute_next_log_probabilities, run_reference_beam_search
from tests.support.tiny_architectures import save_classifier

FP32 = RuntimeOptions("fp32")
NESTED_PROBLEMS = [
    make_problem("Take 2, 3, 5, 7 and 11. What comes out?", equation)
    for equation in ("2", "((2 + 3) * (5 - 7)) / 11", "2 - (3 - (5 - (7 - 1)))", "(2 * (3 + 5) - 7) * (11 + 2 / 3)")
]


@pytest.fixture(scope="module")
def rows():
    return read_dataset(make_math_settings({})).train


def create_solver(kind, rows, **changes):
    solver = create_model(MemberSettings(**make_solver_member(kind, **changes)), rows, 0, 0, FP32)
    solver.network.eval()
    return solver


@pytest.fixture(scope="module")
def solver_factory(rows):
    @functools.cache
    def train_solver(kind, steps=200):
        solver, settings = create_solver(kind, rows), make_math_settings({"train.checks": 1}).train
        fine_tune(solver, TrainingPlan(rows + NESTED_PROBLEMS, steps, 0.01), rows[:8], settings, 0)
        return solver

    return train_solver


def encode_rows(solver, *rows):
    return solver.network.encode_batch(inputs.collate_problems(solver.encode_inputs([row.texts for row in rows])))


def run_predict(*arguments):
    result = CliRunner().invoke(app, ["predict", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("kind", SOLVER_KINDS)
def test_solver_after_training_and_reloading_fits_training_rows(kind, rows, solver_factory, tmp_path):
    evaluations = solver_factory(kind).evaluate_rows(rows)
    assert fmean(evaluation.correct for evaluation in evaluations) > (0.45 if kind == "constrained" else 0.85)
    solver_factory(kind).save_model(tmp_path)
    reloaded = load_for_inference(tmp_path, RuntimeOptions("fp32", batch_tokens=16)).evaluate_rows(rows)
    assert [result.target for result in reloaded] == [result.target for result in evaluations]
    assert [result.probability for result in reloaded] == pytest.approx(
        [result.probability for result in evaluations], abs=1e-4
    )


@pytest.mark.parametrize("kind", ["gts", "graph2tree"])
def test_tree_decoder_loss_and_gradients_match_reference(kind, rows):
    solver, batch_rows = create_solver(kind, rows), rows[-6:] + NESTED_PROBLEMS
    batch = solver.collate_batch(solver.encode_inputs([row.texts for row in batch_rows]), batch_rows)
    log_probabilities = []
    for row, padded, target_mask in zip(batch_rows, batch["target_ids"].tolist(), batch["target_mask"], strict=True):
        encoded, symbol_ids = encode_rows(solver, row), [symbol for symbol in padded if symbol >= 0]
        for step in range(len(symbol_ids)):
            scores = compute_next_log_probabilities(solver.network.decoder, encoded, symbol_ids[:step])
            log_probabilities.append(scores[target_mask[step, : len(scores)]].logsumexp(0))
    expected_loss, loss, weights = (
        -torch.stack(log_probabilities).mean(),
        solver.compute_loss(batch),
        list(solver.network.parameters()),
    )
    torch.testing.assert_close(loss, expected_loss)
    torch.testing.assert_close(torch.autograd.grad(loss, weights), torch.autograd.grad(expected_loss, weights))


@pytest.mark.parametrize(
    ("kind", "steps", "width"), [("gts", 200, 5), ("gts", 20, 1), ("gts", 20, 3), ("seq2seq", 20, 3)]
)
def test_beam_search_matches_reference(kind, steps, width, rows, solver_factory):
    solver, batch_rows = solver_factory(kind, steps), rows[::6] + NESTED_PROBLEMS[:1]
    decoder = solver.network.decoder

    def score_with_teacher_forcing(decoder, encoded, symbol_ids):
        logits = decoder.decode_with_teacher_forcing(
            *decoder.initialize_state(encoded), torch.tensor([[*symbol_ids, 0]])
        )
        return logits[0, -1].log_softmax(0)

    score_next = compute_next_log_probabilities if kind == "gts" else score_with_teacher_forcing
    with torch.no_grad():
        encoded = encode_rows(solver, *batch_rows)
        best_ids, scores = run_beam_search(decoder, *decoder.initialize_state(encoded), width)
        for row, symbol_ids, score in zip(batch_rows, best_ids.tolist(), scores.tolist(), strict=True):
            scorer = functools.partial(score_next, decoder, encode_rows(solver, row))
            expected_score, expected_ids = run_reference_beam_search(scorer, width)
            assert [symbol for symbol in symbol_ids if symbol >= 0] == expected_ids
            assert score == pytest.approx(expected_score, abs=1e-4)


def test_beam_search_with_operator_bias_stops_at_max_operators(rows):
    solver = create_solver("gts", rows, beam=1)
    decoder = solver.network.decoder
    with torch.no_grad():
        decoder.operator_score.bias += 3
        encoded = encode_rows(solver, NESTED_PROBLEMS[0])
        [symbol_ids], [score] = (
            tensor.tolist() for tensor in run_beam_search(decoder, *decoder.initialize_state(encoded), 1)
        )
        expected = sum(
            compute_next_log_probabilities(decoder, encoded, symbol_ids[:step])[symbol]
            for step, symbol in enumerate(symbol_ids)
        )
    assert sum(symbol >= OPERATOR_COUNT for symbol in symbol_ids) == MAX_OPERATORS + 1
    assert score == pytest.approx(expected.item(), abs=1e-3)


@given(st.integers(1, 6), st.integers(1, 4), st.integers(0, 99))
def test_run_lstms_outputs_and_gradients_match_torch(steps, row_count, seed):
    torch.manual_seed(seed)
    lstms = torch.nn.ModuleList(torch.nn.LSTM(3, 5) for _ in range(2)).double()
    sequences, direction = (
        torch.randn(2, steps, row_count, 3).double().requires_grad_(),
        torch.randn(2, steps, row_count, 5),
    )
    actual = torch.stack(list(run_lstms(list(lstms), sequences.unbind())))
    expected = torch.stack([lstm(sequence)[0] for lstm, sequence in zip(lstms, sequences, strict=True)])
    torch.testing.assert_close(actual, expected)
    gradients = (
        torch.autograd.grad((x * direction).sum(), [sequences, *lstms.parameters()]) for x in (actual, expected)
    )
    torch.testing.assert_close(*gradients)


def test_bilstm_with_padding_matches_unpadded_row():
    encoder, vectors = BiLstm(3, 4, 2, 0), torch.randn(2, 6, 3)
    states, summary = encoder(vectors, torch.arange(6) < torch.tensor([[6], [2]]))
    torch.testing.assert_close((states[1:, :2], summary[1:]), encoder(vectors[1:, :2], torch.ones(1, 2).bool()))


def test_fast_dropout_preserves_mean():
    torch.manual_seed(0)
    dropped = FastDropout(0.25)(torch.ones(301, 333))
    assert ((dropped == 0).float().mean().item(), dropped.mean().item()) == pytest.approx((0.25, 1), abs=0.01)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "gpt2", "t5"])
def test_solver_with_pretrained_encoder_aligns_numbers_and_reloads(family, tiny_model_factory, rows, tmp_path):
    solver = create_solver("graph2tree", rows, model=tiny_model_factory(family), layers=0)
    row = make_problem("Zyx's $1,200 is twenty-one of 3?", "1200/21*3")
    [encoded], text = solver.encode_inputs([row.texts]), row.texts[0]
    tokens = list(zip(encoded.fields["word_ids"], encoded.spans, strict=True))
    assert len(encoded) > len(ProblemText(text).tokens)
    number_texts = [
        {text[span.start : span.end] for word, span in tokens if word == position}
        for position in encoded.fields["numbers"]
    ]
    assert number_texts == [{"1,200"}, {"twenty-one"}, {"3"}]
    solver.save_model(tmp_path)
    [before], [after, _] = (
        solver.predict_labels([row.texts]),
        load_for_inference(tmp_path, FP32).predict_labels([row.texts, ("a 5 of the a a a a a a a",)]),
    )
    if family != "t5":
        too_long, solved = spurless.predict(tmp_path, [text * 3, text])
        assert too_long.answer is None and "longer than" in too_long.reason and solved.equation
    assert (after.target, after.probability) == (before.target, pytest.approx(before.probability, rel=1e-3))


def test_encode_problems_with_bos_and_subwords_locates_numbers(tiny_model_factory, rows):
    tokenizer = Tokenizer.from_file(str(tiny_model_factory("roberta") / "tokenizer.json"))
    [encoded] = inputs.encode_problems(["Przemyslaw has 4 xylophones and 5 pens"], tokenizer, index_numbers=False)
    fields = encoded.fields
    for position in fields["numbers"]:
        token_ids = [
            token_id for token_id, word in zip(fields["token_ids"], fields["word_ids"], strict=True) if word == position
        ]
        assert token_ids == tokenizer.encode(" #", add_special_tokens=False).ids


@pytest.mark.parametrize("pretrained", [False, True])
def test_constrained_solver_is_invariant_to_word_order(pretrained, tiny_model_factory, rows):
    solver = create_solver("constrained", rows, model=tiny_model_factory("bert") if pretrained else "scratch")
    rows = [make_problem("Each one of Al's 2 cats didn't eat one of the 3 fish. How many?", "2 * 3"), *rows]
    shuffled = probes.build_probe_sets(rows[:20], 0)["shuffled"]
    assert all(original.texts != permuted.texts for original, permuted in zip(rows, shuffled, strict=False))
    before, after = (
        [result.probability for result in solver.evaluate_rows(subset)] for subset in (rows[:20], shuffled)
    )
    assert after == pytest.approx(before, rel=1e-3)


def test_quantity_graphs_link_compared_numbers_and_equal_words(rows):
    [comparison, attribute] = build_quantity_graphs(
        inputs.collate_problems(create_solver("gts", rows).encode_inputs([("9 pens and 4 cups make how many pens",)]))
    )[0]
    assert (comparison & ~torch.eye(9).bool()).nonzero().tolist() == [[0, 3]]
    assert attribute[1].nonzero()[:, 0].tolist() == [0, 1, 3, 8]


@pytest.mark.parametrize("kind", ["gts", "constrained"])
def test_attribution_and_attention_with_cue_word_rank_it_first(kind):
    cues = {"each": "*", "altogether": "+", "left": "-"}
    train = [
        make_problem(f"{name} has 9 {thing} and 4 more {cue} today", f"9 {sign} 4")
        for name in ("Al", "Bo", "Cy", "Di")
        for thing in ("pens", "cups", "hats")
        for cue, sign in cues.items()
    ]
    solver, settings = create_solver(kind, train), make_math_settings({"train.checks": 1})
    fine_tune(solver, TrainingPlan(train, 60, 0.01), train, settings.train, 0)
    [explained] = explain_rows(solver, train[:1], settings.attribute, 0)
    for importance in explained.importance.values():
        scored = zip(importance.scores, train[0].texts[0].split(), strict=True)
        assert max((score, word) for score, word in scored if word.isalpha())[1] == "each"
    attended = probes.find_attended_words(MemberSettings(**make_solver_member(kind)), lambda: solver, train)
    assert bool({entry.word for entry in attended} & set(cues)) == (kind == "constrained")


def test_evaluate_rows_with_missing_operand_is_incorrect(solver_factory):
    row = make_problem("Each bag has 12 oranges. How many oranges are in 11 bags?", "12 * 11")
    [without_question] = probes.build_probe_sets([row], 0)["no_question"]
    assert without_question.texts == ("Each bag has 12 oranges.",)
    evaluations = solver_factory("gts").evaluate_rows([without_question, without_question.replace_texts(("",))])
    assert [evaluation[1:3] for evaluation in evaluations] == [(False, 0), (False, 0)]


def test_reference_model_predicts_majority_training_template():
    reference = ReferenceModel(
        [make_problem("8 and 2", "8 - 2"), make_problem("9 and 5", "9 - 5"), make_problem("1 and 3", "1 + 3")]
    )
    queries = [make_problem("7 and 4", "7 + 4"), make_problem("7 and 4", "7 - 4"), make_problem("7", "7")]
    assert [(result.target, result.correct) for result in reference.evaluate_rows(queries)] == [
        ("- 7 4", False),
        ("- 7 4", True),
        (None, False),
    ]


def test_predict_with_solver_prints_infix_equation_and_answer(solver_factory, rows, tmp_path):
    solver_factory("gts").save_model(directory := tmp_path / "solver")
    text = "EACH bag contains twenty oranges.  How many oranges are in 1,000 bags"
    assert run_predict("--model", directory, text).startswith("20 * 1000 = 20000\t")
    prediction = json.loads(run_predict("--model", directory, "--json", text))
    assert (prediction["equation"], prediction["answer"]) == ("20 * 1000", 20000)
    assert next(spurless.explain(directory, text)).label == "multiplication"
    shutil.copy(directory / "config.json", directory / "model.safetensors")
    with pytest.raises(SpurlessError, match="not a complete spurless solver directory"):
        spurless.predict(directory, text)


def test_predict_with_unreadable_problems_prints_one_line_for_each(solver_factory, tmp_path):
    solver_factory("gts").save_model(tmp_path / "solver")
    solvable = "Each bag contains twenty oranges. How many oranges are in 3 bags?"
    texts = ["A pair of crows is joined by another. How many are there?", solvable, "Add 1,5 and 2.", "a 1 " * 5000]
    (tmp_path / "problems.txt").write_text("\n".join(texts))
    arguments = ["--model", tmp_path / "solver", "--file", tmp_path / "problems.txt"]
    lines = [json.loads(line) for line in run_predict(*arguments, "--json").splitlines()]
    assert [(line["text"], line["answer"]) for line in lines] == list(zip(texts, [None, 60, None, None], strict=True))
    assert [line["reason"] for line in lines[:2]] == ["the problem has no number", None]
    assert "one number or two" in lines[2]["reason"] and "more than" in lines[3]["reason"]
    output = run_predict(*arguments)
    assert len(output.splitlines()) == 4
    assert output.startswith(f"no answer: the problem has no number\t\t{texts[0]}\n")


@pytest.mark.parametrize("method", ["ig", "lime"])
def test_explain_with_unreadable_problem_gives_its_reason(solver_factory, method, tmp_path):
    solver_factory("gts").save_model(tmp_path)
    texts = ["How many?", "Each bag contains twenty oranges. How many oranges are in 3 bags?"]
    invalid, explained = spurless.explain(tmp_path, texts, method, steps=2, samples=10)
    assert (invalid.label, invalid.words, invalid.reason) == (None, [], "the problem has no number")
    assert (explained.label, explained.reason) == ("multiplication", None)
    assert list(spurless.explain(tmp_path, texts[0], method)) == [invalid]


@pytest.mark.parametrize("model_type", ["convbert", "xlnet"])
def test_solver_with_padding_sensitive_encoder_ignores_other_rows(model_type, rows, tmp_path):
    solver = create_solver("gts", rows, model=save_classifier(model_type, tmp_path), layers=0)
    queries, labels = [("the a 5 it 3",), ("the room was 4 and the food was 2 a a",)], ["addition"] * 2
    expected = [solver.predict_label_probabilities([texts], labels[:1])[0] for texts in queries]
    assert solver.predict_label_probabilities(queries, labels) == pytest.approx(expected, abs=1e-6)
