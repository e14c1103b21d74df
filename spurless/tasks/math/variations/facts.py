"""Parsing of simple clauses into facts. Ambiguous clauses stay unparsed, and no transformation uses them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import regex

from spurless.tasks.math.arithmetic.numbers import parse_number
from spurless.tasks.math.variations import patterns
from spurless.tasks.math.variations.editable_problem import EditableProblem, Span
from spurless.tasks.math.variations.lexicon import BE, PREPOSITIONS, PRONOUN_BY_NAME, VERBS
from spurless.tasks.math.variations.patterns import ADVERB, CONTENT_WORD, NOUN, NOUNS, build_alternation
from spurless.tasks.math.variations.propositions import EXISTENTIAL_SUBJECT, QUANTITY_SUBJECT, Proposition

_POSSESSED_SUBJECT = regex.compile(rf"(?:\b(?:his|her)|'s) {CONTENT_WORD}(?: {ADVERB})? {build_alternation(VERBS)}")
_ROLE_SUBJECT = regex.compile(rf"(?:an?|the) ({CONTENT_WORD}) (?:{build_alternation(VERBS)}|is|was)")
_SEQUENCE_MARKERS = {"then", "later", "now", "still", "finally", "after that"}


@dataclass(frozen=True)
class Fact:
    """A proposition with its number and its spans in the problem's body."""

    proposition: Proposition
    value: Fraction
    form: str  # A key of CLAUSE_PATTERNS.
    sentence: Span
    clause: Span
    item: Span  # The number with its noun.
    number: Span
    is_more: bool
    is_later: bool
    has_explicit_noun: bool

    @property
    def fills_sentence(self) -> bool:
        return self.clause == self.sentence


@dataclass(frozen=True)
class ParseResult:
    facts: list[Fact]
    unparsed_spans: list[Span]


@lru_cache(maxsize=256)
def parse_facts(problem: EditableProblem) -> ParseResult:
    """Parse each clause in the body of `problem` into a fact, or record its span as unparsed."""
    facts, unparsed_spans = list[Fact](), list[Span]()
    for sentence in problem.sentences:
        previous, fronted, opening = None, "", None
        for clause, is_independent in _split_clauses(problem, sentence):
            text = problem.body[slice(*clause)]
            if clause[0] == sentence[0] and clause != sentence and (opening := patterns.OPENING_PHRASE.fullmatch(text)):
                fronted = opening[1] or ""
                continue
            fact = _parse_fact(problem, sentence, clause, previous, fronted) if is_independent else None
            if fact and opening and opening[0] in _SEQUENCE_MARKERS:
                fact = replace(fact, is_later=True)
            if fact and fact.form == "same_verb":
                facts = _copy_adjunct_backward(facts, fact)
            if fact:
                facts.append(fact)
            else:
                unparsed_spans.append(clause)
            previous, fronted = fact, fronted if fact and fact.form != "subject" else ""
    return ParseResult(facts, unparsed_spans)


def _split_clauses(problem: EditableProblem, sentence: Span) -> Iterator[tuple[Span, bool]]:
    """Yield each clause's span and whether it is independent. In "Ann and Tom ate 3 pies", "Tom ate 3 pies" is not."""
    start, is_independent = sentence[0], True
    for boundary in patterns.CLAUSE_BOUNDARY.finditer(problem.body, *sentence):
        yield (start, boundary.start()), is_independent
        has_number = any(map(str.isdigit, problem.body[sentence[0] : boundary.start()]))
        start, is_independent = boundary.end(), not boundary["preposition"] and (has_number or boundary[0] == ", ")
    yield (start, sentence[1]), is_independent


def _copy_adjunct_backward(facts: list[Fact], last: Fact) -> list[Fact]:
    """Copy the adjunct of `last` to earlier items of its list, as in "3 boys and 4 girls in each class"."""
    updated = list(facts)
    for index, fact in reversed(list(enumerate(facts))):
        if fact.item[1] != fact.clause[1] or fact.proposition.noun == last.proposition.noun:
            break
        updated[index] = replace(fact, proposition=replace(fact.proposition, adjunct=last.proposition.adjunct))
        if fact.form != "same_verb":
            break
    return updated


