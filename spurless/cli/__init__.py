"""The `spurless` command. The commands import `spurless.api` lazily, so `--help` loads no heavy library."""

import sys

import typer

from spurless.cli.data_commands import audit, check
from spurless.cli.model_commands import explain, predict
from spurless.cli.project_commands import gate, init, preset
from spurless.cli.text_metric_commands import rate, score
from spurless.errors import EXIT_BAD_INPUT, SpurlessError
from spurless.execution.console import configure_console
from spurless.execution.processes import raise_gc_threshold
from spurless.text.escaping import escape_control_characters

app = typer.Typer(
    help="Find the shortcuts a text model has learned, repair the data and measure the effect.",
    epilog="Exit codes: 0 done, 1 a gate failed, 2 bad input or could not run.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (audit, check, gate, predict, explain, score, rate, init, preset):
    app.command()(command)


def main() -> None:
    """Run the `spurless` command."""
    raise_gc_threshold()
    run_app(app, "spurless")


def run_app(typer_app: typer.Typer, program_name: str) -> None:
    """Run `typer_app` as `program_name`. Print any error to stderr and exit with code 2."""
    configure_console()
    try:
        typer_app(prog_name=program_name)
    except (SpurlessError, OSError) as error:
        print(escape_control_characters(f"Error: {error}"), file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(EXIT_BAD_INPUT)  # Python's default exit code, 1, is reserved for a failed gate.
