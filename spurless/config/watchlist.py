"""The syntax of an entry of `features.watchlist`: a term, an `/expression/`, or named sets of terms."""

from typing import Annotated

import regex
from pydantic import AfterValidator, Field, StringConstraints

_Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Entry = _Term | dict[_Term, Annotated[tuple[_Term, ...], Field(min_length=1)]]


def get_expression(entry: object) -> str | None:
    """Return the regular expression between the slashes of `entry`, or None if it is a term or a set."""
    return entry[1:-1] if isinstance(entry, str) and len(entry) > 2 and entry[0] == entry[-1] == "/" else None


def _validate_expression[T](entry: T) -> T:
    try:
        regex.compile(get_expression(entry) or "")
    except regex.error as error:
        raise ValueError(f"{entry} is not a valid regular expression: {error}") from error
    return entry


WatchEntry = Annotated[_Entry, AfterValidator(_validate_expression)]
