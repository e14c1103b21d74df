"""Regular expressions for the supported clause forms and their constituents, in lower-case text."""

from collections.abc import Iterable

import regex

from spurless.tasks.math.arithmetic.problem_text import TITLES
from spurless.tasks.math.variations import lexicon
from spurless.tasks.math.variations.lexicon import BE, CLAUSE_WORDS, FUNCTION_WORDS, PREPOSITIONS, TIME_WORDS, VERBS

_WORD_END = r"(?![\w'-])"


def build_alternation(words: Iterable[str]) -> str:
    """Return a pattern that matches any of `words`, up to the end of a word."""
    return f"(?:{'|'.join(sorted(words))}){_WORD_END}"


def extract_words(text: str) -> set[str]:
    """Return the runs of lower-case ASCII letters in `text`."""
    return set(regex.findall(r"[a-z]+", text))


PAST = build_alternation(verb.past for verb in VERBS.values())
DIGITS = r"\d+(?:,\d{3})*(?:\.\d+)?"
CONTENT_WORD = rf"(?!{build_alternation(FUNCTION_WORDS)})[a-z][a-z-]*+{_WORD_END}"
_PLURAL = rf"(?=[a-z-]+[^su\W]s{_WORD_END}|{build_alternation(lexicon.PLURALS)}){CONTENT_WORD}"
_MODIFIER = rf"(?!{PAST}){CONTENT_WORD}"
NOUN = rf"(?:(?!{_PLURAL}){_MODIFIER} ){{0,2}}{_PLURAL}(?: of {_MODIFIER}(?: {_MODIFIER})?)?"
DEFINITE_DETERMINER = build_alternation("the his her their our my your".split())
TITLE = rf"(?:{TITLES}|miss) "
SUBJECT = (
    rf"(?:{build_alternation('he she they i we you'.split())}|(?:{TITLE})?{CONTENT_WORD}"
    rf"|(?:{DEFINITE_DETERMINER}|an?|each|every|(?:{TITLE})?[a-z]+'s)(?: {CONTENT_WORD}){{1,2}}?)"
)
ADVERB = build_alternation("also then already only still just now later originally initially".split())
PARTICLE = build_alternation("up out away off down back".split())
_ADJUNCT_OPENERS = PREPOSITIONS | TIME_WORDS | {"each", "every", "a", "left", "now", "total", "altogether", "currently"}
_CLAUSE_MARKER = build_alternation(CLAUSE_WORDS | {"has", "have", "he", "she", "they"})
_ADJUNCT_WORD = rf"(?!{_CLAUSE_MARKER}|(?!left){PAST})[a-z][a-z0-9'-]*+"
TRAILING_WORDS = rf"{_ADJUNCT_WORD}(?: {_ADJUNCT_WORD}){{0,7}}?"
ADJUNCT = rf"(?={build_alternation(_ADJUNCT_OPENERS)}|[a-z]{{3,}}ing\b|(?<=s )of {DEFINITE_DETERMINER}){TRAILING_WORDS}"
"""An adverbial of location, time or circumstance."""
FRONTED_ADJUNCT = (
    rf"(?={build_alternation(PREPOSITIONS | TIME_WORDS | {'while'})}|(?:each|every) (?:day|week|month|year) )"
    rf"(?:while )?{TRAILING_WORDS}"
    rf"(?<!\b(?:{build_alternation(PREPOSITIONS)}|{DEFINITE_DETERMINER}|an?|each|every|this|last|next))"
)
"""An adjunct that precedes the subject."""

