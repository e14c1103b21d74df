"""`python -m docs.generate_settings`: update configuration.md's tables and params.yaml from the settings' fields."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from spurless.config.schema import MemberSettings
from spurless.config.settings import Settings
from spurless.project.defaults import format_value
from spurless.project.params import ParamsFile

PAGE = Path(__file__).with_name("configuration.md")
_TABLE_PATTERN = re.compile(r"(?s)(<!-- settings: ([\w ]+) -->\n).*?(<!-- end -->)")


def render_page(text: str) -> str:
    """Return `text` with a new table after each `<!-- settings: NAME ... -->` marker."""
    return _TABLE_PATTERN.sub(lambda match: f"{match[1]}\n{_render_table(match[2].split())}\n\n{match[3]}", text)


def _render_table(names: list[str]) -> str:
    rows = ["| Key | Default | Description |", "|---|---|---|"]
    for key, field in (item for name in names for item in _list_fields(name)):
        if not field.description:
            raise ValueError(f"The field for {key} has no docstring.")
        rows.append(f"| `{key}` | {_format_default(field)} | {' '.join(field.description.split())} |")
    return "\n".join(rows)


def _list_fields(name: str) -> Iterator[tuple[str, FieldInfo]]:
    field = Settings.model_fields[name]
    if isinstance(field.default, BaseModel):
        prefix, children = name, type(field.default).model_fields
    else:
        yield name, field
        prefix, children = f"{name}.<name>", MemberSettings.model_fields if name == "ensemble" else {}
    yield from ((f"{prefix}.{key}", child) for key, child in children.items() if key != "checksum")


def _format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value: Any = to_jsonable_python(field.default)
    return "" if isinstance(value, dict) and value else f"`{format_value(value)}`"


if __name__ == "__main__":
    PAGE.write_text(render_page(PAGE.read_text("utf-8")), "utf-8")
    ParamsFile(PAGE.parent.parent).save_file()
