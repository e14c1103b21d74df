"""The parts of the flows that need no server."""

import re
from datetime import timedelta

import pytest

from spurless import SpurlessError, init
from spurless.orchestration.resources import ResourceAllocator
lazy from spurless.orchestration.pipeline import select_pending_stages
lazy from spurless.orchestration.schedule import parse_schedule
lazy from spurless.orchestration.sweep import expand_grid


def test_resource_allocator_assigns_each_gpu_to_one_stage():
    allocator = ResourceAllocator(4, ["3", "5", "7"], training_device_count=2)

    def acquire_gpus(stage):
        return (allocator.try_acquire(stage) or {}).get("CUDA_VISIBLE_DEVICES")

    stages = ("train@a", "train@b", "judge", "attribute@c", "user_stage", "diagnose")
    assert [acquire_gpus(stage) for stage in stages] == ["3,5", None, "7", None, None, ""]
    allocator.release_resources("train@a")
    assert [acquire_gpus(stage) for stage in ("train@b", "select", "ingest")] == ["3,5", "", None]


def test_select_pending_stages_returns_stale_stages_and_descendants():
    graph = {"a": set(), "b": {"a"}, "c": {"a"}, "d": {"b", "c"}}
    assert select_pending_stages({"b"}, graph) == {"b": set(), "d": {"b"}}


def test_expand_grid_directory_with_url_syntax_raises(tmp_path, monkeypatch):
    monkeypatch.chdir(init(tmp_path / "audit #2"))
    with pytest.raises(SpurlessError, match="'#' is special"):
        expand_grid({"seed": [1]})


def test_parse_schedule_interval_accepts_units():
    assert parse_schedule(None, "90", "UTC").interval == timedelta(seconds=90)
    assert parse_schedule(None, "2 w", "UTC").interval == timedelta(days=14)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, None, "UTC"), "either --cron"),
        (("0 6 * * 1", "7d", "UTC"), "either --cron"),
        (("mondays", None, "UTC"), "five fields"),
        ((None, "0h", "UTC"), "whole number"),
        ((None, "7d", "Berlin"), "tz database"),
    ],
)
def test_parse_schedule_rejects_invalid_arguments(arguments, message):
    with pytest.raises(SpurlessError, match=re.escape(message)):
        parse_schedule(*arguments)
