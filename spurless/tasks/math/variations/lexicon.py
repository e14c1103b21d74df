"""Verbs, names, noun classes and function words, loaded from lexicon.yaml."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import regex
from ruamel.yaml import YAML
lazy from textblob.en import lexicon

_WORD_LISTS: Any = YAML(typ="safe").load(files().joinpath("lexicon.yaml").read_text("utf-8"))


@dataclass(frozen=True)
class Verb:
    base: str
    third_person: str
    past: str
    semantic_class: str  # `state`, `gain`, `loss` or `event`.

    @property
    def forms(self) -> set[str]:
        return {self.base, self.third_person, self.past}


@dataclass(frozen=True)
class WordClass:
    """Interchangeable words (co-hyponyms), with the hypernyms that include several of them."""

    members: tuple[str, ...]
    hypernyms: frozenset[str] = frozenset()
    can_be_owned: bool = False


def _parse_verb(entry: str, semantic_class: str) -> Verb:
    base, _, past = entry.partition("/")
    stem = regex.sub(r"(?<=[^aeiou])y$", "ie", base)
    third_person = "has" if base == "have" else stem + ("es" if base.endswith(("s", "sh", "ch", "o")) else "s")
    return Verb(base, third_person, past or f"{stem.removesuffix('e')}ed", semantic_class)


BE = Verb("are", "is", "were", "state")
VERBS = {
    form: verb
    for semantic_class, entries in _WORD_LISTS["verbs"].items()
    for verb in (_parse_verb(entry, semantic_class) for entry in entries.split())
    for form in verb.forms
}
VERBS |= dict.fromkeys(("starts", "started"), VERBS["have"])  # "starts with 5 pens"
NAMES_BY_PRONOUN = {"she": _WORD_LISTS["women"].split(), "he": _WORD_LISTS["men"].split()}
PRONOUN_BY_NAME = {name: pronoun for pronoun, names in NAMES_BY_PRONOUN.items() for name in names}
NOUN_CLASSES = [
    WordClass(tuple(members.split()), frozenset(hypernyms.split()), section == "ownable_nouns")
    for section in ("ownable_nouns", "other_nouns")
    for entry in _WORD_LISTS[section]
    for hypernyms, members in entry.items()
]
MODIFIER_CLASSES = [WordClass(tuple(line.split())) for line in _WORD_LISTS["modifiers"]]
CLASS_BY_WORD = {word: word_class for word_class in (*NOUN_CLASSES, *MODIFIER_CLASSES) for word in word_class.members}
TIME_SEQUENCES: list[list[str]] = [line.split(", ") for line in _WORD_LISTS["times"]]
CONTAINERS: list[list[str]] = [pair.split("/") for pair in _WORD_LISTS["containers"].split()]
PLURALS, PREPOSITIONS, TIME_WORDS, CLAUSE_WORDS = (
    frozenset[str](_WORD_LISTS[key].split()) for key in ("plurals", "prepositions", "time_words", "clause_words")
)
FUNCTION_WORDS = PREPOSITIONS | TIME_WORDS | CLAUSE_WORDS | frozenset(_WORD_LISTS["other_function_words"].split())


def can_be_owned(noun: str) -> bool:
    """Return whether the lexicon lists `noun` as something that a person can own."""
    return noun in CLASS_BY_WORD and CLASS_BY_WORD[noun].can_be_owned


@cache
def is_name(word: str, starts_clause: bool = False) -> bool:
    """Return whether the lower-case `word` is a personal name. Homographs such as "mark" need `starts_clause`."""
    if word in PRONOUN_BY_NAME or word in FUNCTION_WORDS or word in CLASS_BY_WORD:
        return word in PRONOUN_BY_NAME
    tag = lexicon.get(word.capitalize())
    if word in lexicon:
        return starts_clause and tag == "NNP" and lexicon.get(word) != "NNS"
    return tag == "NNP" or (tag is None and not word.endswith("s"))
