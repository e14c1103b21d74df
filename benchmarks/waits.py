"""Time every command, the Python API, each stage and the flow at two input sizes: `waits DIRECTORY`."""

import argparse
import csv
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import spurless
from benchmarks.project import ScratchProject
from benchmarks.public_sets import MINILM
from benchmarks.timing import measure_process, time_call
from spurless.config import paths
from spurless.examples import Example
from spurless.files import read_records
from spurless.project import dvc_cli
from spurless.tasks.math.arithmetic.equations import from_prefix, to_infix

GTS = {"model": "scratch", "solver": {"kind": "gts", "hidden": 256}, "learning_rate": 0.002, "epochs": 5}
# The training rows of the small run, and its settings.
TASKS: dict[str, tuple[int, dict[str, Any]]] = {
    "classification": (
        600,
        {
            "data.source": "data/catalogue/sst2.yaml",
            "ensemble": {"minilm": MINILM | {"epochs": 1}},
            "repair.methods": ["rebalance", "random"],
        },
    ),
    "math": (
        140,
        {
            "task.kind": "math",
            "data.source": "data/catalogue/mawps.yaml",
            "ensemble": {"gts": GTS},
            "repair.member": "gts",
            "repair.methods": ["variations", "random"],
            "candidates.max_phrases": 60,
        },
    ),
}
CHECK_ROWS, PREDICT_ROWS, EXPLAIN_ROWS = 2000, 200, 5


def time_stages(project: ScratchProject) -> Counter[str]:
    """Run `dvc repro` in `project` and return the seconds per stage, including DVC's hashing and caching."""
    seconds, stage, start = Counter[str](), "dvc", time.perf_counter()
    variables = dvc_cli.build_environment() | {"PYTHONUNBUFFERED": "1"}
    command = [*dvc_cli.COMMAND, "repro"]
    with subprocess.Popen(command, cwd=project.directory, env=variables, stdout=subprocess.PIPE, text=True) as dvc:
        for line in dvc.stdout or ():
            if match := re.match(r"Running stage '(\w+)", line):
                seconds[stage] += (now := time.perf_counter()) - start  # type: ignore[assignment]
                stage, start = match[1], now
    if dvc.returncode:
        raise subprocess.CalledProcessError(dvc.returncode, command)
    seconds[stage] += time.perf_counter() - start  # type: ignore[assignment]
    return seconds


def report_stages(title: str, project: ScratchProject) -> None:
    """Run the pipeline in `project` and print the stage times and the report's size."""
    seconds = time_stages(project)
    parts = ", ".join(f"{stage} {duration:.0f}" for stage, duration in seconds.most_common())
    size = (project.directory / paths.REPORT).stat().st_size / 1024
    print(f"RESULT {title}, dvc repro: {seconds.total():.0f} s ({parts}); report {size:.0f} kB", flush=True)


def prepare_commands(directory: Path, scale: int) -> dict[str, tuple[object, ...]]:
    """Write input files to `directory` and return the commands to time. Texts are numbered to prevent cache hits."""
    rows, model = read_records(directory / paths.TRAIN, Example), directory / paths.BEST
    numbered_rows = [
        (f"Case {n}. {row.texts[0]}", row) for n, row in enumerate(islice(cycle(rows), scale * CHECK_ROWS))
    ]
    with (directory / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        cells = [(text, to_infix(from_prefix(row.target)) if row.target else row.label) for text, row in numbered_rows]
        csv.writer(file).writerows([("text", "equation" if rows[0].target else "label"), *cells])
    for name, count in {"scored": CHECK_ROWS, "predicted": PREDICT_ROWS, "explained": EXPLAIN_ROWS}.items():
        (directory / f"{name}.txt").write_text(
            "\n".join(text for text, _ in numbered_rows[: scale * count]), encoding="utf-8"
        )
    (directory / "references.txt").write_text("\n".join(text for text, _ in reversed(numbered_rows)), encoding="utf-8")
    return {
        "dvc repro, up to date": ("dvc", "repro"),
        "flow, up to date": ("flows.run",),
        "check": ("spurless", "check", "rows.csv"),
        "predict": ("spurless", "predict", "--model", model, "--file", "predicted.txt"),
        "explain": ("spurless", "explain", "--model", model, "--file", "explained.txt"),
        "score": ("spurless", "score", "--hyp", "scored.txt", "--ref", "references.txt"),
        "score's peers": ("benchmarks.peer_scores", "scored.txt", "references.txt"),
        "report": ("stages", "report"),
    }


def time_api_calls(directory: Path) -> dict[str, float]:
    """Time each API function on the inputs in `directory`, after a warm-up call that triggers the imports."""

    def read_texts(name: str) -> list[str]:
        return (directory / f"{name}.txt").read_text(encoding="utf-8").splitlines()

    calls: dict[str, Callable[[], object]] = {
        "check": lambda: spurless.check(directory / "rows.csv"),
        "predict": lambda: list(spurless.predict(directory / paths.BEST, read_texts("predicted"))),
        "explain": lambda: list(spurless.explain(directory / paths.BEST, read_texts("explained"))),
        "score": lambda: spurless.score(read_texts("scored"), read_texts("references")),
    }
    list(spurless.explain(directory / paths.BEST, read_texts("explained")[:1]))
    return {name: time_call(call) for name, call in calls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=[*TASKS, "sample"], default=list(TASKS))
    arguments, completed_projects = parser.parse_args(), []
    for task in arguments.tasks:
        if task == "sample":  # What `make run` does.
            report_stages(task, ScratchProject(arguments.directory.absolute() / task))
            continue
        for scale in (1, 10):
            project, (row_count, settings) = (
                ScratchProject(arguments.directory.absolute() / f"{task}-{scale}"),
                TASKS[task],
            )
            project.write_params(settings | {"data.max_train_rows": scale * row_count})
            report_stages(title := f"{task} x{scale}", project)
            for name, command in prepare_commands(project.directory, scale).items():
                usage = measure_process(project.directory, *command, output=project.directory / "output.log")
                print(f"RESULT {title}, {name}: {usage}", flush=True)
            completed_projects.append((title, project.directory))
    for title, directory in completed_projects:  # Last, since this process's memory would count in its children's.
        durations = ", ".join(f"{name} {duration:.1f} s" for name, duration in time_api_calls(directory).items())
        print(f"RESULT {title}, API: {durations}")


if __name__ == "__main__":
    main()
