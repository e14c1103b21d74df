"""The code that a Dask scheduler and its workers run for spurless."""

import pickle
import shutil
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any, override

from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from spurless.config.device import Device, use_device
from spurless.errors import SpurlessError
from spurless.seeding import compute_hash


@cache
def compute_code_checksum() -> str:
    """Hash the installed library's Python files."""
    package = Path(__file__).parent.parent
    files = [path for path in sorted(package.rglob("*.py")) if "bundled" not in path.relative_to(package).parts]
    return compute_hash([path.read_text("utf-8") for path in files])


def _get_loader_directory(worker: Any, loader_id: str) -> Path:
    return Path(worker.local_directory, compute_hash(loader_id))


class FileChunkPlugin(WorkerPlugin):
    """Part of one file of a model directory."""

    def __init__(self, loader_id: str, path: str, offset: int, content: bytes) -> None:
        self.name = f"{loader_id}/{path}/{offset}"
        self.loader_id, self.path, self.offset, self.content = loader_id, path, offset, content

    def setup(self, worker: Any) -> None:
        path = _get_loader_directory(worker, self.loader_id) / self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b") as file:
            file.seek(self.offset)
            file.write(self.content)
        self.content = b""

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(_get_loader_directory(worker, self.loader_id), ignore_errors=True)


class ResourcePlugin(WorkerPlugin):
    """A loader's resource, built for the first shard that needs it. A model without a hub name arrived in chunks."""

    def __init__(self, name: str, build: bytes, hub_names: list[str | None], checksum: str, device: Device) -> None:
        self.name, self.build, self.hub_names, self.checksum, self.device = name, build, hub_names, checksum, device

    def setup(self, worker: Any) -> None:
        self.directory, self.lock = _get_loader_directory(worker, self.name), Lock()

    @cached_property
    def resource(self) -> Any:
        if self.checksum != compute_code_checksum():
            raise SpurlessError("A worker has another version of spurless. Install this one on all, and restart them.")
        models = [name or str(self.directory / str(index)) for index, name in enumerate(self.hub_names)]
        get_worker().log_event("spurless-loads", {"loader": self.name})
        return pickle.loads(self.build)(*models)


def run_shard(loader_id: str, payload: bytes) -> tuple[int, list[Any]]:
    """Run the pickled function and shard in `payload` on the resource of `loader_id`."""
    plugin: Any = get_worker().plugins[loader_id]
    with plugin.lock, use_device(plugin.device):  # Neither a model's hooks nor its tokenizer is thread-safe.
        resource = plugin.resource
        work, index, shard = pickle.loads(payload)
        return index, work(resource, shard)


class CleanupPlugin(SchedulerPlugin):
    """Removes a client's models and rows from the cluster when it disconnects, even if it was killed."""

    name = "spurless-cleaner"
    idempotent = True

    @override
    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in [name for name in scheduler.worker_plugins if name.startswith(f"{client}/")]:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)
