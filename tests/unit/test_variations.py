import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spurless.project.params import read_preset
from spurless.tasks.ingestion import read_dataset
from spurless.tasks.math.arithmetic.equations import evaluate_equation, from_prefix
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.variations.editable_problem import EditableProblem
from spurless.tasks.math.variations.generate import (
    STRUCTURE,
    TRANSFORMATION_PROBABILITIES,
    apply_transformations,
    build_challenge_row,
    sample_variation,
)
from spurless.tasks.math.variations.lexicon import NAMES_BY_PRONOUN
from spurless.tasks.math.variations.questions import find_queryable_facts
from tests.support.problems import make_math_settings, make_problem
from tests.support.rows import make_repair_context, run_with_control

TRANSFORMATIONS = {transformation.name: transformation for transformation in TRANSFORMATION_PROBABILITIES}
DATASET = read_dataset(make_math_settings({}))
TRANSFER_PROBLEM = make_problem(
    "Carla has 41 buttons. She gives 17 buttons to Ivan. How many buttons does Carla have left?", "41-17"
)


def collect_answers(row, name, seed_count=60):
    """Apply the transformation `name` to `row` with each seed, and map each resulting text to its answer."""
    results = (apply_transformations(row, [TRANSFORMATIONS[name]], random.Random(seed)) for seed in range(seed_count))
    return {result.texts[0]: evaluate_equation(from_prefix(result.target)) for result in results if result}


def test_invert_operation_asks_for_removed_quantity():
    assert collect_answers(TRANSFER_PROBLEM, "inverted operation") == {
        "Carla has some buttons. She gives 17 buttons to Ivan. Carla has 24 buttons left. "
        "How many buttons did Carla have at first?": 41,
        "Carla has 41 buttons. She gives some buttons to Ivan. Carla has 24 buttons left. "
        "How many buttons does Carla give to Ivan?": 17,
    }


def test_swap_roles_transfer_reverses_operator():
    answers = collect_answers(TRANSFER_PROBLEM, "swapped roles")
    assert set(answers.values()) == {58}
    assert "Carla has 41 buttons. Ivan gives Carla 17 buttons. How many buttons does Carla have now?" in answers


def test_replace_question_answer_matches_new_question():
    row = make_problem("Omar picked 23 plums and Lena picked 18 plums. How many plums did they pick?", "23 + 18")
    answers = collect_answers(row, "another question", seed_count=300)
    body = "Omar picked 23 plums and Lena picked 18 plums."
    assert answers[f"{body} How many more plums did Omar pick than Lena?"] == 5
    assert answers[f"{body} How many fewer plums did Lena pick than Omar?"] == 5
    assert not any("more plums did Lena pick than Omar" in text for text in answers)


def test_add_relevant_fact_expansion_preserves_answer():
    row = make_problem("Lena picked 18 plums. She ate 5 plums. How many plums does Lena have?", "18 - 5")
    expanded = {
        text: answer for text, answer in collect_answers(row, "added relevant fact").items() if "picked 18" not in text
    }
    assert set(expanded.values()) == {13}
    assert all(any(marker in text for text in expanded) for marker in (" each ", " than ", " and "))


@pytest.mark.parametrize(
    ("text", "raw_equation", "forbidden_pattern"),
    [
        ("Omar has 9 apples and 4 pears. How many fruits does Omar have?", "9 + 4", "oranges|plums|bananas|limes"),
        ("Omar has 9 pens. Lena has 4 pens. How many pens do they have?", "9 + 4", r"pens.*pens.*pens.*pens"),
        ("Omar has 9 pens. Lena has 4 cups. How many things are there?", "9 + 4", "."),
        ("Omar has 9 pens. He loses 4 of them. How many are left?", "9 - 4", r"\d (?!pens)\w+s\b.*of them"),
    ],
)
def test_add_irrelevant_quantity_never_adds_item_that_question_includes(text, raw_equation, forbidden_pattern):
    answers = collect_answers(make_problem(text, raw_equation), "irrelevant quantity")
    assert [variation for variation in answers if re.search(forbidden_pattern, variation)] == []


