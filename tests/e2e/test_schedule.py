"""Schedules and workers, on real Prefect servers on loopback."""

import json
import os
import signal
import sys

import httpx
import psutil

from spurless.config import paths
from tests.support.workspace import (
    find_free_port,
    is_listening,
    list_running_processes,
    parse_executed_stages,
    wait_until,
)

SCHEDULE = (sys.executable, "-m", "flows.schedule")
FAST_POLLING = {"PREFECT_RUNNER_POLL_FREQUENCY": "1", "PREFECT_WORKER_QUERY_SECONDS": "1"}


def test_schedule_runs_stages_only_after_data_changes(project):
    port, commit, data = (
        find_free_port(),
        project.run_command("git", "rev-parse", "HEAD"),
        project.directory / "own.csv",
    )
    command = (*SCHEDULE, "--interval", "10s", "--port", str(port))
    with project.start_command(*command, **FAST_POLLING) as schedule:
        wait_until(lambda: "Everything is up to date" in schedule.read_output(), schedule)
        assert (
            parse_executed_stages(schedule.read_output()) == set()
            and project.run_command("git", "status", "--porcelain") == ""
        )
        assert project.run_command("dvc", "exp", "list") == ""
        children = psutil.Process(schedule.pid).children(recursive=True)
        [server] = [child for child in children if "spurless.orchestration.server" in child.cmdline()]
        assert {item.laddr for item in server.net_connections() if item.status == "LISTEN"} == {("127.0.0.1", port)}
        assert httpx.post(f"http://127.0.0.1:{port}/api/deployments/filter", trust_env=False).status_code == 401
        assert "Another schedule is running" in project.run_command(*command, check=2)

        data.write_text(data.read_text() + "the tablet was lovely on tuesday,positive\n")
        wait_until(lambda: "Running stage 'train@first'" in schedule.read_output(), schedule)
        children = psutil.Process(schedule.pid).children(recursive=True)
    assert list_running_processes(children) == []  # It was killed in the middle of that run.
    with project.start_command(*command, **FAST_POLLING) as schedule:
        wait_until(lambda: "The experiment is audit-1" in schedule.read_output(), schedule)
        children = psutil.Process(schedule.pid).children(recursive=True)
        os.killpg(schedule.pid, signal.SIGINT)
        schedule.wait(120)
        assert list_running_processes(children) == []
        assert schedule.read_output().count(
            "Running stage 'train@first'"
        ) == 1 and "ingest" not in parse_executed_stages(schedule.read_output())
    assert project.run_command("git", "rev-parse", "HEAD") == commit and project.list_stale_stages() == set()
    assert "audit-1" in project.run_command("dvc", "exp", "show", "--csv")
    assert json.loads(project.run_command("dvc", "metrics", "diff", "--json", "HEAD", "audit-1"))[
        paths.METRICS.as_posix()
    ]
    assert commit.startswith(project.read_json(paths.PREVIOUS)["experiment"])


def test_schedule_and_worker_use_configured_server(project):
    port = find_free_port()
    env = FAST_POLLING | {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}
    with project.start_command(
        "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui"
    ) as server:
        wait_until(lambda: is_listening(port), server)
        with project.start_command(*SCHEDULE, "--cron", "0 6 * * 1", "--timezone", "europe/berlin", **env) as schedule:
            query = f"{env['PREFECT_API_URL']}/deployments/filter"
            [deployment] = wait_until(lambda: httpx.post(query, trust_env=False).json(), schedule)
            assert deployment["schedules"][0]["schedule"]["timezone"] == "Europe/Berlin"
            assert "dashboard" not in schedule.read_output()
        project.run_command("prefect", "work-pool", "create", "spurless", "--type", "process", **env)
        project.run_command("prefect", "--no-prompt", "deploy", "--all", **env)
        project.run_command("prefect", "deployment", "run", "spurless/weekly", **env)
        (project.directory / paths.REPORT).write_text("Damaged.")
        output = project.run_command("prefect", "worker", "start", "--pool", "spurless", "--run-once", **env)
    assert parse_executed_stages(output) == {"report"} and project.list_stale_stages() == set()
