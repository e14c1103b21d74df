"""`python -m flows.sweep`: every combination of some settings, each as a DVC experiment."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated, Any

import typer
from prefect import State, flow
from prefect.states import Completed, Failed
from tabulate import tabulate

from spurless.api import projects
from spurless.config import paths
from spurless.config.settings import BASELINE, COUNTER, MAIN_TEST, VALIDATION, Settings
from spurless.data.local_inputs import find_catalogue_files, find_checksum_changes
from spurless.errors import SpurlessError
from spurless.llm.cached import CACHE_VARIABLE
from spurless.orchestration.command_line import open_project, print_message, report_error, run_flow
from spurless.orchestration.dvc_tasks import DvcProcessGroup, run_dvc_command
from spurless.orchestration.publishing import select_headline_metrics
from spurless.project import dvc_cli, git, scaffold
from spurless.project.params import parse_assignment
from spurless.tasks.registry import check_task

Point = dict[str, Any]

_MAX_POINTS = 200
_REPEAT_KEYS = ("seed", "data.fold", "data.split_seed")
_URL_SYNTAX = re.compile(r"[#?]|%[0-9A-Fa-f]{2}")


@dataclass(frozen=True)
class Experiment:
    changes: Point
    settings: Settings
    metrics: dict[str, float]


@flow(name="spurless-sweep")
def run_sweep_flow(grid: dict[str, list[Any]]) -> State[None]:
    """Run each combination of `grid` in a copy of the workspace that shares DVC's cache."""
    try:
        points = expand_grid(grid)
        with projects.lock_project(Path()), DvcProcessGroup() as group:
            dvc_cli.remove_damaged_rwlocks(Path())
            scaffold.track_managed_files(Path())
            series = f"sweep-{git.get_next_experiment_number(Path(), 'sweep')}"
            results = [_run_experiment(f"{series}-{index}", *point, group) for index, point in enumerate(points, 1)]
    except Exception as error:
        return Failed(message=report_error(error))
    if experiments := [experiment for experiment in results if experiment]:
        print_message(f"\n{format_table(experiments)}\n")
    if len(experiments) < len(results):
        return Failed(message=f"{len(results) - len(experiments)} of {len(results)} experiments failed.")
    return Completed(message=f"The experiments are {series}-1 to {series}-{len(results)}.")


def _run_experiment(name: str, point: Point, settings: Settings, group: DvcProcessGroup) -> Experiment | None:
    print_message(f"{name}: {format_changes(point)}")
    arguments = ["exp", "run", "--temp", "--no-hydra", "--name", name, *_build_options(point, settings)]
    env = {CACHE_VARIABLE: str(Path(os.environ.get(CACHE_VARIABLE) or paths.REPLIES).absolute())}
    if not run_dvc_command(name, arguments, group, env, return_state=True).is_completed():
        return None
    metrics = json.loads(git.read_experiment_file(Path(), name, paths.METRICS))
    return Experiment(point, settings, select_headline_metrics(metrics))


def expand_grid(grid: dict[str, list[Any]]) -> list[tuple[Point, Settings]]:
    """Return every combination of `grid` with its validated settings."""
    if git.get_head_commit(Path()) is None:
        raise SpurlessError("DVC's experiments need a first git commit. Make one.")
    git.validate_format(Path())
    if syntax := _URL_SYNTAX.search(str(Path.cwd())):
        raise SpurlessError(
            f"A sweep cannot run in {Path.cwd()}: DVC reads the path as a URL, in which {syntax[0]!r} is special. "
            "Rename the directory."
        )
    if (count := prod(map(len, grid.values()))) > _MAX_POINTS:
        raise SpurlessError(f"That is {count} experiments; a sweep runs at most {_MAX_POINTS}.")
    points = []
    for values in product(*grid.values()):
        point, params = dict(zip(grid, values, strict=True)), open_project()
        params.update_values(point)
        check_task(settings := params.to_settings())
        points.append((point, settings))
    return points


