"""Question sensitivity: a transformation that asks a different question about the same facts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from operator import attrgetter
from random import Random
from typing import Any

import regex
lazy from textblob.en.inflect import pluralize

from spurless.tasks.math.arithmetic.equations import Equation
from spurless.tasks.math.variations import additions
from spurless.tasks.math.variations.editable_problem import EditableProblem
from spurless.tasks.math.variations.facts import Fact, parse_facts, restore_elided_nouns
from spurless.tasks.math.variations.lexicon import CLASS_BY_WORD, TIME_WORDS
from spurless.tasks.math.variations.patterns import CONTENT_WORD, extract_words
from spurless.tasks.math.variations.propositions import Proposition
from spurless.tasks.math.variations.questions import find_queryable_facts, is_fully_parsed

Question = tuple[str, Equation]

_MAX_FACTS = 6
_RATE_UNIT = regex.compile(rf"(?<=^|^(?:in|on|for) )(?:each|every) (?!one)({CONTENT_WORD})$")
_TOTAL_WORDS = {"total", "all", "altogether", "together"}
_TEMPORAL_WORDS = TIME_WORDS | {"first", "now", "left", "end", "after", "before"}
_SLOT_GETTERS = {slot: attrgetter(slot) for slot in ("noun", "subject", "adjunct")}
_SLOT_GETTERS["verb"] = attrgetter("verb", "particle")


def replace_question(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Ask for a difference, sum or product of the facts in `problem`, first adding facts if it has too few."""
    problem = restore_elided_nouns(problem)
    for _ in range(3):
        facts = find_queryable_facts(problem)[:_MAX_FACTS]
        generators = (_generate_differences, _generate_differences, _generate_sums, _generate_products)
        groups = [group for generate in generators if (group := list(generate(problem, facts, rng)))]
        if groups and (len(facts) > 2 or rng.random() < 0.5):
            question, equation = rng.choice(rng.choice(groups))
            return replace(problem, question=question, equation=equation) if equation != problem.equation else None
        if not facts:
            return None
        edits = [additions.add_object_fact, additions.add_subject_fact, additions.add_time_fact]
        queryable_spans = {fact.item for fact in facts}
        fact = rng.choice([fact for fact in parse_facts(problem).facts if fact.item in queryable_spans])
        problem = next(filter(None, (edit(problem, fact, rng) for edit in rng.sample(edits, len(edits)))), problem)
    return None


def _find_differing_slots(propositions: Sequence[Proposition]) -> set[str]:
    return {slot for slot, getter in _SLOT_GETTERS.items() if len(set(map(getter, propositions))) > 1}


def _is_disjoint(facts: Sequence[Fact]) -> bool:
    """Return whether `facts` differ in exactly one slot, and none counts a subset of another's items."""
    propositions = [fact.proposition for fact in facts]
    slots = _find_differing_slots(propositions)
    adjunct_words = extract_words(" ".join(item.adjunct for item in propositions))
    if len(slots) != 1 or slots == {"verb"} or adjunct_words & _TOTAL_WORDS:
        return False
    [slot] = slots
    word_sets = [extract_words(getattr(item, slot)) for item in propositions]
    if any(first <= second for first, second in permutations(word_sets, 2)):
        return False
    has_rate = any(item.is_rate for item in propositions)
    if slot == "subject":
        return not has_rate and all(item.has_subject and item.subject not in ("they", "we") for item in propositions)
    if slot == "adjunct":
        # States at different times may count the same items.
        return not has_rate and not (propositions[0].is_state and adjunct_words & _TEMPORAL_WORDS)
    return len({CLASS_BY_WORD.get(item.head, item.head) for item in propositions}) == 1


def _merge_propositions(facts: Sequence[Fact]) -> Proposition:
    """Join the values of the one slot in which `facts` differ with "and"."""
    propositions = [fact.proposition for fact in facts]
    [slot] = _find_differing_slots(propositions)
    changes: dict[str, Any] = {slot: " and ".join(getattr(item, slot) for item in propositions)}
    return replace(propositions[0], **changes)


def _build_sum(facts: Sequence[Fact]) -> Equation:
    return *"+" * (len(facts) - 1), *(fact.value for fact in facts)


