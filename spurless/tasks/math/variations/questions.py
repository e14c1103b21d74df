"""Selection of the facts that a question can identify unambiguously, and parsing of a problem's question."""

from dataclasses import replace
from random import Random

import regex

from spurless.tasks.math.arithmetic.numbers import NUMBER
from spurless.tasks.math.variations.editable_problem import EditableProblem
from spurless.tasks.math.variations.facts import Fact, parse_facts, resolve_subject
from spurless.tasks.math.variations.lexicon import BE, TIME_WORDS, VERBS
from spurless.tasks.math.variations.patterns import RATE, extract_words
from spurless.tasks.math.variations.propositions import EXISTENTIAL_SUBJECT, Proposition, parse_question

_QUANTIFIER = regex.compile(rf"{NUMBER}|\b(?:some|several|rest|all|few|more|same)\b")
_CHANGE_VERBS = {form for form, verb in VERBS.items() if verb.semantic_class in ("gain", "loss")}
_FINAL_STATE_ADJUNCT = regex.compile(r"(?:(?:left|now|in all|in total|total|altogether|then|over)(?: |$))*")
_FINAL_STATE_WORDS = {"left", "now"}


def find_queryable_facts(problem: EditableProblem) -> list[Fact]:
    """Return the facts of `problem` that a question can identify, with any time adjunct needed, such as "at first"."""
    facts = (fact for fact in parse_facts(problem).facts if problem.values.count(fact.value) == 1)
    qualified_facts = (_add_time_adjunct(problem, fact) for fact in facts)
    return [fact for fact in qualified_facts if fact and _is_unambiguous(problem, fact)]


def _add_time_adjunct(problem: EditableProblem, fact: Fact) -> Fact | None:
    """Mark a mutable state as initial or final. Return None if `fact` is neither."""
    proposition, adjunct = fact.proposition, fact.proposition.adjunct
    adjunct_words, is_progressive = extract_words(adjunct), proposition.verb == BE and "ing" in adjunct
    is_mutable = proposition.verb.base in ("have", "own") or proposition.subject == EXISTENTIAL_SUBJECT
    if not (is_mutable or is_progressive) or proposition.is_rate or adjunct_words & TIME_WORDS:
        return None if proposition.is_state and fact.is_more else fact
    change_offsets = _find_change_offsets(problem, fact)
    is_final = fact.is_later or bool(adjunct_words & _FINAL_STATE_WORDS)
    if not any(offset > fact.clause[0] for offset in change_offsets):
        if (is_final or change_offsets) and not adjunct_words & {*_FINAL_STATE_WORDS, "after", "before", "first"}:
            adjunct = f"{adjunct} {'in the end' if proposition.tense == 'past' else 'now'}".strip()
        return replace(fact, proposition=replace(proposition, adjunct=adjunct))
    if is_final or fact.is_more or any(offset < fact.sentence[0] for offset in change_offsets):
        return None
    if not adjunct_words & {"first", "start", "beginning"}:
        adjunct = f"{adjunct} at first".strip()
    return replace(fact, proposition=replace(proposition, tense="past", adjunct=adjunct))


def _find_change_offsets(problem: EditableProblem, fact: Fact) -> list[int]:
    """Return the start offsets of the clauses that may change the quantity in `fact`."""
    parsed = parse_facts(problem)
    offsets = [
        other.clause[0]
        for other in parsed.facts
        if other != fact
        if not other.proposition.is_state
        or other.is_later
        or extract_words(other.proposition.adjunct) & _FINAL_STATE_WORDS
    ]
    for start, end in parsed.unparsed_spans:
        text = problem.body[start:end]
        is_rate_or_comparison = RATE.search(text) or " than " in text
        if extract_words(text) & _CHANGE_VERBS or (_QUANTIFIER.search(text) and not is_rate_or_comparison):
            offsets.append(start)
    return offsets


def _is_unambiguous(problem: EditableProblem, fact: Fact) -> bool:
    """Return whether no other clause could answer a question about `fact`."""
    target, parsed = fact.proposition, parse_facts(problem)
    for other in (candidate.proposition for candidate in parsed.facts if candidate.item != fact.item):
        is_same_subject = target.subject == other.subject or {target.subject, other.subject} & {"they", "we"}
        is_same_noun = extract_words(target.noun) <= extract_words(other.noun)
        is_same_adjunct = extract_words(target.adjunct) <= extract_words(other.adjunct)
        if is_same_subject and other.verb == target.verb and is_same_noun and is_same_adjunct:
            return False
    for text in (problem.body[slice(*span)] for span in parsed.unparsed_spans):
        words = extract_words(text)
        if words & target.verb.forms and _QUANTIFIER.search(text) and (not target.is_state or target.head in words):
            return False
    return True


def is_fully_parsed(problem: EditableProblem) -> bool:
    """Return whether every clause of `problem` that has a quantifier was parsed."""
    return not any(_QUANTIFIER.search(problem.body[slice(*span)]) for span in parse_facts(problem).unparsed_spans)


def parse_resolved_question(problem: EditableProblem) -> Proposition | None:
    """Parse the question of `problem`, replacing an unambiguous "he" or "she" with its referent."""
    query = parse_question(problem.question)
    if query and query.subject in ("he", "she"):
        return replace(query, subject=resolve_subject(problem, query.subject, len(problem.body)) or query.subject)
    return query


def can_add_other_subject(problem: EditableProblem, fact: Fact) -> bool:
    """Return whether the question of `problem` names the subject of `fact`, and so excludes another subject's copy."""
    query, proposition = parse_resolved_question(problem), fact.proposition
    if not query or proposition.subject not in query.subject.split(" and "):
        return False
    # Any other event, such as eating, could reduce the quantity that the question asks for.
    return proposition.verb.semantic_class in ("state", "gain") or query.verb == proposition.verb


def parse_possession_question(problem: EditableProblem) -> Proposition | None:
    """Parse the question of `problem` if it asks how many items one subject has at the end; otherwise return None."""
    if not (query := parse_resolved_question(problem)):
        return None
    is_possession = query.verb.base == "have" and _FINAL_STATE_ADJUNCT.fullmatch(query.adjunct) and not query.is_rate
    is_simple = " and " not in query.noun + query.subject and " than " not in query.noun and not query.particle
    # The question may use a synonym that the body lacks, such as "pictures" for "paintings".
    return query if is_possession and is_simple and query.head in problem.body else None


def render_possession_question(possession: Proposition, last_change_sign: int, rng: Random) -> str:
    """Return a question about the final quantity of `possession`. "left" requires a negative `last_change_sign`."""
    adjunct = rng.choice(["now", "left" if last_change_sign < 0 else "in the end"])
    query = replace(possession, tense="present" if adjunct == "now" else possession.tense, adjunct=adjunct)
    return f"how many {query.noun} {query.question_clause}"
