from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from spurless.errors import SpurlessError
from spurless.tasks.math.arithmetic.equations import (
    evaluate_equation,
    from_prefix,
    has_same_answer,
    to_infix,
    to_prefix,
)
from spurless.tasks.math.arithmetic.numbers import format_number
from spurless.tasks.math.arithmetic.parsing import (
    detokenize_text,
    is_matching_answer,
    parse_equation,
    substitute_placeholders,
)
from spurless.tasks.math.arithmetic.problem_text import ProblemText, parse_problem

NUMBERS = st.fractions(-50, 5000, max_denominator=40)
EQUATIONS = st.recursive(
    NUMBERS.map(lambda value: (value,)),
    lambda inner: st.tuples(st.sampled_from("+-*/"), inner, inner).map(lambda node: (node[0], *node[1], *node[2])),
    max_leaves=8,
)


def normalize_equation(equation, text=""):
    return to_prefix(parse_equation(equation, ProblemText(text)))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("It costs $1,250.50, or \u20ac.75.", "1250.5 0.75"),
        ("Take 3,4 and 12,345,678 away.", "3 4 12345678"),
        ("A rise of 12.5% from -3 or -$4 on 5-7 days", "12.5 -3 -4 5 7"),
        ("Use 3/4 cup, 2 1/2 cups, \u00bd cup and 1\u00be cups.", "0.75 2.5 0.5 1.75"),
        ("Twenty-one cats, One hundred and five dogs, a thousand ants", "21 105 1000"),
        ("two million three hundred thousand and six, or 2.5 million", "2300006 2500000"),
        ("two-thirds, three quarters of it, a third of it, three quarters and two fifth graders", "2/3 0.75 1/3 3 2"),
        ("Each one of them ate one pie, half a cake, and twice a dozen eggs.", "1 0.5 2 12"),
        ("On the 3rd, at 10:30 on 1/2/2020, someone's mp3 ran 5km.", "5"),
        ("He had 5.Then 6.", "5 6"),
    ],
)
def test_problem_text_number_formats_are_parsed(text, values):
    assert " ".join(map(format_number, ProblemText(text).values)) == values


@given(NUMBERS)
def test_format_number_any_value_round_trips(value):
    assert ProblemText(f"Add {format_number(value)} cups.").values == [value]


@given(st.text(alphabet="0123456789 ./,-$%?'\u00bd\u0663aone", max_size=25))
def test_problem_text_arbitrary_input_has_ordered_tokens(text):
    problem = ProblemText(text)
    offsets = [offset for token in problem.tokens for offset in token[:2]]
    assert offsets == sorted(offsets)
    assert problem.quantity_group <= set(range(len(problem.tokens)))
    assert text.startswith(problem.body)


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("Mrs. Lee has $3.50. How much is that?", "Mrs. Lee has $3.50."),
        ("Al has 5. If he eats 2, how many are left?", "Al has 5. If he eats 2,"),
        ("al has 5 pens and 2 cups how many things has he", "al has 5 pens and 2 cups"),
        ("He wonders how to pack 5. Find the total. Use a pen.", "He wonders how to pack 5."),
        ("J.T. has 5. How many has J.T. got? Show your work.", "J.T. has 5."),
    ],
)
def test_problem_text_body_ends_at_question_word(text, body):
    assert ProblemText(text).body == body


def test_quantity_group_includes_repeated_noun_in_question():
    problem = ProblemText("Sam has 5 red pens in a drawer. How many pens does Sam have?")
    keys = [problem.tokens[index].key for index in sorted(problem.quantity_group)]
    assert keys == "has red pens pens does sam have".split()


def test_detokenize_text_svamp_format_matches_raw_text_tokens():
    tokenized = "mrs. hilt 's t - shirt did n't cost $ number0 , but number1 % less . how much ?"
    raw_text = "Mrs. Hilt\u2019s T-shirt didn't cost $1,000, but 2.5% less. How much?"
    actual = ProblemText(detokenize_text(substitute_placeholders(tokenized, ["1000.0", "2.5"])))
    assert [token[2:] for token in actual.tokens] == [token[2:] for token in ProblemText(raw_text).tokens]