def _generate_differences(_problem: EditableProblem, facts: list[Fact], rng: Random) -> Iterator[Question]:
    for larger, smaller in permutations(facts, 2):
        first, second = pair = [larger.proposition, smaller.proposition]
        slots = _find_differing_slots(pair)
        is_same_list = slots == {"noun"} and larger.sentence == smaller.sentence
        is_same_class = len({CLASS_BY_WORD.get(item.head, item.head) for item in pair}) == 1
        is_comparable = slots and first.is_rate == second.is_rate and (is_same_class or is_same_list)
        if larger.value > smaller.value and is_comparable:
            draw, equation = rng.random(), ("-", larger.value, smaller.value)
            if draw < 0.1:
                left, right = (f"the number of {item.noun} {item.relative_clause}" for item in rng.sample(pair, 2))
                yield f"what is the difference between {left} and {right}", equation
            elif draw < 0.25:
                yield _render_comparison("fewer", second, first, rng), equation
            else:
                yield _render_comparison("more", first, second, rng), equation
    for group in permutations(facts, 3):
        *addends, last = group
        is_positive = addends[0].value + addends[1].value > last.value
        if _is_disjoint(group) and addends[0].item < addends[1].item and is_positive and rng.random() < 0.25:
            question = _render_comparison("more", _merge_propositions(addends), last.proposition, rng)
            yield question, ("-", *_build_sum(addends), last.value)


def _render_comparison(comparative: str, first: Proposition, second: Proposition, rng: Random) -> str:
    slots, opening = _find_differing_slots([first, second]), f"how many {comparative} {first.noun}"
    prefix = f"{opening} {first.question_clause} than"
    if slots == {"noun"}:
        return rng.choice([f"{opening} than {second.noun} {first.question_clause}", f"{prefix} {second.noun}"])
    if slots == {"subject"} and first.has_subject and second.has_subject:
        return f"{prefix} {second.subject}"
    if slots == {"adjunct"} and first.adjunct and second.adjunct not in ("", "left"):
        return f"{prefix} {second.adjunct}"
    if "noun" not in slots and second.subject and rng.random() < 0.6:
        return f"{prefix} {second.relative_clause}"
    return f"{prefix} the {second.noun} {second.relative_clause}"


def _generate_sums(problem: EditableProblem, facts: list[Fact], rng: Random) -> Iterator[Question]:
    for group in filter(_is_disjoint, (*combinations(facts, 2), *combinations(facts, 3))):
        suffix = rng.choice([" in all", " in total", " altogether", ""])
        query, first = _merge_propositions(group), group[0].proposition
        matching_spans = [
            fact.item
            for fact in parse_facts(problem).facts
            if fact.proposition.head == first.head and fact.proposition.verb == first.verb
        ]
        # If `group` includes every fact with this noun and verb, the question need not enumerate them.
        if is_fully_parsed(problem) and matching_spans == [fact.item for fact in group] and rng.random() < 0.6:
            slots = _find_differing_slots([fact.proposition for fact in group])
            query = replace(first, noun=first.head) if slots == {"noun"} and " of " not in first.noun else query
            query = replace(first, adjunct="") if slots == {"adjunct"} else query
        suffix = suffix or " together" * (query.subject != first.subject)
        yield f"how many {query.noun} {query.question_clause}{suffix}", _build_sum(group)


def _generate_products(problem: EditableProblem, facts: list[Fact], rng: Random) -> Iterator[Question]:
    """For a rate such as "each box has 4 pens", yield a question about the pens in several boxes."""
    for fact in facts:
        slot = "subject" if _RATE_UNIT.fullmatch(fact.proposition.subject) else "adjunct"
        unit = _RATE_UNIT.search(phrase := getattr(fact.proposition, slot))
        if unit and fact.value % 1 == 0 and (count := problem.sample_unused_number(rng, fact.value)):
            phrase = phrase.replace(unit[0], f"{count} {pluralize(unit[1], classical=False)}")
            query = replace(fact.proposition, **{slot: phrase})
            yield f"how many {query.noun} {query.question_clause}", ("*", fact.value, count)
