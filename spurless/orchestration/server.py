"""A Prefect server on loopback, for as long as a command runs, unless the user has configured one.

Prefect's own temporary server has no password and no scheduler, exits on Ctrl-C before it gets the final state, and
outlives a flow that is killed.
"""

import atexit
import gc
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import httpx

from spurless.config import paths
from spurless.errors import SpurlessError
from spurless.execution import processes

_HOST = "127.0.0.1"
_HOME = paths.LOCAL / "prefect"
_PASSWORD_PATH, _LOG_PATH = _HOME / "password", _HOME / "server.log"
_SETTINGS = {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false", "PREFECT_SERVER_UI_API_URL": "/api"}
# A first start creates the database.
_START_TIMEOUT_SECONDS = 180


@contextmanager
def connect_to_server(port: int = 0, *, is_scheduling: bool = False) -> Iterator[None]:
    """Point this process and its children at a server on `port`, which has a scheduler if `is_scheduling`.

    Whoever can reach the server can run commands, so it has a password.
    """
    _HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _PASSWORD_PATH.exists():
        _PASSWORD_PATH.write_text(f"spurless:{secrets.token_urlsafe()}", "ascii")
    port, password = _find_free_port(port), _PASSWORD_PATH.read_text("ascii").strip()
    server, address = _start_server(port, password, is_scheduling), f"http://{_HOST}:{port}"
    from prefect import settings  # Imported here, so that both processes load Prefect concurrently.

    if settings.get_current_settings().api.url:
        processes.stop_process(server)
        yield
        return
    api_url = f"{address}/api"
    os.environ.update(PREFECT_API_URL=api_url, PREFECT_API_AUTH_STRING=password)
    os.environ["no_proxy"] = f"{_HOST},{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
    _wait_for_server(server, address)
    if dashboard := address if is_scheduling else "":
        print(f"Prefect's dashboard is at {dashboard}, and its password in {_PASSWORD_PATH}.", flush=True)
    with settings.temporary_settings({"api.url": api_url, "api.auth_string": password, "ui_url": dashboard}):
        if is_scheduling:
            _release_concurrency_slots()
        yield


def _release_concurrency_slots() -> None:
    """A run that was killed along with the server would hold its slot for ever, and so cancel every later run."""
    from prefect import get_client
    from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate

    with get_client(sync_client=True) as client:
        for limit in client.read_global_concurrency_limits():
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def _start_server(port: int, password: str, is_scheduling: bool) -> subprocess.Popen[str]:
    """The server stops at exit, after Prefect's threads have sent their last logs and events."""
    command = [sys.executable, "-m", "spurless.orchestration.server", str(port), *["scheduling"] * is_scheduling]
    env = os.environ | _SETTINGS | {"PREFECT_SERVER_API_AUTH_STRING": password}
    # With the user's usual database, a scheduler would also fire the schedules of their other Prefect projects.
    env |= {"PREFECT_HOME": str(_HOME.absolute())} if is_scheduling else {}
    atexit.register((exit_stack := ExitStack()).close)
    with _LOG_PATH.open("ab") as log:
        process = processes.start_process(command, env, stdout=log, stderr=log, start_new_session=True)
        return exit_stack.enter_context(process)


def _find_free_port(port: int) -> int:
    try:
        with socket.create_server((_HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise SpurlessError(f"--port {port}: {error.strerror}.") from error


def _wait_for_server(server: subprocess.Popen[str], address: str) -> None:
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    with httpx.Client() as client:
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{address}/api/health").is_success:
                    return
            time.sleep(0.05)
    raise SpurlessError(f"The local Prefect server did not start; see {_LOG_PATH}.")


def _run_server(port: int, is_scheduling: bool) -> None:
    processes.start_parent_watchdog()
    gc.disable()  # Collections during the imports take a quarter of the start-up time.
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    if get_current_settings().api.url:
        return
    app = create_app(ephemeral=not is_scheduling, final=True)
    gc.freeze()
    gc.enable()
    uvicorn.run(app, host=_HOST, port=port, log_level="error")


if __name__ == "__main__":
    _run_server(int(sys.argv[1]), "scheduling" in sys.argv)
