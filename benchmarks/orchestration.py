"""Time the flow against `dvc repro`, or two Dask workers against one core: `orchestration {flow,cluster} DIRECTORY`."""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.project import ScratchProject
from benchmarks.public_sets import MINILM
from spurless.config import paths
from spurless.project import dvc_cli

EXPLAINED_ROWS, REWRITTEN_ROWS, UP_TO_DATE_RUNS = 400, 192, 5
CLUSTER_PARAMS = {
    "data.source": "data/catalogue/sst2.yaml",
    "ensemble": {"minilm": MINILM | {"epochs": 1}},
    "candidates.max_examples": 0,
    "candidates.random_examples": EXPLAINED_ROWS,
    "candidates.explained_tokens": 1_000_000,
    "repair.methods": ["auggpt", "random"],
    "generate.rows": REWRITTEN_ROWS,
}
OUTPUTS = {
    "judge": paths.JUDGMENTS,
    "attribute@minilm": paths.ATTRIBUTIONS / "minilm.json",
    "perturb@auggpt": paths.ATTEMPTS / "auggpt.json",
}


def time_module(project: ScratchProject, *module: str, **variables: str) -> float:
    """Return the seconds that `python -m module` takes in `project`, with extra environment `variables`."""
    start, variables = time.perf_counter(), dvc_cli.build_environment() | variables
    subprocess.run([sys.executable, "-m", *module], cwd=project.directory, env=variables, check=True)
    return time.perf_counter() - start


def time_flow(directory: Path) -> None:
    """Time the sample's audit by the flow and by `dvc repro`, each in a copy of the checkout under `directory`."""
    metrics = set()
    for name, command in {"flow": ["flows.run"], "repro": ["dvc", "repro"]}.items():
        project = ScratchProject(directory / name)
        subprocess.run(["git", "add", "--all"], cwd=project.directory, check=True)
        print(f"RESULT {name}, first run: {time_module(project, *command):.0f} s", flush=True)
        durations = [time_module(project, *command) for _ in range(UP_TO_DATE_RUNS)]
        print(
            f"RESULT {name}, up to date: median {median(durations):.1f} s, at most {max(durations):.1f} s", flush=True
        )
        metrics.add((project.directory / paths.METRICS).read_bytes())
    print(f"RESULT the same metrics: {len(metrics) == 1}")


def time_cluster(directory: Path) -> None:
    """Time three stages on one core and on two single-core workers, including start-up and model loading."""
    from distributed import LocalCluster

    project = ScratchProject(directory / "cluster")
    project.write_params(CLUSTER_PARAMS)
    project.run_dvc("repro", "sources")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, memory_limit=0) as workers:
        for stage, output in OUTPUTS.items():
            for mode, scheduler in {"local": None, "workers": workers.scheduler_address}.items():
                project.write_params(CLUSTER_PARAMS | {"execution.scheduler": scheduler})
                (project.directory / paths.REPLIES).unlink(missing_ok=True)
                seconds = time_module(project, "dvc", "repro", "--force", "--single-item", stage, OMP_NUM_THREADS="1")
                print(f"RESULT {stage}, {mode}: {seconds:.0f} s", flush=True)
                shutil.copyfile(project.directory / output, directory / f"{stage}-{mode}.json")
            results = {(directory / f"{stage}-{mode}.json").read_bytes() for mode in ("local", "workers")}
            print(f"RESULT {stage}, the same bytes: {len(results) == 1}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["flow", "cluster"])
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    {"flow": time_flow, "cluster": time_cluster}[arguments.name](arguments.directory.absolute())


if __name__ == "__main__":
    main()
