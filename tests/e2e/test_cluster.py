"""A real Dask scheduler with two worker processes on loopback, and DDP on the CPU."""

import signal
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from distributed import Client

from benchmarks.project import ROOT
from spurless import SpurlessError
from spurless.config import paths
from spurless.errors import is_transient_error
from spurless.execution import cluster as cluster_module
from spurless.execution import worker
from spurless.execution.executor import Executor, Loader
from spurless.files import read_json
from spurless.project.params import read_preset
from spurless.training.record import TrainingRecord
from tests.support.problems import SAMPLE_PROBLEMS_PATH, make_solver_member
from tests.support.toy_project import update_params
from tests.support.workspace import (
    DIAGNOSIS_INPUT_STAGES,
    LONG_STAGES,
    Workspace,
    create_feature_workspace,
    find_free_port,
    is_listening,
    read_outputs,
    wait_until,
)

# Dask opens a page of statistics on every interface unless told otherwise.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path):
    """Its processes run in an empty directory."""
    (tmp_path / "remote/.git").mkdir(parents=True)
    remote, port = Workspace(tmp_path / "remote"), find_free_port()
    address = f"tcp://127.0.0.1:{port}"
    variables = {"OMP_WAIT_POLICY": "PASSIVE", "PYTHONPATH": str(ROOT)}
    with ExitStack() as stack:
        scheduler = stack.enter_context(remote.start_command("dask", "scheduler", "--port", str(port), *LOOPBACK))
        wait_until(lambda: is_listening(port), scheduler)
        command = ("dask", "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", ".", *LOOPBACK)
        workers = [stack.enter_context(remote.start_command(*command, **variables)) for _ in range(2)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2)
            client.processes, client.address, client.directory = workers, address, remote.directory
            yield client


def read_files(directory, names):
    return [(directory / name).read_bytes() for name in names]


def list_model_loads(cluster):
    return [(event["worker"], event["loader"]) for _, event in cluster.get_events("spurless-loads")]


def is_clean(cluster):
    plugin_names = cluster.run(lambda dask_worker: [name for name in dask_worker.plugins if name.startswith("Client")])
    return not any(plugin_names.values()) and not list(cluster.directory.rglob("*.safetensors"))


def test_dask_workers_equal_in_process_run_even_if_one_is_killed(cluster, uninterrupted_project, long_params, tmp_path):
    project, expected = uninterrupted_project.copy_to(tmp_path), read_outputs(uninterrupted_project.directory)
    project.write_params(long_params | {"execution.scheduler": cluster.address})
    assert not project.list_stale_stages() & set(LONG_STAGES)
    (project.directory / paths.REPLIES).unlink()
    project.run_command("dvc", "repro", "--force", "--single-item", *LONG_STAGES)
    assert read_outputs(project.directory) == expected
    assert len(set(list_model_loads(cluster))) == len(list_model_loads(cluster))
    assert (
        sorted(Counter(name for _, name in list_model_loads(cluster)).values())[-2:] == [2, 2]
        and len(list_model_loads(cluster)) >= 5
    )
    wait_until(lambda: is_clean(cluster), cluster.processes[0])

    load_count, shards = len(list_model_loads(cluster)), project.directory / paths.RESUME / "attribute@first"
    with project.start_command("dvc", "repro", "--force", "--single-item", "attribute@first") as dvc:
        wait_until(lambda: len(list_model_loads(cluster)) == load_count + 2 and list(shards.glob("*/*.shard")), dvc)
        cluster.processes[0].send_signal(signal.SIGKILL)
        shard_count = len(list(shards.glob("*/*.shard")))
        assert dvc.wait(300) == 0, dvc.read_output()
    assert shard_count < len(list(shards.glob("*/*.shard"))) and read_outputs(project.directory) == expected


def test_dask_workers_with_every_feature_kind_equal_in_process_run(cluster, tiny_params, tmp_path):
    project = create_feature_workspace(tmp_path, tiny_params)
    project.run_in_process(*DIAGNOSIS_INPUT_STAGES)
    expected = read_outputs(project.directory)
    update_params(project.directory, {"execution.scheduler": cluster.address})
    for stage in ("clusters", "screen", "judge", "intervene@first"):
        load_count = len(list_model_loads(cluster))
        project.run_command("dvc", "repro", "--single-item", stage)
        assert len(list_model_loads(cluster)) > load_count, stage
    assert read_outputs(project.directory) == expected


