"""Structural invariance: transformations that leave the equation unchanged."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

import regex

from spurless.tasks.math.variations import additions, lexicon, questions
from spurless.tasks.math.variations.editable_problem import EditableProblem, Span
from spurless.tasks.math.variations.facts import Fact, parse_facts, resolve_subject, restore_elided_nouns
from spurless.tasks.math.variations.lexicon import PRONOUN_BY_NAME, VERBS, can_be_owned
from spurless.tasks.math.variations.patterns import extract_words, is_anaphora_free
from spurless.tasks.math.variations.propositions import Proposition

# A question about these units may sum over objects of any kind.
_COST_UNITS = {"dollars", "cents", "minutes", "hours"}
_ANAPHORIC_WORDS = {"he", "she", "they", "him", "his", "her", "their", "it", "the", "also", "too", "another", "more"}
_SEQUENCE_MARKER = regex.compile(r"^(?:then|later),? ")


def add_irrelevant_quantity(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Insert a distractor: a fact whose number the question of `problem` excludes."""
    problem = restore_elided_nouns(problem)
    edits = [_add_object_distractor, _add_object_distractor, _add_subject_distractor, _add_time_distractor]
    attempts = [(edit, fact) for edit in edits for fact in parse_facts(problem).facts]
    results = (edit(problem, fact, rng) for edit, fact in rng.sample(attempts, len(attempts)))
    return next(filter(None, results), None) or _add_unrelated_distractor(problem, rng)


