"""Text and JSON output of the commands."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, cast

from typer import Option

from spurless.text.escaping import escape_control_characters

JsonOption = Annotated[bool, Option("--json", help="Print only JSON.")]


def print_text(text: object) -> None:
    """Print `text` with its control characters escaped."""
    print(escape_control_characters(str(text)))


def print_result[T](result: T, as_json: bool, format_text: Callable[[T], str] = str) -> None:
    """Print the dataclass `result` as one line of JSON if `as_json`, and otherwise as `format_text(result)`."""
    print(json.dumps(asdict(cast(Any, result))) if as_json else escape_control_characters(format_text(result)))