def test_dask_runner_sends_files_in_chunks_and_rejects_other_versions(cluster, tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/weights").write_bytes(content := bytes(range(256)) * 4)
    monkeypatch.setattr(cluster_module, "_CHUNK_BYTES", 100)
    executor = Executor(cluster_module.DaskRunner(cluster.address))
    run_shards = partial(executor.map, work=read_files, items=["weights"], shard_size=1, description="")
    assert run_shards(Loader(Path, tmp_path / "model")) == [content]
    monkeypatch.setattr(worker, "compute_code_checksum", lambda: "that of another version")
    with pytest.raises(SpurlessError, match="another version"):
        run_shards(Loader(Path, tmp_path / "model"))
    assert len(list(cluster.directory.rglob("weights"))) == len(cluster.processes)


def test_dask_runner_unreachable_scheduler_raises_transient_error():
    import dask

    executor = Executor(cluster_module.DaskRunner(f"tcp://127.0.0.1:{find_free_port()}"))
    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}), pytest.raises(SpurlessError) as raised:
        executor.map(Loader(str), max, [0], shard_size=1, description="")
    assert "no Dask scheduler answers" in str(raised.value) and is_transient_error(raised.value)
    with pytest.raises(SpurlessError, match="client certificate"):
        Executor(cluster_module.DaskRunner("tls://127.0.0.1:1")).map(
            Loader(str), max, [0], shard_size=1, description=""
        )


def test_ddp_two_processes_equal_single_process(cpu_only, project, project_params):
    """In one pass there is no dropout, so only rounding differs. The odd batch size splits unevenly."""
    from safetensors.torch import load_file

    def train_on_devices(devices):
        project.write_params(
            project_params | {"ensemble.first.epochs": 1, "train.batch_size": 7, "train.devices": devices}
        )
        assert "train@first" in project.run_repro("train")
        directory = project.directory / paths.MEMBERS / "first"
        return read_json(directory / paths.TRAINING_RECORD, TrainingRecord), load_file(directory / "model.safetensors")

    (single_record, single_weights), (ddp_record, ddp_weights) = train_on_devices(1), train_on_devices(2)
    assert ddp_record.checks[-1].right_probability > ddp_record.checks[0].right_probability + 0.03
    assert [check.right_probability for check in ddp_record.checks] == pytest.approx(
        [check.right_probability for check in single_record.checks], abs=1e-3
    )
    assert (ddp_weights["classifier.weight"] - single_weights["classifier.weight"]).abs().max() < 1e-3


def test_ddp_retrain_fits_repair_and_control_in_one_process_group(cpu_only, project, top_layer_params):
    """Both runs use logit offsets and cached activations. The shortcuts are those of the completed audit."""
    params = top_layer_params | {"repair.methods": ["logit_adjustment"], "train.batch_size": 31}
    project.write_params(params)
    project.run_in_process("ingest", "train", "perturb")

    def retrain_on_devices(devices):
        update_params(project.directory, {"train.devices": devices})
        project.run_command("dvc", "repro", "--single-item", "retrain@logit_adjustment")
        directories = [project.directory / parent / "logit_adjustment" for parent in (paths.RETRAINED, paths.CONTROLS)]
        records = [read_json(directory / paths.TRAINING_RECORD, TrainingRecord) for directory in directories]
        assert [record.frozen_layers for record in records] == [1, 1]
        return [record.checks[-1].right_probability for record in records]

    single, distributed = retrain_on_devices(1), retrain_on_devices(2)
    assert single[0] != single[1] and distributed == pytest.approx(single, abs=1e-3)


def test_solver_trains_with_ddp_and_is_explained_on_workers(
    cpu_only, cluster, tiny_params, tiny_model_factory, tmp_path
):
    """Some of its layers get no gradient in a step, and its encoder has a subdirectory."""
    project, solver = (
        Workspace(tmp_path / "project"),
        make_solver_member("gts", tiny_model_factory("roberta")) | {"epochs": 3},
    )
    changes = {"data.source": str(SAMPLE_PROBLEMS_PATH), "ensemble": {"first": solver}}
    project.write_params(params := read_preset("math") | tiny_params | changes)
    project.run_in_process("fingerprint", "ingest")
    project.write_params(params | {"train.devices": 2})
    project.run_command("dvc", "repro", "--single-item", "train@first")
    project.write_params(params)
    project.run_in_process("clusters", "candidates", "screen", "judge", "intervene", "select", "attribute")
    expected = read_outputs(project.directory)
    project.write_params(params | {"execution.scheduler": cluster.address})
    project.run_command("dvc", "repro", "--force", "--single-item", "attribute@first")
    assert read_outputs(project.directory) == expected and list_model_loads(cluster)
