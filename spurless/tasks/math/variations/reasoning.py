"""Reasoning ability: transformations that invert the operation, reverse an event or add a relevant fact."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from random import Random

import regex

from spurless.tasks.math.arithmetic.equations import Equation, split_operands
from spurless.tasks.math.arithmetic.numbers import format_number
from spurless.tasks.math.variations import additions, questions
from spurless.tasks.math.variations.editable_problem import EditableProblem
from spurless.tasks.math.variations.facts import Fact, parse_facts, restore_elided_nouns
from spurless.tasks.math.variations.lexicon import CONTAINERS, MODIFIER_CLASSES, TIME_WORDS, VERBS, can_be_owned
from spurless.tasks.math.variations.patterns import is_anaphora_free
from spurless.tasks.math.variations.propositions import parse_question
from spurless.tasks.math.variations.questions import find_queryable_facts

_INVERSE = {"+": "-", "-": "+", "*": "/", "/": "*"}
_DANGLING_QUALIFIER = regex.compile(r"\b(?:a total of|exactly|only) (?=some|the same)|(?<=number of )of ")
_MAX_GROUP_SIZE = 12
_MODIFIERS = {word for word_class in MODIFIER_CLASSES for word in word_class.members}


def invert_operation(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """State the answer of `problem` as a fact, and make one of its facts the unknown."""
    problem = restore_elided_nouns(problem)
    query, answer = parse_question(problem.question), problem.answer
    facts = [fact for fact in find_queryable_facts(problem) if problem.is_used_once(fact.value)]
    if not (query and (facts := [fact for fact in facts if fact.has_explicit_noun])) or answer in (1, *problem.values):
        return None
    fact, edited = rng.choice(facts), problem.append_sentence(query.render_statement(format_number(answer)))
    # A parsed answer sentence can change the time adjunct that identifies `fact`, or make it ambiguous.
    if is_answer_parsed := any(other.sentence == edited.sentences[-1] for other in parse_facts(edited).facts):
        if not (matching_facts := [other for other in find_queryable_facts(edited) if other.item == fact.item]):
            return None
        fact = matching_facts[0]
    unknown, has_pronoun = fact.proposition, problem.words & {"he", "she", "they", "his", "her"}
    is_removable = fact.fills_sentence and not has_pronoun and is_anaphora_free(edited.body)
    is_implied = "first" not in unknown.adjunct and (unknown.is_state or not is_answer_parsed)
    if is_removable and is_implied and rng.random() < 0.6:
        body = edited.replace_span((fact.sentence[0], fact.sentence[1] + 2), "").body
    else:
        amount = "the same number of" if unknown.is_rate and not fact.is_more else "some"
        body = _DANGLING_QUALIFIER.sub("", edited.replace_span((fact.item[0], fact.number[1]), amount).body)
    equation = _solve_for_unknown(problem.equation, fact.value, (answer,))
    return EditableProblem(body, f"how many {unknown.noun} {unknown.question_clause}", equation)


def _solve_for_unknown(equation: Equation, unknown: Fraction, result: Equation) -> Equation:
    """Rearrange `equation` = `result` into an expression for the operand `unknown`."""
    if not isinstance(symbol := equation[0], str):
        return result
    left, right = split_operands(equation)
    if unknown in left:
        return _solve_for_unknown(left, unknown, (_INVERSE[symbol], *result, *right))
    result = (_INVERSE[symbol], *result, *left) if symbol in "+*" else (symbol, *left, *result)
    return _solve_for_unknown(right, unknown, result)


def swap_roles(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Reverse the last event of `problem`: swap its giver and receiver, or exchange a gain and a loss."""
    problem = restore_elided_nouns(problem)
    possession, facts = questions.parse_possession_question(problem), parse_facts(problem).facts
    if not possession or len(facts) < 2 or (fact := facts[-1]).clause[1] != len(problem.body) - 1:
        return None
    event, owner, terms = fact.proposition, possession.subject, _split_terms(problem.equation)
    if event.subject == owner:
        match = regex.fullmatch(r"(?:to|from) ((?:his |her |mrs? )?\w+)", event.adjunct)
        sign, counterparty = {"gain": 1, "loss": -1}.get(event.verb.semantic_class, 0), match and match[1]
    else:
        sign, counterparty = int(event.verb.base == "give" and event.adjunct == f"to {owner}"), event.subject
    # The sign of the term in the equation must confirm the parsed direction of the event.
    if (sign, (fact.value,)) not in terms or not problem.is_used_once(fact.value) or fact.form == "same_verb":
        return None
    if counterparty:
        giver, receiver = (owner, counterparty)[::sign]
        clause = additions.render_transfer(giver, receiver, event, format_number(fact.value), rng)
    else:
        clause = additions.render_quantity_change(problem, event, -sign, fact.value, rng)
    terms = [(-term_sign if term == (fact.value,) else term_sign, term) for term_sign, term in terms]
    if not (equation := _join_terms(terms)):
        return None
    question = questions.render_possession_question(possession, -sign, rng)
    return replace(problem.replace_span(fact.clause, clause), question=question, equation=equation)