@pytest.mark.parametrize(
    "text",
    [
        "Omar ate 5 plums. Then he ate 3 plums. How many?",
        "Omar ate 5 plums and then ate some more. How many?",
        "Omar and Lena ate 5 plums. How many?",
        "Omar did not eat 5 plums. How many?",
    ],
)
def test_find_queryable_facts_ambiguous_fact_is_excluded(text):
    assert find_queryable_facts(EditableProblem.from_text(text, ())) == []


def test_invert_operation_non_integer_answer_is_skipped():
    row = make_problem("There are 10 pens. Each box holds 4 pens. How many boxes are needed?", "10 / 4")
    assert collect_answers(row, "inverted operation") == {}


def test_rename_entities_preserves_pronoun_agreement():
    names = {text.split()[0].lower() for text in collect_answers(TRANSFER_PROBLEM, "renamed entities")}
    assert len(names) > 10
    assert names <= set(NAMES_BY_PRONOUN["she"]) - {"carla"}


@given(
    st.sampled_from(DATASET.train),
    st.sampled_from(list(TRANSFORMATION_PROBABILITIES)),
    st.randoms(use_true_random=True),
)
def test_variation_uses_problem_numbers_and_structure_preserves_equation(row, transformation, rng):
    constants = set(from_prefix(row.target)) - set(ProblemText(row.texts[0]).values) | set("+-*/")
    for variation in filter(None, (apply_transformations(row, [transformation], rng), sample_variation(row, rng))):
        assert set(from_prefix(variation.target)) <= constants | set(ProblemText(variation.texts[0]).values)
        assert evaluate_equation(from_prefix(variation.target)) > 0
        assert variation.target == row.target or {value for key, value in variation.slices if key == "category"} != {
            STRUCTURE
        }


def test_build_challenge_row_covers_all_transformations_deterministically():
    challenge_rows = [build_challenge_row(row, seed) for row in DATASET.train for seed in (0, 1, 2)]
    assert {row.reason for row in challenge_rows if row} == set(TRANSFORMATIONS)
    assert challenge_rows[::3] == [build_challenge_row(row, 0) for row in DATASET.train]


def test_variations_repair_and_control_add_equal_counts_from_training_rows():
    overrides = read_preset("math") | {"perturb.max_copies": 3}
    context = make_repair_context("variations", DATASET.train, overrides, validation_rows=DATASET.validation)
    repair, control = (spec.rows for spec in run_with_control(context))
    assert len({row.id for row in repair}) == len(control) == 3 * len(DATASET.train)
    assert {row.source_id for row in repair} == {row.id for row in DATASET.train}
    assert {(row.texts, row.target) for row in control} <= {(row.texts, row.target) for row in DATASET.train}
    assert Counter(row.label for row in control) == Counter(row.label for row in repair)
    assert len({row.texts for row in repair} - {row.texts for row in DATASET.train}) > 2.5 * len(DATASET.train)


def test_variations_with_operation_absent_from_training_rows_have_control():
    train = [row for row in DATASET.train if row.label in ("addition", "multiplication")]
    repair, control = run_with_control(make_repair_context("variations", train, read_preset("math")))
    assert {row.label for row in repair.rows} > {row.label for row in train} and len(repair.rows) == len(control.rows)


@given(st.sampled_from(DATASET.train), st.randoms(use_true_random=True))
def test_apply_transformations_corrupted_text_gives_valid_row_or_none(row, rng):
    tokens = row.texts[0].split()
    for _ in range(3):
        tokens.insert(rng.randrange(len(tokens)), rng.choice([*tokens, "?", ".", "if", "0", "$", "1/0", "(", "\\"]))
    corrupted_row = row.replace_texts((" ".join(tokens),))
    for variation in filter(
        None,
        (
            apply_transformations(corrupted_row, [transformation], rng)
            for transformation in TRANSFORMATION_PROBABILITIES
        ),
    ):
        assert variation.texts[0].endswith("?")
        assert evaluate_equation(from_prefix(variation.target)) is not None
