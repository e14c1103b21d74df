"""The feature classes. A new one is a module with a subclass of `Feature`, and an entry here."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from spurless.features.base import Feature
from spurless.features.clusters import Cluster
from spurless.features.concepts import Concept
from spurless.features.metadata import Metadata
from spurless.features.pairs import OneSide, OneSidedNegation, WordOverlap
from spurless.features.patterns import Pattern
from spurless.features.phrases import Phrase
from spurless.features.text_form import Casing, Length

FEATURE_TYPES: dict[str, type[Feature]] = {
    cls().type: cls
    for cls in (Phrase, Concept, Cluster, Pattern, Casing, Length, OneSide, WordOverlap, OneSidedNegation, Metadata)
}


@cache
def _get_adapter(name: str) -> TypeAdapter[Feature]:
    return TypeAdapter(FEATURE_TYPES[name])


def parse_feature(value: Any) -> Feature:
    """Return the stored `value` as a feature. Format 1 has only phrases, without a `type`."""
    if isinstance(value, Feature):
        return value
    if not isinstance(value, dict) or (name := value.get("type", "phrase")) not in FEATURE_TYPES:
        raise ValueError(f"expected a feature whose type is one of {list(FEATURE_TYPES)}")
    return _get_adapter(name).validate_python(value)


def normalize_feature_name(name: str) -> str:
    """Return the `Feature.name` that the user's `name` refers to: an id such as `pattern:link`, or else a phrase."""
    kind, _, rest = (part.strip() for part in name.partition(":"))
    is_id = rest and f"{kind}:{rest}" == name.strip() and kind.lower() in {cls.kind for cls in FEATURE_TYPES.values()}
    if not is_id or kind.lower() == Phrase.kind:
        return Phrase(name).name
    kind = kind.lower()
    if kind == Metadata.kind or (kind == Pattern.kind and rest.startswith("/")):
        return f"{kind}:{rest}"  # Letter case is significant in a column's value and in an expression.
    is_id_shape = kind == Pattern.kind and "9" in rest
    return f"{kind}:{rest.upper() if is_id_shape else rest.casefold()}"
