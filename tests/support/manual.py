"""The pages of the manual, and the `spurless` commands in them."""

import re
import shlex

from benchmarks.project import ROOT

PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def extract_commands(page):
    """Return the arguments of each command in the code blocks and tables of `page`, unless one is a PLACEHOLDER."""
    text = PAGES[page].replace("\\\n", " ")
    lines = re.findall(r"(?m)^spurless (.+ --.+)$", text) + re.findall(r"\| `spurless (\w+ [^`]+)`", text)
    commands = [shlex.split(line.partition(" && ")[0], comments=True) for line in lines]
    return [arguments for arguments in commands if not any(map(str.isupper, arguments))]
