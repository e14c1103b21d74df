"""The commands that take a project directory."""

from operator import attrgetter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from spurless.cli.output import JsonOption, print_result, print_text
lazy from spurless.api import projects
lazy from spurless.project.params import list_preset_names

DirectoryArgument = Annotated[Path, Argument(metavar="[DIR]", help="The project directory.")]


def gate(directory: DirectoryArgument = Path(), as_json: JsonOption = False) -> None:
    """Fail if the latest audit breaks a threshold of params.yaml. Prints Markdown."""
    result = projects.gate(directory)
    print_result(result, as_json, attrgetter("markdown"))
    raise Exit(0 if result.passed else 1)


def init(
    directory: DirectoryArgument = Path(),
    preset: Annotated[str | None, Option(metavar="NAME", help="Start from this preset.")] = None,
) -> None:
    """Create a project without running it, or refresh one after an upgrade."""
    path = projects.init(directory, preset).absolute()
    print_text(f"{path} is ready. Its settings are in params.yaml; `dvc repro` runs it.")


def preset(
    name: Annotated[str | None, Argument(help="Without one, list them.")] = None, directory: DirectoryArgument = Path()
) -> None:
    """Write a preset's settings into params.yaml."""
    if name:
        print_text(f"Set {', '.join(projects.preset(name, directory))} in params.yaml.")
    else:
        print_text("\n".join(list_preset_names()))
