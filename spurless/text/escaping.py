"""Escapes users' text for a terminal or for Markdown."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&@#$:!]")


def escape_control_characters(text: str) -> str:
    """Escape the control characters in `text`, which could move the cursor or retitle the window."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with Markdown syntax escaped."""
    return _MARKDOWN.sub(r"\\\g<0>", escape_control_characters(" ".join(text.split())))
