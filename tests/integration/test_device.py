"""The `device` setting."""

import contextlib
import subprocess
import sys
from functools import partial

import pytest
import torch
from distributed import LocalCluster

from spurless import SpurlessError, audit, explain, predict
from spurless.config.device import get_requested_device, use_device
from spurless.execution.cluster import DaskRunner
from spurless.execution.executor import Executor, Loader
from spurless.models import hardware
from spurless.pipeline.runner import run_pipeline
from spurless.training.lightning_module import FineTuningModule
from tests.support.rows import make_reviews, make_settings, write_rows
from tests.support.toy_project import create_copy_stage, create_toy_project, write_stage_module


@pytest.fixture
def set_available(monkeypatch):
    def patch_backends(*names):
        for name in ("cuda", "mps"):
            monkeypatch.setattr(getattr(torch, name), "is_available", partial(names.__contains__, name))

    return patch_backends


@pytest.mark.parametrize(
    ("available", "requested", "expected"),
    [
        (["cuda", "mps"], "auto", "cuda"),
        (["mps"], "auto", "mps"),
        ([], "auto", "cpu"),
        (["cuda", "mps"], "cpu", "cpu"),
        (["cuda", "mps"], "mps", "mps"),
    ],
)
def test_device_with_setting_resolves_it(available, requested, expected, set_available):
    set_available(*available)
    with use_device(requested):
        assert hardware.get_device().type == expected
    assert get_requested_device() == "auto"


def test_predict_and_explain_with_cpu_setting_avoid_an_available_gpu(tiny_model_factory, set_available):
    directory = tiny_model_factory("bert")
    expected = list(predict(directory, "the room", device="cpu"))
    set_available("mps")
    assert list(predict(directory, "the room", device="cpu")) == expected
    assert next(explain(directory, "the room", steps=2, device="cpu")).label == expected[0].label


@pytest.mark.parametrize(("device", "message"), [("cuda", "'cuda' is not available"), ("tpu", "device.*'tpu'")])
def test_audit_and_predict_with_unavailable_device_stop_before_any_work(
    device, message, tiny_model_factory, tiny_params, set_available, tmp_path
):
    directory = tiny_model_factory("bert")
    set_available()
    with pytest.raises(SpurlessError, match=message):
        predict(directory, "the room", device=device)
    with pytest.raises(SpurlessError, match=message):
        audit(
            write_rows(tmp_path / "rows.csv", make_reviews(100)),
            tmp_path / "out",
            settings=tiny_params | {"device": device},
        )
    assert not (tmp_path / "out").exists()


def test_run_pipeline_with_device_setting_applies_it_to_the_stage(tmp_path, monkeypatch):
    devices = []
    monkeypatch.setattr("spurless.pipeline.select.run_stage", lambda *_: devices.append(get_requested_device()))
    run_pipeline(make_settings({"device": "cpu"}), tmp_path, ["select"])
    assert devices == ["cpu"]


def test_stage_process_with_device_setting_applies_it(tmp_path):
    project = create_toy_project(tmp_path, {"toy": create_copy_stage()}, {"device": "cpu"})
    body = "from spurless.config.device import get_requested_device; print(get_requested_device())"
    write_stage_module(project, "toy", body)
    assert subprocess.check_output([sys.executable, "-m", "stages.toy"], cwd=project, text=True) == "cpu\n"


def read_devices(device_at_load, _shard):
    return [(device_at_load, get_requested_device())]


def test_cluster_with_device_setting_passes_it_to_the_worker(tmp_path):
    options = {"processes": False, "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    options["worker_dashboard_address"] = "127.0.0.1:0"
    with LocalCluster(n_workers=1, threads_per_worker=1, local_directory=tmp_path, **options) as workers:
        cluster = DaskRunner(workers.scheduler_address)
        with contextlib.closing(cluster._client), use_device("mps"):
            results = Executor(cluster).map(
                Loader(get_requested_device), read_devices, [0], shard_size=1, description=""
            )
    assert results == [("mps", "mps")]


def test_gradient_clipping_without_foreach_kernels_still_clips(monkeypatch):
    """MPS has no such kernels."""
    for name in ("_device_has_foreach_support", "_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{name}", lambda *_, **__: False)
    layer = torch.nn.Linear(4, 1, bias=False)
    layer.weight.grad = torch.ones(1, 4)
    FineTuningModule.configure_gradient_clipping(layer, None)
    assert layer.weight.grad.norm().item() == pytest.approx(1)