def _split_terms(equation: Equation, sign: int = 1) -> list[tuple[int, Equation]]:
    if equation[0] not in ("+", "-"):
        return [(sign, equation)]
    left, right = split_operands(equation)
    return _split_terms(left, sign) + _split_terms(right, sign if equation[0] == "+" else -sign)


def _join_terms(terms: list[tuple[int, Equation]]) -> Equation | None:
    (first_sign, total), *remaining_terms = terms
    for sign, term in remaining_terms:
        total = ("+" if sign > 0 else "-", *total, *term)
    return total if first_sign > 0 else None


def add_relevant_fact(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Expand one number of `problem` into an expression, or append an event that changes the answer."""
    problem = restore_elided_nouns(problem)
    # Only an integer fact that fills its sentence can be expanded.
    facts = [
        fact
        for fact in parse_facts(problem).facts
        if problem.is_used_once(fact.value) and fact.value % 1 == 0 and not fact.is_more and fact.fills_sentence
        if problem.body[slice(*fact.item)] == f"{fact.value} {fact.proposition.noun}"
    ]
    expansions = (_expand_to_sum, _expand_to_product, _expand_to_comparison)
    edits = [partial(expand, problem, fact) for expand in expansions for fact in facts]
    edits += [partial(append, problem) for append in (_append_change, _append_change, _append_distribution)]
    return next(filter(None, (edit(rng) for edit in rng.sample(edits, len(edits)))), None)


def _sample_divisor(problem: EditableProblem, number: Fraction, rng: Random) -> Fraction | None:
    divisors = [n for n in range(2, _MAX_GROUP_SIZE + 1) if number % n == 0 and n not in problem.values]
    divisors = [n for n in divisors if number not in (n, n * n)]
    return Fraction(rng.choice(divisors)) if divisors else None


def _substitute_operand(
    problem: EditableProblem, fact: Fact, edited: EditableProblem, expression: Equation
) -> EditableProblem | None:
    """Return `edited` with `expression` substituted for the value of `fact`, unless an operand is 1 or not unique."""
    if expression[1] == expression[2] or 1 in expression or set(expression) & set(problem.values):
        return None
    parts = (expression if token == fact.value else (token,) for token in problem.equation)
    return replace(edited, equation=tuple(token for part in parts for token in part))


def _expand_to_sum(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    if not (first := problem.sample_unused_number(rng, fact.value, below=fact.value)):
        return None
    proposition, second = fact.proposition, fact.value - first
    is_event = proposition.has_subject and not (proposition.is_state or proposition.is_rate)
    if is_event and not proposition.adjunct and not problem.words & TIME_WORDS:
        nouns = [f"{proposition.noun} {time}" for time in additions.sample_time_pair(rng)]
    elif can_be_owned(proposition.noun) and not problem.words & _MODIFIERS:
        nouns = [f"{word} {proposition.noun}" for word in rng.sample(rng.choice(MODIFIER_CLASSES[1:3]).members, 2)]
    else:
        return None
    edited = problem.replace_span(fact.item, f"{first} {nouns[0]} and {second} {nouns[1]}")
    return _substitute_operand(problem, fact, edited, ("+", first, second))


def _expand_to_product(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    size, (singular, plural) = _sample_divisor(problem, fact.value, rng), rng.choice(CONTAINERS)
    template, end = fact.proposition, fact.item[1]
    is_unambiguous = is_anaphora_free(problem.text[end:]) and not problem.words & {singular, plural, "each", "every"}
    if not (size and is_unambiguous and end == fact.sentence[1] and can_be_owned(template.head) and template.subject):
        return None
    count, items, each = fact.value / size, f"{size} {template.noun}", f"each {singular}"
    suffix = rng.choice([f" with {items} in {each}", f". {each} has {items}", f". there are {items} in {each}"])
    edited = problem.replace_span(fact.item, f"{count} {plural} of {template.noun}{suffix}")
    return _substitute_operand(problem, fact, edited, ("*", count, size))


def _expand_to_comparison(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    proposition, name = fact.proposition, problem.sample_unused_name(rng)
    if not (name and questions.can_add_other_subject(problem, fact) and proposition.subject in problem.names):
        return None
    if proposition.adjunct or problem.words & {"they", "their", "both", "than"}:
        return None
    reference_value = problem.sample_unused_number(rng, fact.value)
    if not reference_value or not is_anaphora_free(problem.text[fact.sentence[1] :]):
        return None
    difference, is_larger = abs(fact.value - reference_value), fact.value > reference_value
    first, second = rng.sample([proposition.subject, name], 2)
    comparative = "more" if is_larger == (first == proposition.subject) else rng.choice(["fewer", "less"])
    sentences = [
        replace(proposition, subject=first, adjunct=f"than {second}").render_statement(f"{difference} {comparative}"),
        replace(proposition, subject=name).render_statement(str(reference_value)),
    ]
    edited = problem.replace_span(fact.sentence, ". ".join(rng.sample(sentences, 2)))
    return _substitute_operand(problem, fact, edited, ("+" if is_larger else "-", reference_value, difference))


def _append_change(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Append an event in which the subject of the question gains or loses items."""
    possession, answer, sign = questions.parse_possession_question(problem), problem.answer, rng.choice([1, -1])
    if not possession or not (number := problem.sample_unused_number(rng, answer, below=answer if sign < 0 else None)):
        return None
    marker = rng.choice(["then ", "later ", ""])
    edited = problem.append_sentence(marker + additions.render_quantity_change(problem, possession, sign, number, rng))
    question = questions.render_possession_question(possession, sign, rng)
    return replace(edited, question=question, equation=("+" if sign > 0 else "-", *problem.equation, number))


def _append_distribution(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Append an event in which the subject of the question packs, shares or sells all items."""
    possession, (singular, plural) = questions.parse_possession_question(problem), rng.choice(CONTAINERS)
    conflicting_words = problem.words & {singular, plural, "each", "friends", "dollars"}
    if not possession or not can_be_owned(possession.head) or conflicting_words:
        return None
    size, price = _sample_divisor(problem, problem.answer, rng), problem.sample_unused_number(rng, Fraction(4))
    template = replace(possession, tense="past" if possession.tense == "past" else "present", adjunct="")
    noun, owner = possession.noun, possession.subject
    # Each entry: the event's verb and adjunct; the question's verb, noun and subject; the operator and its operand.
    events = [
        ("put", f"into {plural} with {size} {noun} in each {singular}", "fill", plural, owner, "/", size),
        ("give", f"to {size} friends in equal shares", "get", noun, "each friend", "/", size),
        ("sell", f"for {price} dollars each", "earn", "dollars", owner, "*", price),
    ]
    verb, adjunct, query_verb, query_noun, query_subject, symbol, number = rng.choice(events)
    if not number:
        return None
    amount = "the remaining" if problem.equation[0] == "-" else "all the"
    sentence = "then " + replace(template, verb=VERBS[verb], adjunct=adjunct).render_statement(amount)
    query = replace(template, subject=query_subject, verb=VERBS[query_verb])
    question = f"how many {query_noun} {query.question_clause}"
    return replace(problem.append_sentence(sentence), question=question, equation=(symbol, *problem.equation, number))