@pytest.mark.parametrize(
    "raw_equation",
    ["(8-3)*2", "* - 8 3 2", "(* (- 8 3) 2)", "X = ( 8.0 - 3.0 ) * 2.0", "[8 \u2212 3] \u00d7 2 = 10", "=($8-$3) x 2"],
)
def test_parse_equation_equivalent_notations_give_same_equation(raw_equation):
    assert normalize_equation(raw_equation) == "* - 8 3 2"


def test_parse_equation_operands_align_with_problem_numbers():
    assert (
        normalize_equation("80 * 0.25", "25% of 80")
        == normalize_equation("80 * 25%", "25 percent of 80")
        == "* 80 * 25 0.01"
    )
    assert (
        normalize_equation("6 / 1/3", "6 cups, 1/3 each")
        == normalize_equation("6 / 0.3333", "6 cups, 1/3 each")
        == "/ 6 1/3"
    )
    assert normalize_equation("6/3", "6 pies for 3") == "/ 6 3"
    assert normalize_equation("-5 + 1,000", "owes 5, gets 1,000") == "+ - 0 5 1000"


@given(EQUATIONS)
def test_parse_equation_serialized_equation_round_trips(equation):
    assume(evaluate_equation(equation) is not None)
    problem = ProblemText(", ".join(format_number(token) for token in equation if isinstance(token, Fraction)))
    assert from_prefix(to_prefix(equation)) == equation
    assert parse_equation(to_infix(equation), problem) == parse_equation(to_prefix(equation), problem) == equation


@given(st.text(alphabet="0123 +-*/().=x%,n", max_size=16))
def test_parse_equation_arbitrary_input_returns_value_or_raises_user_error(raw_equation):
    try:
        assert evaluate_equation(parse_equation(raw_equation, ProblemText(""))) is not None
    except SpurlessError as error:
        assert "equation" in str(error)


@pytest.mark.parametrize(
    ("raw_equation", "message"),
    [
        ("__import__('os')", "neither a number"),
        ("9**9**9", "neither infix"),
        ("x + 3 = 7", "write what the unknown equals"),
        ("3 + 4 = 8", "sides"),
        ("4 / (2 - 2)", "divides by zero"),
        ("1" + "+1" * 16, "more than 15 operators"),
        ("(" * 400 + "1" + ")" * 400, "neither infix"),
        ("9" * 31, "30 digits"),
        ("1+" * 600, "1,000 characters"),
    ],
)
def test_parse_equation_invalid_input_reports_cause(raw_equation, message):
    with pytest.raises(SpurlessError, match=message):
        normalize_equation(raw_equation)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("How many?", "no number"),
        ("1, " * 21, "20 num"),
        ("5 a " * 101, "200 tokens"),
        ("It costs 3,75.", "one number or two"),
    ],
)
def test_parse_problem_invalid_input_reports_cause(text, message):
    with pytest.raises(SpurlessError, match=message):
        parse_problem(text)


def test_has_same_answer_compares_values_and_rejects_division_by_zero():
    assert has_same_answer(from_prefix("- + 1 5 2"), from_prefix("+ 1 - 5 2"))
    assert not has_same_answer(from_prefix("/ 1 11"), from_prefix("/ 1 12"))
    assert not has_same_answer(from_prefix("/ 1 0"), from_prefix("/ 1 0"))


def test_is_matching_answer_accepts_rounding_and_spreadsheet_formats():
    assert all(is_matching_answer(answer, Fraction(10, 3)) for answer in ("3.33 (cups)", "3,3"))
    assert not any(is_matching_answer(answer, Fraction(10, 3)) for answer in ("3", "many"))
    assert all(is_matching_answer(answer, Fraction(2225)) for answer in ("2,225", "2.225", "2 225", "2.225E+03"))


@given(EQUATIONS, st.sampled_from(["= x {}", "= {} x", "= X {}"]))
def test_parse_equation_prefix_equals_sign_with_unknown_is_removed(equation, template):
    assume(evaluate_equation(equation) is not None and len(equation) > 1)
    raw_equation, problem = to_prefix(equation), ProblemText("1")
    assert parse_equation(template.format(raw_equation), problem) == parse_equation(raw_equation, problem)


@pytest.mark.parametrize("raw_equation", ["= + x 3 7", "= x + 5"])
def test_parse_equation_prefix_unknown_inside_operand_is_rejected(raw_equation):
    with pytest.raises(SpurlessError, match="contains 'x'"):
        parse_equation(raw_equation, ProblemText("3, 5 and 7"))
