"""Helpers for the tests of file reading."""

import json
from pathlib import Path

INPUT_DIRECTORY = Path(__file__).parents[1] / "inputs"


def get_issue_rows(result):
    """Return a `CheckResult`'s row numbers by issue kind, except for the kinds that any short file has."""
    return {issue.kind: issue.rows for issue in result.problems if issue.kind not in ("tiny_classes", "cannot_audit")}


def write_json_lines(path, objects):
    path.write_text("".join(f"{json.dumps(item)}\n" for item in objects), encoding="utf-8")
    return path


def make_lines(count, template="the parcel {index} came very late,{label}", labels=("bug", "billing")):
    return [template.format(index=index, label=labels[index % len(labels)]) for index in range(count)]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="")
    return path
