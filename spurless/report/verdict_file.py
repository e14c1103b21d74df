"""verdicts.yaml as separate lines, which the page can replace or append without a YAML library."""

import io
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from spurless.config.verdict_overrides import Verdict, read_verdict_overrides
from spurless.features.registry import normalize_feature_name

_COMMENT_OR_BLANK_LINE = re.compile(r"(?m)^[ \t]*(#.*)?\n")
_TRAILING_COMMENT = re.compile(r"[ \t,]*?([ \t]+#.*)")


@dataclass(frozen=True)
class VerdictLine:
    """An entry, or with `phrase` None, a comment or blank line."""

    phrase: str | None = None  # The normalized name, which equals `Finding.phrase`.
    verdict: Verdict | None = None
    entry: str = ""
    comment: str = ""


def format_entry(phrase: str, verdict: Verdict) -> str:
    """Serialize one entry of a block mapping, quoting `phrase` where YAML requires it."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = False, sys.maxsize
    yaml.dump({phrase: verdict}, stream)
    return stream.getvalue().removesuffix("\n")


def format_entry_prefix(phrase: str) -> str:
    """Return the entry of `phrase` up to its value, to which the page appends a verdict."""
    return format_entry(phrase, "genuine").removesuffix("genuine")


def read_verdict_lines(path: Path) -> list[VerdictLine]:
    """Read `path` with its order, spelling and comments. Any YAML style is converted to a block mapping."""
    verdicts = read_verdict_overrides(path)
    text = path.read_text(json.detect_encoding(path.read_bytes())).rstrip() + "\n"
    lines_by_offset = {
        match.start(): VerdictLine(comment=match[1] or "") for match in _COMMENT_OR_BLANK_LINE.finditer(text)
    }
    for key, value in YAML(typ="base", pure=True).compose(text).value if verdicts else ():
        phrase, match = normalize_feature_name(key.value), _TRAILING_COMMENT.match(text, value.end_mark.index)
        entry, comment = format_entry(key.value, verdicts[phrase]), match[1] if match else ""
        lines_by_offset[key.start_mark.index] = VerdictLine(phrase, verdicts[phrase], entry, comment)
    return [line for _, line in sorted(lines_by_offset.items())]