NOUNS = regex.compile(rf"(?<![\w'-]){NOUN}")
RATE = regex.compile(r"\b(?:each|every|per|apiece|daily|an? (?:day|week|month|year|hour|minute|piece))\b")
_ANAPHOR = regex.compile(
    r"\b(?:them|those|these|ones|rest|others?|it(?! (?:will )?(?:takes?|took)\b))\b"
    rf"|\b(?:each|every)\b(?! {CONTENT_WORD})"
    rf"|(?>{DIGITS}(?<!\b1)|\bsome\b|\bhow many\b)(?!(?: more| fewer)?(?: of {DEFINITE_DETERMINER})? {NOUN})"
)
CLAUSE_BOUNDARY = regex.compile(
    # Excludes noun coordination: "5 pens and pencils".
    rf"(?! and {NOUN}(?! {build_alternation([*VERBS, *BE.forms])})),? (?:and|but|while|when|so) |, | (?=then )"
    # Starts a phrase that depends on the preceding clause: "boxes with 4 in each".
    rf"|,? (?<!(?:start|end)(?:s|ed)? )(?P<preposition>with|at|into|among) (?=\d)"
    # A list without commas: "3 cats 4 dogs".
    rf"|(?<=\d [a-z -]*s) (?<!\b{build_alternation(FUNCTION_WORDS | VERBS.keys())} )(?=\d)"
)
_OPENING = rf"(?:(?P<marker>{ADVERB}|if|so|finally|after that),? )*(?:(?P<fronted>{FRONTED_ADJUNCT}) )?"
_ITEM = (
    rf"(?:a total of |exactly )?(?P<item>(?:another )?(?P<number>{DIGITS})(?P<more> more)?"
    rf"(?: (?P<noun>{NOUN})| of {DEFINITE_DETERMINER} (?P<noun>{NOUN})| of them)?)"
)
_TAIL = rf"(?: (?P<tail>{ADJUNCT}))?"
_RECEIVER = rf"him|her|(?:{TITLE}|his |her )?{CONTENT_WORD}"
_FREE_TAIL = rf"(?: (?P<tail>{TRAILING_WORDS}))?"
_VERB_GROUP = (
    rf"(?:(?P<modal>will|can|could) |ha[sd] (?=(?:already )?{PAST}))?(?:(?P<marker>{ADVERB}) )?"
    rf"(?P<verb>{build_alternation(VERBS)})(?:(?<=start\w*) with|(?<=went|goes)(?P<particle> to))?"
    rf"(?P<particle> {PARTICLE})?"
    rf"(?:(?<=\b(?:gave|gives?|lent|sent|sold)) (?P<receiver>{_RECEIVER}))?"
)
_PATTERN_SOURCES = {
    # there are 5 pens in a box
    "existential": rf"{_OPENING}(?P<subject>there) (?P<be>are|were)(?: (?P<marker>{ADVERB}))? {_ITEM}{_TAIL}",
    # (Al had 9 pens and) gave Bo 5
    "same_subject": rf"(?:(?P<marker>{ADVERB}) )*{_VERB_GROUP} {_ITEM}(?P<particle> {PARTICLE})?{_TAIL}",
    # on Monday Al bought 5 pens
    "subject": rf"{_OPENING}(?P<subject>{SUBJECT}) {_VERB_GROUP} {_ITEM}(?P<particle> {PARTICLE})?{_TAIL}",
    # (Al has 9 pens and) 5 cups
    "same_verb": rf"{_ITEM}{_TAIL}",
    # 5 birds flew away
    "quantity_subject": rf"{_OPENING}{_ITEM} (?:(?P<be>are|were)|(?P<verb>{PAST})){_FREE_TAIL}",
}
CLAUSE_PATTERNS = {form: regex.compile(pattern) for form, pattern in _PATTERN_SOURCES.items()}
OPENING_PHRASE = regex.compile(rf"{ADVERB}|finally|but|({FRONTED_ADJUNCT})")


def is_anaphora_free(text: str) -> bool:
    """Return whether `text` has no reference to an earlier noun, so that a new noun can safely precede it."""
    return not _ANAPHOR.search(text)


def get_head_noun(noun_phrase: str) -> str:
    """Return the last word of `noun_phrase` before any "of"."""
    return noun_phrase.partition(" of ")[0].rpartition(" ")[2]
