"""The manual's links, commands and example code. tests/e2e/test_installation.py runs the README's commands."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from benchmarks.project import ROOT
from spurless.cli import app
from spurless.config.settings import Settings
from spurless.errors import SpurlessError
from spurless.project.params import ParamsFile, parse_assignment
from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult, SourceRow
from spurless.tasks.registry import check_task
from tests.support.manual import PAGES, extract_commands
from tests.support.rows import make_repair_context, make_row

COMMANDS = [arguments for page in PAGES for arguments in extract_commands(page)]


def validate_command(arguments):
    """Parse `arguments` as the CLI does, and check that its preset and assignments give a runnable configuration."""
    options = get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:]).params
    params, assignments = ParamsFile(), dict(map(parse_assignment, options.get("assignments") or ()))
    if options.get("preset"):
        params.apply_preset(options["preset"])
    params.update_values(assignments)
    check_task(settings := params.to_settings())
    actual, defaults = settings.model_dump(), ParamsFile().to_settings().model_dump()
    assert (actual != defaults) == bool(assignments or options.get("preset")), "The options change no setting."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_links_resolve_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)$", PAGES[target])
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_source_paths_and_setting_keys_exist(page):
    source_paths = re.findall(r"`((?:spurless|stages|flows|tests|benchmarks)/[\w/.]*)`", PAGES[page])
    assert [path for path in map(Path, source_paths) if not (ROOT / path).exists()] == []
    sections = {name: value for name, value in Settings().model_dump().items() if isinstance(value, dict)}
    metric_keys = {"data.truncated_share", "data.test_possibly_seen"}
    for section, key in re.findall(r"`([a-z_]+)\.(?!(?:csv|json|parquet|py|yaml)\b)(\w+)[`:=]", PAGES[page]):
        if section in sections.keys() - {"ensemble", "tests"} and f"{section}.{key}" not in metric_keys:
            is_module = (ROOT / "spurless" / section / f"{key}.py").is_file()
            assert is_module or key in sections[section], f"{section}.{key}"


@pytest.mark.parametrize("arguments", COMMANDS, ids=" ".join)
def test_documented_command_has_valid_options_and_settings(arguments):
    validate_command(arguments)


def test_documented_commands_include_presets_and_assignments():
    assert {"audit", "check", "gate", "--preset", "--set"} <= {word for arguments in COMMANDS for word in arguments}


@pytest.mark.parametrize(
    "option", ["--preset=slow", "--set=train.patients=2", "--set=repair.methods=[variations,random]"]
)
def test_validate_command_invalid_option_raises(option):
    with pytest.raises(SpurlessError):
        validate_command(["audit", "rows.csv", "--out", "audit", option])


def test_repair_method_example_lower_cases_source_row():
    scope = {"RepairContext": RepairContext, "RepairResult": RepairResult}
    exec(re.search(r"(?s)```python\n(def build_spec.+?)```", PAGES[ROOT / "docs/architecture.md"])[1], scope)
    source = make_row("A GREAT room")
    [row] = scope["build_spec"](make_repair_context("eda", [source], sources=[SourceRow(source, "negative")])).rows
    assert (row.texts, row.label, row.source_id) == (("a great room",), source.label, source.id)
