"""Subject-verb-object propositions about a quantity, rendered as statements or questions."""

from dataclasses import dataclass

import regex

from spurless.tasks.math.variations import patterns
from spurless.tasks.math.variations.lexicon import BE, PLURALS, PREPOSITIONS, VERBS, Verb, is_name
from spurless.tasks.math.variations.patterns import DEFINITE_DETERMINER, NOUN, PAST, SUBJECT, build_alternation

EXISTENTIAL_SUBJECT, QUANTITY_SUBJECT = "there", ""
"""The values of `Proposition.subject` for "there are 5 birds" and for "5 birds flew away"."""

_QUESTION = regex.compile(
    rf"how many (?P<noun>(?:more |fewer )?{NOUN}(?: (?:than|and) {NOUN})*) (?:"
    rf"(?P<aux>did|does|do|will|would|can|could|should|must) (?P<subject>{SUBJECT}(?: and {SUBJECT})?) "
    rf"(?:(?P<adverb>{patterns.ADVERB}) )?"
    rf"(?P<verb>{build_alternation(verb.base for verb in VERBS.values())})(?P<particle> {patterns.PARTICLE})?"
    rf"|(?P<aux>are|were) (?P<subject>there)|(?P<aux>will|would) (?P<subject>there) be"
    rf"|(?P<aux>are|were)(?= {build_alternation(PREPOSITIONS | {'left', 'still'})}| [a-z]+(?:ed|ing)\b)"
    rf"|(?P<verb>(?!did ){PAST}))(?P<adjunct>(?: .+)?)"
)
_IDIOM_REWRITES = {
    r"\bnow there (.+)": r"there \1 now",
    r"\bend(?: up)? with$": "have now",
    r"\b(?:start|begin) with$": "have at first",
}
_TENSE_BY_AUXILIARY = {None: "past", "did": "past", "were": "past"} | dict.fromkeys(("does", "do", "are"), "present")


@dataclass(frozen=True)
class Proposition:
    """A clause without its number."""

    subject: str
    verb: Verb
    tense: str  # `past`, `present` or a modal verb.
    noun: str
    adjunct: str = ""
    particle: str = ""

    @property
    def head(self) -> str:
        return patterns.get_head_noun(self.noun)

    @property
    def is_state(self) -> bool:
        return self.verb.semantic_class == "state"

    @property
    def is_rate(self) -> bool:
        return bool(patterns.RATE.search(f"{self.subject} {self.adjunct}"))

    @property
    def has_subject(self) -> bool:
        return self.subject not in (EXISTENTIAL_SUBJECT, QUANTITY_SUBJECT)

    @property
    def _is_singular(self) -> bool:
        last = self.subject.rpartition(" ")[2]
        is_plural = last in PLURALS or (last.endswith("s") and not last.endswith("ss") and not is_name(last))
        return self.has_subject and not (is_plural or last in ("they", "we", "i", "you") or " and " in self.subject)

    @property
    def _verb_group(self) -> str:
        forms = {"past": self.verb.past, "present": self.verb.third_person if self._is_singular else self.verb.base}
        return forms.get(self.tense, f"{self.tense} {'be' if self.verb == BE else self.verb.base}") + self.particle

    def render_statement(self, amount: str) -> str:
        """Return a declarative clause with `amount` before the noun."""
        quantity, verb = f"{amount} {self.noun}", self._verb_group
        return _join_words(*((self.subject, verb, quantity) if self.subject else (quantity, verb)), self.adjunct)

    @property
    def question_clause(self) -> str:
        """The text that follows "how many birds"."""
        if not self.has_subject:
            auxiliary, _, remainder = self._verb_group.partition(" ")
            return _join_words(auxiliary, self.subject, remainder, self.adjunct)
        auxiliary = {"past": "did", "present": "does" if self._is_singular else "do"}.get(self.tense, self.tense)
        return _join_words(auxiliary, self.subject, self.verb.base + self.particle, self.adjunct)

    @property
    def relative_clause(self) -> str:
        """The text that follows "the birds"."""
        return _join_words(self.subject or "that", self._verb_group, self.adjunct)


def _join_words(*parts: str) -> str:
    return " ".join(filter(None, parts))


def parse_question(question: str) -> Proposition | None:
    """Parse a "how many" `question`. Return None unless its answer can be stated with the same words."""
    for idiom, replacement in _IDIOM_REWRITES.items():
        question = regex.sub(idiom, replacement, question)
    if not (match := _QUESTION.fullmatch(question)):
        return None
    subject = match["subject"] or QUANTITY_SUBJECT
    adjunct = _join_words(match["adjunct"].strip(), "now" if match["adverb"] in ("now", "still") else "")
    is_partial_comparison = match["noun"].startswith(("more ", "fewer ")) != (" than " in question)
    has_infinitive = not all(map(is_name, regex.findall(rf"\bto (?!{DEFINITE_DETERMINER}|each\b)(\w+)", adjunct)))
    is_perfect = match["verb"] == "have" and regex.match(rf"(?!left){PAST}", adjunct)
    has_stranded_preposition = adjunct.rpartition(" ")[2] in PREPOSITIONS - {"before"}
    if is_partial_comparison or has_infinitive or has_stranded_preposition or is_perfect or subject.count("'s ") > 1:
        return None
    verb, tense = VERBS.get(match["verb"] or "", BE), _TENSE_BY_AUXILIARY.get(match["aux"], match["aux"])
    return Proposition(subject, verb, tense, match["noun"], adjunct, match["particle"] or "")
