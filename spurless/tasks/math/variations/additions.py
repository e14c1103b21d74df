"""Insertion of new facts into a problem, each derived from an existing fact."""

from dataclasses import replace
from fractions import Fraction
from random import Random
from typing import Any

import regex

from spurless.tasks.math.arithmetic.numbers import format_number
from spurless.tasks.math.variations.editable_problem import EditableProblem
from spurless.tasks.math.variations.facts import Fact, parse_facts
from spurless.tasks.math.variations.lexicon import CLASS_BY_WORD, TIME_SEQUENCES, TIME_WORDS, VERBS, can_be_owned
from spurless.tasks.math.variations.patterns import NOUNS, extract_words, get_head_noun, is_anaphora_free
from spurless.tasks.math.variations.propositions import Proposition

GENERIC_HYPERNYMS = frozenset({"items", "things", "objects", "stuff", "everything", "gifts", "presents"})
_CHANGE_VERBS: dict[str, dict[int, tuple[str, ...]]] = {
    "ownable": {1: ("bought", "got", "found", "received"), -1: ("lost", "sold", "gave away", "used")},
    "other": {1: ("got", "gained"), -1: ("lost",)},
    "dollars": {1: ("earned", "got", "received", "found"), -1: ("spent", "lost", "gave away")},
}
_GENDERED_PRONOUNS = {"his", "her", "him", "himself", "herself"}


def insert_sentence(problem: EditableProblem, sentence: str, rng: Random) -> EditableProblem:
    """Insert `sentence` at a random sentence boundary of `problem` where no later anaphor could refer to it."""
    starts = [start for start, _ in problem.sentences] + [len(problem.body) + 1]
    offset = rng.choice([start for start in starts if not start or is_anaphora_free(problem.text[start:])])
    if offset > len(problem.body):
        return problem.append_sentence(sentence)
    return problem.replace_span((offset, offset), f"{sentence}. ")


def insert_parallel_fact(problem: EditableProblem, fact: Fact, rng: Random, **changes: Any) -> EditableProblem | None:
    """Insert a copy of `fact` with a new number and with `changes` applied to its proposition.

    The copy may join the clause of `fact` if only the noun differs and no anaphor follows; otherwise it is a sentence.
    """
    if not (number := problem.sample_unused_number(rng, fact.value)):
        return None
    original, (start, end) = fact.proposition, fact.item
    added, facts = replace(original, **changes), parse_facts(problem).facts
    is_in_list = any(other.form == "same_verb" and other.sentence == fact.sentence for other in facts)
    can_join = replace(added, noun=original.noun) == original and fact.form != "quantity_subject" and not is_in_list
    has_modifier = regex.match(r",? with ", problem.body[fact.clause[1] :])
    if can_join and is_anaphora_free(problem.text[start:]) and not has_modifier and rng.random() < 0.7:
        item = f"{format_number(number)} {added.noun}"
        offset, insertion = (start, f"{item} and ") if rng.random() < 0.5 else (end, f" and {item}")
        return problem.replace_span((offset, offset), insertion)
    if added.subject != original.subject and extract_words(added.adjunct) & _GENDERED_PRONOUNS:
        added = replace(added, adjunct="")
    return insert_sentence(problem, added.render_statement(format_number(number)), rng)


def sample_cohyponym(problem: EditableProblem, noun: str, rng: Random) -> tuple[str, str] | None:
    """Replace one word of the phrase `noun` with another of its class. Return the new phrase and the replaced word."""
    head = get_head_noun(noun)
    # An unmodified "5 marbles" elsewhere would become ambiguous next to red and blue marbles.
    is_always_modified = head not in NOUNS.findall(problem.text)
    candidates = [
        (regex.sub(rf"\b{word}\b", replacement, noun) if word != head else replacement, word)
        for word in noun.split()
        if (word_class := CLASS_BY_WORD.get(word)) and (word == head or is_always_modified)
        if not (word_class.hypernyms | GENERIC_HYPERNYMS) & problem.words and not (word == head and " of " in noun)
        for replacement in word_class.members
        if replacement not in problem.words
    ]
    return rng.choice(candidates) if candidates else None


