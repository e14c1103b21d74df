"""One run of the DVC pipeline, with each stale stage as a Prefect task."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from prefect import State, flow
from prefect.futures import PrefectFuture, as_completed
from prefect.states import Completed, Failed

from spurless.api import projects
from spurless.config.settings import Settings
from spurless.errors import SpurlessError
from spurless.orchestration import publishing
from spurless.orchestration.command_line import GATE_FAILED, open_project, print_message, report_error
from spurless.orchestration.dvc_tasks import DvcProcessGroup, run_dvc_command
from spurless.orchestration.resources import ResourceAllocator, estimate_max_jobs, list_visible_gpus
from spurless.project import driver, dvc_cli


class _TaskError(SpurlessError):
    """Its message holds no user's text, so it may be sent to Prefect."""


@flow(name="spurless")
def run_audit_flow(
    targets: list[str] | None = None, jobs: int | None = None, gate: bool = False, push: bool = True, wait: bool = False
) -> State[None]:
    """Bring `targets` up to date with up to `jobs` stages at once, then apply the `gate` and `push` the results.

    With `wait`, it waits for any other run that holds the project's lock.
    """
    try:
        open_project()
        with projects.lock_project(Path(), wait=wait), DvcProcessGroup() as group, ThreadPoolExecutor() as pool:
            remote_future = pool.submit(dvc_cli.get_project_remote, Path())
            old_metrics = publishing.read_current_metrics()
            summary = _update_results(targets or [], jobs, group)
            if summary and (new_metrics := publishing.read_current_metrics()):
                publishing.publish_metrics(old_metrics, new_metrics)
            has_passed = not gate or _apply_gate()
            if push and (remote := remote_future.result()):
                _push_results(remote, targets or [], group)
    except _TaskError as error:
        return Failed(message=str(error))
    except Exception as error:
        return Failed(message=report_error(error))
    if not has_passed:
        return Failed(name=GATE_FAILED, message="The gate failed.")
    return Completed(message=summary or "Everything is up to date.")


def _update_results(targets: list[str], jobs: int | None, group: DvcProcessGroup) -> str | None:
    """Run the stale stages as Prefect tasks. Return a summary, or None if none was stale."""
    visited_stages: set[str] = set()

    def run_stale_stages(settings: Settings, stale: set[str]) -> None:
        pending = select_pending_stages(stale, dvc_cli.read_stage_graph(Path(), targets))
        gpus = [] if settings.device == "cpu" else list_visible_gpus()
        allocator = ResourceAllocator(jobs or estimate_max_jobs(), gpus, settings.train.devices)
        if failures := _run_stages(pending, allocator, group):
            raise _TaskError(" ".join(failures))
        visited_stages.update(pending)

    outcome = driver.update_results(
        Path(), run_stale_stages, targets=targets, print_message=print_message, may_commit=False
    )
    if not outcome.has_run_stages:
        return None
    summary = f"Checked or ran {len(visited_stages)} stages."
    return f"{summary} The experiment is {outcome.experiment}." if outcome.experiment else summary


def select_pending_stages(stale: Collection[str], graph: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """Return the part of `graph` that holds `stale` and their descendants. DVC skips those with unchanged inputs."""
    pending: dict[str, set[str]] = {}
    for stage in TopologicalSorter(graph).static_order():
        if (parents := graph[stage] & pending.keys()) or stage in stale:
            pending[stage] = parents
    return pending


def _run_stages(graph: Mapping[str, set[str]], allocator: ResourceAllocator, group: DvcProcessGroup) -> list[str]:
    """Run the stages of `graph` in `group` as `allocator` admits them, and return the failure messages.

    After a failure no stage starts, and the running ones finish, so their work is kept.
    """
    sorter, ready, failures = TopologicalSorter(graph), list[str](), list[str]()
    futures: dict[str, PrefectFuture[Any]] = {}
    running: dict[PrefectFuture[Any], str] = {}
    sorter.prepare()
    while running or (sorter.is_active() and not failures):
        ready += sorter.get_ready()
        if group.is_out_of_memory:
            allocator.max_jobs = 1
        for stage in [] if failures else list(ready):
            if (env := allocator.try_acquire(stage)) is not None:
                arguments, parents = ["repro", "--single-item", stage], [futures[parent] for parent in graph[stage]]
                future = run_dvc_command.submit(stage, arguments, group, env, return_state=False, wait_for=parents)
                futures[stage], running[future] = future, stage
                ready.remove(stage)
        future = next(as_completed(list(running)))
        allocator.release_resources(stage := running.pop(future))
        if future.state.is_completed():
            sorter.done(stage)
        else:
            failures.append(future.state.message or stage)
    return failures


def _apply_gate() -> bool:
    result = projects.gate(Path())
    print_message(result.markdown)
    publishing.publish_gate(result)
    return result.passed


def _push_results(remote: str, targets: list[str], group: DvcProcessGroup) -> None:
    arguments = ["push", f"--remote={remote}", *(["--with-deps", *targets] if targets else [])]
    if not run_dvc_command("push", arguments, group, {}, uses_remote=True, return_state=True).is_completed():
        raise _TaskError("The results are ready, but could not be pushed.")
