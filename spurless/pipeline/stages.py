"""The stages of dvc.yaml, in an order in which each follows its inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import product
from operator import attrgetter
from typing import Literal

lazy from spurless.config.settings import Settings


@dataclass(frozen=True)
class Stage:
    module: str
    """Defines `run_stage(settings, store, *arguments)`."""
    axes: Sequence[str] = ()
    """The dotted key of the setting that lists each argument's values, as in the stage's `foreach` or `matrix`."""
    task_modules: Sequence[str] = ()
    """The task's modules that it uses. They are imported dynamically, so its fingerprint needs their names."""
    workload: Literal["data", "inference", "training"] = "data"
    function: str = "run_stage"

    def list_arguments(self, settings: Settings) -> list[tuple[str, ...]]:
        """Return the command-line arguments of each instance of the stage under `settings`."""
        return list(product(*(map(str, attrgetter(key)(settings)) for key in self.axes)))

    def load_function(self) -> Callable[..., None]:
        """Import the stage's module and return its entry function."""
        function: Callable[..., None] = getattr(import_module(self.module), self.function)
        return function


_PACKAGE = "spurless.pipeline"
STAGES = {
    "fingerprint": Stage(f"{_PACKAGE}.fingerprint"),
    "ingest": Stage(f"{_PACKAGE}.ingest", task_modules=["reading"]),
    "ingest_test": Stage(f"{_PACKAGE}.ingest_test", ["tests"], ["reading"]),
    "ingest_extra": Stage(f"{_PACKAGE}.ingest_extra", task_modules=["reading"]),
    "train": Stage(f"{_PACKAGE}.train", ["ensemble"], ["model"], "training"),
    "clusters": Stage(f"{_PACKAGE}.clusters", task_modules=["model"], workload="inference"),
    "candidates": Stage(f"{_PACKAGE}.candidates", task_modules=["model"], workload="inference"),
    "screen": Stage(f"{_PACKAGE}.screen", task_modules=["model"], workload="inference"),
    "judge": Stage(f"{_PACKAGE}.judge", workload="inference"),
    "intervene": Stage(f"{_PACKAGE}.intervene", ["ensemble"], ["model"], "inference"),
    "select": Stage(f"{_PACKAGE}.select"),
    "attribute": Stage(f"{_PACKAGE}.attribute", ["ensemble"], ["model"], "inference"),
    "diagnose": Stage(f"{_PACKAGE}.diagnose"),
    "early_report": Stage(f"{_PACKAGE}.early_report", task_modules=["terms"]),
    "sources": Stage(f"{_PACKAGE}.sources", task_modules=["model", "reading"], workload="inference"),
    "perturb": Stage(f"{_PACKAGE}.perturb", ["repair.methods"], ["model"], "inference"),
    "quality": Stage(f"{_PACKAGE}.quality", ["repair.methods"], workload="inference"),
    "retrain": Stage(f"{_PACKAGE}.retrain", ["repair.methods"], ["model"], "training"),
    "train_again": Stage(f"{_PACKAGE}.train", ["repair.more_seeds"], ["model"], "training", "run_repeat_stage"),
    "retrain_again": Stage(f"{_PACKAGE}.retrain", ["repair.methods", "repair.more_seeds"], ["model"], "training"),
    "evaluate": Stage(f"{_PACKAGE}.evaluate", task_modules=["model", "probes", "reference"], workload="inference"),
    "compare": Stage(f"{_PACKAGE}.compare"),
    "explain_repair": Stage(f"{_PACKAGE}.explain_repair", task_modules=["model"], workload="inference"),
    "export": Stage(f"{_PACKAGE}.export", task_modules=["reading", "terms"]),
    "report": Stage(f"{_PACKAGE}.report", task_modules=["terms"]),
}
