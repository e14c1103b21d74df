"""The options, start-up and exit codes that the flows' commands share."""

import gc
import sys
import traceback
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from spurless.api import projects
from spurless.cli import run_app
from spurless.errors import EXIT_BAD_INPUT, SpurlessError
from spurless.orchestration import server
from spurless.project.params import ParamsFile
from spurless.project.stamps import needs_refresh
from spurless.text.escaping import escape_control_characters

GATE_FAILED = "GateFailed"

JobsOption = Annotated[
    int | None, typer.Option(min=1, help="Stages at once. By default, what the cores, memory and GPUs allow.")
]
GateOption = Annotated[bool, typer.Option("--gate", help="Fail if the results break a threshold of params.yaml.")]
PushOption = Annotated[
    bool, typer.Option(help="Push to the default remote of the project's DVC configuration, if any.")
]


def run_command(name: str) -> None:
    """Parse the command line and call `main` of this package's module `name`."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(resolve_name(f"spurless.orchestration.{name}:main"))
    run_app(app, f"python -m flows.{name}")


def open_project() -> ParamsFile:
    """Load the project in the working directory, after refreshing it if another version of spurless wrote it."""
    if needs_refresh():
        projects.init(".")
    return projects.load_project(Path())


def run_flow(import_path: str, *arguments: Any) -> None:
    """Run the flow at `import_path` with `arguments`, and exit with the code for its final state.

    The flow is imported late, so that the server starts while Prefect loads.
    """
    open_project()
    with server.connect_to_server():
        flow = resolve_name(import_path)
        gc.freeze()  # Otherwise every collection, and the one at exit, traverses all of Prefect's objects.
        state = flow(*arguments, return_state=True)
    raise typer.Exit(0 if state.is_completed() else 1 if state.name == GATE_FAILED else EXIT_BAD_INPUT)


def report_error(error: Exception) -> str:
    """Print `error`, which may quote the data, to the terminal only. Return the message for Prefect."""
    if not isinstance(error, SpurlessError | OSError):
        traceback.print_exception(error)
    print(escape_control_characters(f"Error: {error}"), file=sys.stderr, flush=True)
    return "The run failed. Its terminal output names the cause."


def print_message(message: str) -> None:
    """Print `message`, which may quote the data, in one write. Prefect would send a log record to its server."""
    print(escape_control_characters(f"{message}\n"), end="", flush=True)
