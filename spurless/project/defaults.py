"""A new project's params.yaml, generated from the defaults of the `Settings` fields."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from spurless.config.settings import Settings

_HEADER = "# docs/configuration.md in the spurless repository explains every key."
_COMMENTS = {
    "data.source": "a catalogue entry, or your own file",
    "tests": "more test sets, as name: path",
    "train.max_tokens": "256 for a model that spurless trains; a trained model keeps its own limit",
    "language_model.url": "an OpenAI-compatible endpoint, which then receives your texts",
    "gate": "this section and those after it change no result, so no stage tracks them",
    "execution.scheduler": "a Dask scheduler, whose workers then receive your texts and models",
    "device": "or cpu, cuda, mps",
}


def get_default_values() -> dict[str, Any]:
    """Return the defaults as nested dictionaries, without the `checksum` keys, which spurless adds when needed."""
    settings = Settings()
    values = settings.model_dump(mode="json", exclude={name: {"checksum"} for name in Settings.model_fields})
    values["data"] = {"source": Path(values["data"].pop("source")).as_posix(), **values["data"]}
    values["ensemble"] = {name: member.model_dump(exclude_unset=True) for name, member in settings.ensemble.items()}
    return values


def render_default_params() -> str:
    """Return the text of a new project's params.yaml."""
    blocks = ["\n".join(_render_entry(key, value)) for key, value in get_default_values().items()]
    return "\n\n".join([_HEADER, *blocks]) + "\n"


def format_value(value: Any) -> str:
    """Return the default `value` in YAML flow style. Floats get no exponent, which YAML 1.1 would read as a string."""
    match value:
        case Mapping():
            return "{" + ", ".join(f"{key}: {format_value(item)}" for key, item in value.items()) + "}"
        case list():
            return f"[{', '.join(map(format_value, value))}]"
        case float():
            return f"{Decimal(repr(value)).normalize():f}"
    return value if isinstance(value, str) else json.dumps(value)


def _render_entry(dotted_key: str, value: Any) -> Iterator[str]:
    *parents, key = dotted_key.split(".")
    is_block = isinstance(value, Mapping) and value and dotted_key != "data.columns"
    line = f"{'  ' * len(parents)}{key}:" + ("" if is_block else f" {format_value(value)}")
    yield f"{line}  # {_COMMENTS[dotted_key]}" if dotted_key in _COMMENTS else line
    for child_key, child in value.items() if is_block else ():
        yield from _render_entry(f"{dotted_key}.{child_key}", child)