def _parse_fact(
    problem: EditableProblem, sentence: Span, clause: Span, previous: Fact | None, fronted: str
) -> Fact | None:
    if not any(map(str.isdigit, problem.body[slice(*clause)])):
        return None
    matches = ((form, pattern.fullmatch(problem.body, *clause)) for form, pattern in patterns.CLAUSE_PATTERNS.items())
    form, match = next(((form, match) for form, match in matches if match), ("", None))
    if not match or (form.startswith("same") and not (previous and previous.form != "quantity_subject")):
        return None
    noun = match["noun"] or _find_unique_noun(problem.body[: match.start("item")])
    if form == "same_verb" and previous:
        adjunct = match["tail"] or (previous.proposition.adjunct if previous.item[1] == previous.clause[1] else "")
        noun = match["noun"] or (previous.proposition.noun if match["tail"] else None)
        proposition: Proposition | None = replace(previous.proposition, noun=noun or "", adjunct=adjunct)
    else:
        proposition = _build_proposition(problem, match, noun or "", previous, fronted)
    if not (proposition and noun) or (value := parse_number(match["number"])) not in problem.values:
        return None
    is_later = bool(_SEQUENCE_MARKERS.intersection(match.capturesdict().get("marker", ())))
    is_more = bool(match["more"]) or match["item"].startswith("another")
    spans = sentence, clause, match.span("item"), match.span("number")
    return Fact(proposition, value, form, *spans, is_more, is_later, bool(match["noun"]))


def _build_proposition(
    problem: EditableProblem, match: regex.Match[str], noun: str, previous: Fact | None, fronted: str
) -> Proposition | None:
    groups = {name: text or "" for name, text in match.groupdict().items()}
    verb = VERBS.get(groups.get("verb", ""), BE)
    is_past = (groups.get("be") or groups["verb"]) in (verb.past, "started")
    adjunct = " ".join(filter(None, (groups["tail"], groups.get("fronted") or fronted)))
    subject: str | None
    if "subject" in groups and verb == BE:
        subject = EXISTENTIAL_SUBJECT
    elif "subject" in groups:
        subject = resolve_subject(problem, groups["subject"], match.start("subject"), bool(groups["fronted"]))
    elif "be" in groups:
        subject = EXISTENTIAL_SUBJECT if verb == BE and adjunct.partition(" ")[0] in PREPOSITIONS else QUANTITY_SUBJECT
    else:
        subject = previous.proposition.subject if previous and previous.proposition.has_subject else None
    if receiver := groups.get("receiver"):
        antecedents = [name for name, offset in problem.names.items() if name != subject and offset < match.start()]
        if receiver in ("him", "her") and len(antecedents) != 1:
            return None
        adjunct = f"to {antecedents[0] if receiver in ('him', 'her') else receiver} {adjunct}".strip()
    tense = groups.get("modal") or ("past" if is_past else "present")
    return None if subject is None else Proposition(subject, verb, tense, noun, adjunct, groups.get("particle", ""))


def resolve_subject(problem: EditableProblem, subject: str, offset: int, follows_adjunct: bool = False) -> str | None:
    """Return the referent of `subject`, which starts at `offset` in the text of `problem`, or None if ambiguous."""
    if subject not in ("he", "she"):
        is_bare_noun = " " not in subject and subject not in ("they", "i", "we", "you", *problem.names)
        # A bare noun after a fronted adjunct may be the last word of that adjunct.
        is_ambiguous = is_bare_noun and (follows_adjunct or not subject.endswith("s"))
        return None if is_ambiguous else regex.sub(r"^an? ", "the ", subject)
    prefix = problem.text[:offset]
    names = [name for name, start in problem.names.items() if start < offset]
    names = [name for name in names if PRONOUN_BY_NAME.get(name, subject) == subject]
    if not problem.names and (role := _ROLE_SUBJECT.match(prefix)):
        names = [f"the {role[1]}"]
    return names[0] if len(names) == 1 and not _POSSESSED_SUBJECT.search(prefix) else None


def _find_unique_noun(text: str) -> str | None:
    nouns = {noun for noun in NOUNS.findall(text) if noun.rpartition(" ")[2] not in VERBS}
    counted_nouns = regex.findall(rf"\d (?:more )?({NOUN})", text)
    return counted_nouns[0] if counted_nouns and nouns <= {counted_nouns[0]} else None


def restore_elided_nouns(problem: EditableProblem) -> EditableProblem:
    """Insert the implied noun after each parsed number in `problem` that lacks one, and after a bare "how many"."""
    noun = _find_unique_noun(problem.body)
    for fact in reversed(parse_facts(problem).facts):
        if not fact.has_explicit_noun:
            item = problem.body[slice(*fact.item)].removesuffix(" of them")
            problem = problem.replace_span(fact.item, f"{item} {fact.proposition.noun}")
    elision = r"(?<=^how many )(?=d(?:id|oes|o) |w(?:ill|ould|ere) |are )"
    return replace(problem, question=regex.sub(elision, f"{noun} ", problem.question)) if noun else problem