def _add_object_distractor(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    cohyponym = additions.sample_cohyponym(problem, fact.proposition.noun, rng)
    if not cohyponym or not problem.question.startswith("how many") or not is_anaphora_free(problem.question):
        return None
    (noun, replaced_word), question_words = cohyponym, extract_words(problem.question)
    is_repeated = can_be_owned(replaced_word) and problem.text.count(replaced_word) > 1
    if not (replaced_word in question_words or is_repeated) or question_words & _COST_UNITS or "rest" in problem.words:
        return None
    if not (edited := additions.insert_parallel_fact(problem, fact, rng, noun=noun)):
        return None
    # Sometimes copy a second fact too, so that only the question distinguishes the two nouns.
    related = [other for other in parse_facts(edited).facts if other.proposition.noun == fact.proposition.noun]
    related = [other for other in related if other.value != fact.value]
    if related and related[-1].proposition.verb.semantic_class != "loss" and rng.random() < 0.3:
        return additions.insert_parallel_fact(edited, related[-1], rng, noun=noun)
    return edited


def _add_subject_distractor(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    return additions.add_subject_fact(problem, fact, rng) if questions.can_add_other_subject(problem, fact) else None


def _add_time_distractor(problem: EditableProblem, fact: Fact, rng: Random) -> EditableProblem | None:
    query = questions.parse_resolved_question(problem)
    time_words = extract_words(fact.proposition.adjunct) & lexicon.TIME_WORDS
    if query and query.verb == fact.proposition.verb and extract_words(query.adjunct) & time_words:
        return additions.add_time_fact(problem, fact, rng)
    return None


def _add_unrelated_distractor(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Insert a fact about a noun from a class that `problem` does not mention."""
    classes = [noun_class for noun_class in lexicon.NOUN_CLASSES if noun_class.can_be_owned]
    classes = [noun_class for noun_class in classes if not problem.words & {*noun_class.members, *noun_class.hypernyms}]
    subject = next(iter(problem.names), None) or problem.sample_unused_name(rng)
    number = problem.sample_unused_number(rng, max(problem.values))
    is_question_specific = is_anaphora_free(problem.question) and not problem.words & additions.GENERIC_HYPERNYMS
    if not (classes and subject and number and is_question_specific):
        return None
    tense = "past" if problem.words & {"had", "did", "were", "was"} else "present"
    proposition = Proposition(subject, VERBS["have"], tense, rng.choice(rng.choice(classes).members))
    return additions.insert_sentence(problem, proposition.render_statement(str(number)), rng)


def reorder_objects(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Swap two adjacent items of a list in `problem`."""
    problem = restore_elided_nouns(problem)
    pairs = [(first, second) for first, second in pairwise(parse_facts(problem).facts) if second.form == "same_verb"]
    if not pairs or problem.words & {"respectively", "former", "latter"}:
        return None
    first, second = rng.choice(pairs)
    if first.is_more or second.is_more:
        return None
    if first.item[1] == first.clause[1]:
        is_same_adjunct = first.proposition.adjunct == second.proposition.adjunct
        return _swap_spans(problem, first.item, second.item) if is_same_adjunct else None
    if second.item[1] == second.clause[1]:
        return None
    return _swap_spans(problem, (first.item[0], first.clause[1]), (second.item[0], second.clause[1]))


def _swap_spans(problem: EditableProblem, first: Span, second: Span) -> EditableProblem:
    return problem.replace_span(second, problem.body[slice(*first)]).replace_span(first, problem.body[slice(*second)])


def reorder_phrases(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Move a sentence of `problem` into the question as an "if" clause, or swap two adjacent sentences."""
    if " if " in f" {problem.question}":
        return None
    edits = [_merge_last_sentence, _merge_first_sentence, _merge_first_sentence, _swap_sentences]
    return next(filter(None, (edit(problem, rng) for edit in rng.sample(edits, len(edits)))), None)


def _merge_last_sentence(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    start, end = problem.sentences[-1]
    sentence = _SEQUENCE_MARKER.sub("", problem.body[start:end])
    if not start or not regex.search(r"\d", sentence) or extract_words(sentence) & {"if", "but", "so", "however"}:
        return None
    is_fronted = rng.random() < 0.4 or not is_anaphora_free(problem.question)
    question = f"if {sentence}, {problem.question}" if is_fronted else f"{problem.question} if {sentence}"
    return replace(problem, body=problem.body[: start - 1], question=question)


def _merge_first_sentence(problem: EditableProblem, _rng: Random) -> EditableProblem | None:
    problem = restore_elided_nouns(problem)
    (_, end), parsed = problem.sentences[0], parse_facts(problem)
    queryable = {fact.item: fact.proposition for fact in questions.find_queryable_facts(problem)}
    facts = [fact for fact in parsed.facts if fact.sentence[0] == 0]
    is_movable = facts and all(fact.proposition.is_state and fact.item in queryable for fact in facts)
    if not is_movable or len(problem.sentences) < 2 or any(start < end for start, _ in parsed.unparsed_spans):
        return None
    sentence, body = problem.body[:end].removeprefix("if "), problem.body[end + 2 :]
    if not is_anaphora_free(f"{body} {problem.question}") or extract_words(body) & {"they", "their", "another", "also"}:
        return None
    if pronoun := regex.search(r"\b(?:he|she|his|her|him)\b", body):
        if pronoun[0] not in ("he", "she") or not (name := resolve_subject(problem, pronoun[0], end + pronoun.start())):
            return None
        body = body[: pronoun.start()] + name + body[pronoun.end() :]
    if queryable[facts[0].item].adjunct.endswith("at first") and "at first" not in sentence:
        sentence = regex.sub(r"\b(?:has|have)\b", "had", sentence).replace("there are", "there were") + " at first"
    return replace(problem, body=_SEQUENCE_MARKER.sub("", body), question=f"{problem.question} if {sentence}")


def _swap_sentences(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    def is_movable(fact: Fact) -> bool:
        text = regex.sub(r"\b(?:in|on|at) the\b", "", problem.body[slice(*fact.sentence)])
        depends_on_context = fact.is_later or extract_words(text) & _ANAPHORIC_WORDS
        return fact.fills_sentence and fact.has_explicit_noun and not depends_on_context

    def can_swap(first: Proposition, second: Proposition) -> bool:
        return (
            (first.verb == second.verb or (first.is_state and second.is_state))
            and ("first" not in first.adjunct or "first" in second.adjunct)
            and (first.subject == second.subject or not problem.pronouns)
        )

    pairs = [
        (first.sentence, second.sentence)
        for first, second in pairwise(questions.find_queryable_facts(problem))
        if is_movable(first) and is_movable(second) and second.sentence[0] == first.sentence[1] + 2
        if can_swap(first.proposition, second.proposition) and is_anaphora_free(problem.text[second.sentence[1] :])
    ]
    return _swap_spans(problem, *rng.choice(pairs)) if pairs else None


def rename_entities(problem: EditableProblem, rng: Random) -> EditableProblem | None:
    """Replace the personal names and ownable nouns in `problem`, preserving pronoun agreement."""
    renames: dict[str, str] = {}

    def list_unused(words: Sequence[str]) -> list[str]:
        return [word for word in words if word not in problem.words and word not in renames.values()]

    # With several names, the referent of a pronoun is unknown.
    possible_pronouns = problem.pronouns if len(problem.names) == 1 or not problem.pronouns else {"he", "she"}
    for name in (name for name in problem.names if " " not in name and name not in VERBS):
        pronouns = [PRONOUN_BY_NAME[name]] if name in PRONOUN_BY_NAME else sorted(possible_pronouns)
        if len(pronouns) < 2:
            pronoun = pronouns[0] if pronouns else rng.choice(["he", "she"])
            renames[name] = rng.choice(list_unused(lexicon.NAMES_BY_PRONOUN[pronoun]))
    for noun in sorted(filter(can_be_owned, extract_words(problem.body))):
        candidates = list_unused(lexicon.CLASS_BY_WORD[noun].members)
        has_singular = any(word != noun and word[:3] == noun[:3] for word in problem.words)
        has_modifier = regex.search(rf"(?<![\d ]|\b(?:many|more|the|of|some|and|than)) {noun}", problem.text)
        if candidates and not has_singular and not has_modifier:
            renames[noun] = rng.choice(candidates)
    texts = problem.body, problem.question
    body, question = (regex.sub(r"[a-z]+", lambda word: renames.get(word[0], word[0]), text) for text in texts)
    return replace(problem, body=body, question=question) if renames else None
