"""Benchmark cases: a model and a data set, sized for two cores."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.project import ROOT, ScratchProject
from spurless.config import paths
from spurless.config.schema import FileSettings
from spurless.data.catalogue import open_source
from spurless.examples import Example, shuffle_rows

MEMBER, EPOCHS, VALIDATION_ROWS = "member", 2, 100


class NetworkSpec(NamedTuple):
    source: str
    learning_rate: float
    relative_cost: int
    """Relative to MiniLM. The number of explained texts is divided by it."""


class DatasetSpec(NamedTuple):
    catalogue: str
    training_rows: int
    batch_size: int
    max_tokens: int
    ig_texts: int
    lime_texts: int


NETWORKS = {
    "bert": NetworkSpec("sentence-transformers/all-MiniLM-L6-v2", 1e-4, 1),
    "roberta": NetworkSpec("distilbert/distilroberta-base", 5e-5, 3),
    "t5": NetworkSpec("google-t5/t5-small", 3e-4, 3),
}
DATASETS = {
    "sentences": DatasetSpec("sst2", 1600, 32, 128, 96, 12),
    "reviews": DatasetSpec("imdb", 480, 16, 160, 24, 2),
    "pairs": DatasetSpec("snli", 1600, 32, 128, 96, 12),
}


@dataclass(frozen=True)
class Case:
    name: str
    """NETWORK-DATASET, such as `bert-reviews`."""
    directory: Path
    scale: int = 1

    @property
    def network(self) -> NetworkSpec:
        return NETWORKS[self.name.split("-")[0]]

    @property
    def dataset(self) -> DatasetSpec:
        return DATASETS[self.name.split("-")[1]]

    @property
    def model_directory(self) -> Path:
        return self.directory / paths.MEMBERS / MEMBER

    @property
    def _catalogue_path(self) -> Path:
        return ROOT / f"data/catalogue/{self.dataset.catalogue}.yaml"

    def create_project(self, precision: str) -> ScratchProject:
        """Create or reconfigure this case's project for `precision`."""
        network, dataset, project = self.network, self.dataset, ScratchProject(self.directory)
        project.write_params(
            {
                "precision": precision,
                "data.source": self._catalogue_path.relative_to(ROOT).as_posix(),
                "data.max_train_rows": self.scale * dataset.training_rows // min(network.relative_cost, 2),
                "ensemble": {
                    MEMBER: {"model": network.source, "learning_rate": network.learning_rate, "epochs": EPOCHS}
                },
                "repair.member": MEMBER,
                "repair.methods": ["rebalance", "random"],
                "train.batch_size": dataset.batch_size,
                "train.max_tokens": dataset.max_tokens,
                "train.checks": EPOCHS,
                "train.validation_rows": VALIDATION_ROWS,
                "attribute.lime_samples": 1000,
            }
        )
        return project

    def scale_count(self, count: int) -> int:
        """Scale the text count `count` by `self.scale` and the network's cost."""
        return max(1, self.scale * count // self.network.relative_cost)

    def sample_test_rows(self, count: int) -> list[Example]:
        """Sample `count` test rows; the methods were tuned on validation rows."""
        return shuffle_rows(open_source(self._catalogue_path, FileSettings()).splits["test"], "speed")[:count]

    def write_texts(self, count: int) -> Path:
        """Write `count` test texts to a file, one input per line, and return its path."""
        path = self.directory / f"texts-{count}.txt"
        lines = ("\t".join(" ".join(side.split()) for side in row.texts) for row in self.sample_test_rows(count))
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path


def read_scores(path: Path) -> list[list[float]]:
    """Read word scores from `path`, in the format of `spurless explain --json`, which the peers also write."""
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [[word["score"] for word in line["words"] if word["score"] is not None] for line in lines]
