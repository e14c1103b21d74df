"""`python -m flows.schedule`: the flow on a schedule, for as long as this command runs."""

import platform
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated
from zoneinfo import available_timezones

import typer
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType

from spurless.api import projects
from spurless.errors import SpurlessError
from spurless.orchestration import server
from spurless.orchestration.command_line import GateOption, JobsOption, PushOption, open_project, print_message
from spurless.orchestration.pipeline import run_audit_flow
from spurless.project import git
from spurless.seeding import compute_hash

_UNITS = {"": "seconds", "s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_schedule(cron: str | None, interval: str | None, timezone: str) -> Schedule:
    """Build the schedule from exactly one of `cron` and `interval`, in `timezone`."""
    zone = next((name for name in available_timezones() if name.lower() == timezone.lower()), None)
    if zone is None:
        raise SpurlessError(f"--timezone {timezone}: give a name from the tz database, such as Europe/Berlin.")
    if (cron is None) == (interval is None):
        raise SpurlessError('Give either --cron, such as "0 6 * * 1", or --interval, such as 7d.')
    if cron is not None:
        try:
            return Cron(cron, timezone=zone)
        except ValueError as error:
            raise SpurlessError(f'--cron {cron!r}: write five fields, such as "0 6 * * 1" for Monday at 6.') from error
    if not (match := re.fullmatch(r"\s*([1-9]\d{0,6}) ?([smhdw]?)\s*", interval or "")):
        raise SpurlessError(f"--interval {interval!r}: write a whole number and s, m, h, d or w, such as 12h.")
    return Interval(timedelta(**{_UNITS[match[2]]: int(match[1])}), timezone=zone)


def main(
    cron: Annotated[str | None, typer.Option(metavar="EXPR", help='Such as "0 6 * * 1".')] = None,
    interval: Annotated[str | None, typer.Option(metavar="LENGTH", help="Such as 30m, 12h or 7d.")] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="Such as Europe/Berlin.")] = "UTC",
    jobs: JobsOption = None,
    gate: GateOption = False,
    push: PushOption = True,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The local server's; 0 takes a free one.")] = 0,
) -> None:
    """Run the flow on a schedule until stopped. Without PREFECT_API_URL, start a local Prefect server for it."""
    schedule, directory = parse_schedule(cron, interval, timezone), Path.cwd()
    open_project().to_settings()
    if git.get_head_commit(directory) is None:
        raise SpurlessError("Each run is saved as a DVC experiment, which needs a first git commit. Make one.")
    with projects.lock_project(directory, name="schedule"), server.connect_to_server(port, is_scheduling=True):
        print_message(f"The schedule is {cron or f'every {interval}'}, in {schedule.timezone}. Ctrl-C stops it.")
        run_audit_flow.serve(
            # The hash keeps projects with the same name from taking each other's runs.
            name=re.sub(r"[^\w-]", "-", f"{directory.name}-{compute_hash(platform.node(), str(directory))[:6]}"),
            schedule=schedule,
            parameters={"jobs": jobs, "gate": gate, "push": push, "wait": True},
            global_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
