"""The `watch` option of `audit`, as entries of `features.watchlist`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import regex

from spurless.api.options import convert_to_list
from spurless.config.watchlist import WatchEntry, get_expression
from spurless.errors import SpurlessError
from spurless.features.phrases import Phrase

type TermSets = Mapping[str, Collection[str]]
type WatchOption = str | TermSets | Iterable[str | TermSets]

_NAMED_SET = regex.compile(r"\s*(\w[\w -]*?)\s*=(.*)", regex.DOTALL)
_COMMA = regex.compile("[,\u060c\u3001\uff0c]")  # Also the Arabic, ideographic and full-width ones.
_EXPRESSION_WITH_FLAG = regex.compile(r"/(.+)/i")


def parse_watch_argument(argument: str) -> str | TermSets:
    """Return a command-line `argument` of the form `NAME=term,term` as a mapping, and any other unchanged."""
    if not (match := _NAMED_SET.fullmatch(argument)):
        return argument
    return {match[1]: [term.strip() for term in _COMMA.split(match[2]) if term.strip()]}


def build_watchlist(watch: WatchOption) -> list[Any]:
    """Return `watch` as a list that YAML can represent. Sets whose names differ only in case are merged."""
    entries, names, sets = [], dict[str, str](), dict[str, list[Any]]()
    for entry in convert_to_list(watch):
        if isinstance(entry, Mapping):
            for name, terms in entry.items():
                sets.setdefault(names.setdefault(str(name).casefold(), str(name)), []).extend(convert_to_list(terms))
        else:
            entries.append(entry)
    if empty_names := [name for name, terms in sets.items() if not terms]:
        raise SpurlessError(f"watch: the set {empty_names[0]!r} has no terms.")
    for term in (*entries, *(term for terms in sets.values() for term in terms)):
        if not isinstance(term, str) or not term.strip():
            raise SpurlessError(f"watch: a term or /expression/ must be a non-empty string, got {term!r}.")
    return [*entries, *({name: terms} for name, terms in sets.items())]


def check_watchlist(entries: Sequence[WatchEntry]) -> None:
    """Reject the terms of `entries` that could match no text, or that are misplaced or malformed expressions."""
    terms = [entry for entry in entries if isinstance(entry, str) and not get_expression(entry)]
    terms += [term for entry in entries if not isinstance(entry, str) for items in entry.values() for term in items]
    for term in terms:
        if get_expression(term):
            raise SpurlessError(f"features.watchlist: a set holds only terms; watch the expression {term} separately.")
        if match := _EXPRESSION_WITH_FLAG.fullmatch(term):
            raise SpurlessError(f"features.watchlist: {term} has a flag after the slash; write /(?i){match[1]}/.")
        if not Phrase(term).name:
            raise SpurlessError(f"features.watchlist: {term!r} has no word or symbol; write it as an /expression/.")