def add_object_fact(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    """Insert a fact that differs from `fact` in its noun."""
    cohyponym = sample_cohyponym(problem, fact.proposition.noun, rng)
    return insert_parallel_fact(problem, fact, rng, noun=cohyponym[0]) if cohyponym else None


def add_subject_fact(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    """Insert a fact that differs from `fact` in its subject."""
    name, has_group_reference = problem.sample_unused_name(rng), problem.words & {"they", "their", "both", "we"}
    has_second_person = extract_words(fact.proposition.adjunct) & problem.names.keys()
    if has_group_reference or has_second_person or not name or fact.proposition.subject not in problem.names:
        return None
    return insert_parallel_fact(problem, fact, rng, subject=name)


def add_time_fact(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    """Insert a fact that differs from `fact` in its time adjunct."""
    adjunct, end = fact.proposition.adjunct, fact.item[1]
    if fact.proposition.is_state or fact.proposition.is_rate or fact.is_more:
        return None
    if not adjunct and not problem.words & TIME_WORDS and end == fact.sentence[1] and fact.form == "subject":
        number, (first, second) = problem.sample_unused_number(rng, fact.value), sample_time_pair(rng)
        insertion = f" {first} and {number} {fact.proposition.noun} {second}"
        return problem.replace_span((end, end), insertion) if number else None
    candidates = [
        adjunct.replace(old, new)
        for times in TIME_SEQUENCES
        for old in times
        if old in adjunct
        for new in times
        if new not in problem.text and not set(new.split()[-1:]) - {"week", "month", "year", "day"} & problem.words
    ]
    return insert_parallel_fact(problem, fact, rng, adjunct=rng.choice(candidates)) if candidates else None


def sample_time_pair(rng: Random) -> list[str]:
    """Sample two time adjuncts from one sequence, in chronological order."""
    times = rng.choice(TIME_SEQUENCES)
    return sorted(rng.sample(times, 2), key=times.index)


def render_quantity_change(
    problem: EditableProblem, possession: Proposition, sign: int, number: Fraction, rng: Random
) -> str:
    """Return a clause in which the subject of `possession` gains (`sign` 1) or loses (`sign` -1) `number` items."""
    name, owner, noun = problem.sample_unused_name(rng), possession.subject, possession.noun
    tense = "past" if possession.tense == "past" or " had " in problem.body else "present"
    amount = format_number(number) + " more" * (sign > 0 and rng.random() < 0.5)
    if name and owner in problem.names and rng.random() < 0.35:
        giver, receiver = (name, owner)[::sign]
        return render_transfer(giver, receiver, replace(possession, tense=tense), amount, rng)
    noun_type = "dollars" if noun == "dollars" else "ownable" if can_be_owned(possession.head) else "other"
    verb, space, particle = rng.choice(_CHANGE_VERBS[noun_type][sign]).partition(" ")
    return Proposition(owner, VERBS[verb], tense, noun, particle=space + particle).render_statement(amount)


def render_transfer(giver: str, receiver: str, template: Proposition, amount: str, rng: Random) -> str:
    """Return a clause in which `giver` gives `amount` items to `receiver`, with the tense and noun of `template`."""
    giving = Proposition(giver, VERBS["give"], template.tense, template.noun)
    receiving = replace(giving, subject=receiver, verb=VERBS[rng.choice(["get", "receive"])], adjunct=f"from {giver}")
    clauses = [
        giving.render_statement(f"{receiver} {amount}"),
        replace(giving, adjunct=f"to {receiver}").render_statement(amount),
        receiving.render_statement(amount),
    ]
    return rng.choice(clauses)
