"""`python -m flows.run`: the pipeline's flow, once."""

from typing import Annotated

import typer

from spurless.orchestration.command_line import GateOption, JobsOption, PushOption, run_flow


def main(
    targets: Annotated[list[str] | None, typer.Argument(help="Stages, as for `dvc repro`. By default, all.")] = None,
    jobs: JobsOption = None,
    gate: GateOption = False,
    push: PushOption = True,
) -> None:
    """Run the stale stages under Prefect. Exit codes: 0 done, 1 the gate failed, 2 bad input or could not run."""
    run_flow("spurless.orchestration.pipeline:run_audit_flow", targets, jobs, gate, push)
