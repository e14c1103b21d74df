"""Scores a baseline and its repairs at any strength. Those with its lower layers compute their output once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from spurless.config import paths
from spurless.examples import Example
from spurless.files import read_json
from spurless.models.interface import RowEvaluation, TaskModel
from spurless.models.interpolation import write_interpolated_model
from spurless.training.record import TrainingRecord
lazy from spurless.models.frozen_layers import ActivationCache


class Variant(NamedTuple):
    directory_index: int  # 0 is the baseline.
    strength: float = 1.0


@contextmanager
def open_model_directory(baseline: Path, retrained: Path, strength: float) -> Iterator[Path]:
    """Yield a directory that holds the model `strength` of the way from `baseline` to `retrained`."""
    if strength == 1:
        yield retrained
        return
    with TemporaryDirectory(prefix="spurless-") as directory:
        write_interpolated_model(baseline, retrained, strength, Path(directory))
        yield Path(directory)


class ModelVariants:
    """Loads one model at a time from `directories`, the baseline's first, so memory does not grow with their number."""

    def __init__(self, load_model: Callable[[Path], TaskModel], *directories: str) -> None:
        self._load_model, self._directories = load_model, list(map(Path, directories))
        records = [read_json(path / paths.TRAINING_RECORD, TrainingRecord) for path in self._directories[1:]]
        counts = [record.frozen_layers for record in records]
        self._cache = ActivationCache(min(filter(None, counts), default=0))
        self._shares_layers = [True, *map(bool, counts)]

    def evaluate_variant(self, variant: Variant, rows: Sequence[Example]) -> list[RowEvaluation]:
        """Evaluate `rows` with the model `variant`."""
        index, strength = variant
        with open_model_directory(self._directories[0], self._directories[index], strength) as directory:
            model = self._load_model(directory)
            with self._cache.attach_network(model.network) if self._shares_layers[index] else nullcontext():
                return model.evaluate_rows(rows)


def evaluate_variants(
    models: ModelVariants, rows: Sequence[Example], variants: Sequence[Variant]
) -> list[tuple[RowEvaluation, ...]]:
    """Return for each of `rows` its evaluation by each of `variants` of `models`; a picklable shard function."""
    return list(zip(*(models.evaluate_variant(variant, rows) for variant in variants), strict=True))