def _build_options(point: Point, settings: Settings) -> list[str]:
    """DVC's copy has only what git tracks. The user's files are added, or named by absolute path."""
    root, data = Path.cwd(), settings.data_files
    models = [member.model for member in settings.ensemble.values()]
    models += settings.get_auxiliary_models(has_text_pairs=True).values()
    data_files = [file for path in data.values() for file in (path, *find_catalogue_files(path, root))]
    inputs = [Path(os.path.normpath(root / path)) for path in (*paths.COPIES, *data_files, *map(Path, models))]
    copies = {path.relative_to(root) for path in inputs if path.exists() and path.is_relative_to(root)}
    # A user's catalogue entry reads files in its directory.
    external = {
        key: str(path)
        for key, path in data.items()
        if ".." in path.parts or (path.suffix in (".yaml", ".yml") and path.parent != root / "data/catalogue")
    }
    values = point | external | find_checksum_changes(settings, root)
    changes = {key: json.dumps(value, ensure_ascii=False, default=str) for key, value in values.items()}
    return [f"--set-param=++{key}={value}" for key, value in changes.items()] + [f"--copy-paths={p}" for p in copies]


def format_changes(changes: Mapping[str, Any]) -> str:
    """Format `changes` as comma-separated assignments."""
    return ", ".join(f"{key}={value}" for key, value in changes.items())


def format_table(experiments: Sequence[Experiment]) -> str:
    """Format one row per model and setting of `experiments`, pooled over seeds and folds."""
    scores: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for experiment in experiments:
        setting = format_changes({key: value for key, value in experiment.changes.items() if key not in _REPEAT_KEYS})
        for model in (BASELINE, *experiment.settings.repair.methods):
            for name in dict.fromkeys((VALIDATION, MAIN_TEST, *experiment.settings.tests, COUNTER)):
                if (accuracy := experiment.metrics.get(f"{model}.{name}.accuracy")) is not None:
                    scores[setting, model][name].append(100 * accuracy)
    rows = [
        ({"setting": setting} if setting else {})
        | {"model": model, "runs": str(run_count := len(sets[MAIN_TEST]))}
        | {name: _format_cell(values, run_count) for name, values in sets.items()}
        for (setting, model), sets in scores.items()
    ]
    title = "Accuracy (%), with the standard deviation over seeds and folds"
    return f"{title}\n{tabulate(rows, 'keys', disable_numparse=True)}"


def _format_cell(values: list[float], run_count: int) -> str:
    """A run that found no shortcut has no counter set, so there can be fewer `values` than `run_count`."""
    deviation = f" +/- {stdev(values):.1f}" if len(values) > 1 else ""
    return f"{fmean(values):.1f}{deviation}" + (f" (in {len(values)})" if len(values) < run_count else "")


def parse_grid(assignments: list[str], seeds: int | None, folds: int | None) -> dict[str, list[Any]]:
    """Parse the `KEY=A,B` `assignments`, and add axes for the counts `seeds` and `folds`."""
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, values = parse_assignment(re.sub(r"=(.*)", r"=[\1]", assignment, count=1))
        if not values or "{" in json.dumps(values, default=str):
            raise SpurlessError(f"--set {key}: list numbers, words or lists. To change a section, name its keys.")
        grid[key] = values
    grid |= {key: list(range(count)) for key, count in (("seed", seeds), ("data.fold", folds)) if count}
    if not grid:
        raise SpurlessError("Say what to vary: --set KEY=A,B, --seeds or --folds.")
    return grid


def main(
    assignments: Annotated[
        list[str] | None, typer.Option("--set", "-S", metavar="KEY=A,B", help="A key of params.yaml and its values.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, max=_MAX_POINTS, help="Repeat with this many seeds.")] = None,
    folds: Annotated[int | None, typer.Option(min=1, max=_MAX_POINTS, help="Repeat on this many folds.")] = None,
) -> None:
    """Run every combination as a DVC experiment, and compare them. The workspace stays as it is."""
    run_flow("spurless.orchestration.sweep:run_sweep_flow", parse_grid(assignments or [], seeds, folds))
