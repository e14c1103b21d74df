"""Scores with bootstrap intervals. All models share the resamples, so their differences are paired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spurless.evaluation.predictions import Prediction
from spurless.evaluation.scores import Metric

BootstrapSamples = NDArray[np.float64]  # A score on the original rows, followed by its value on each resample.
_RESAMPLE_BATCH_SIZE = 100


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


def compute_interval(samples: BootstrapSamples, minimum: float = -1.0) -> Interval:
    """Return the 95% interval of `samples`, clipped below at `minimum`: 0 for a score, -1 for a difference."""
    low, high = np.quantile(samples[1:], [0.025, 0.975]).clip(minimum, 1)
    return Interval(float(samples[0]), float(low), float(high))


def aggregate_seeds(by_seed: Sequence[BootstrapSamples], seed: int) -> BootstrapSamples:
    """Return the mean of `by_seed`, with a Student's t variate times its standard error added to each resample.

    Resampling three seeds would understate their variance. The added term is linear in the scores and uses the same
    `seed` for all models, so differences stay paired by seed.
    """
    samples, count, rng = np.array(by_seed), len(by_seed), np.random.default_rng([seed, len(by_seed)])
    mean: BootstrapSamples = samples.mean(0)
    noise = rng.standard_normal((len(mean) - 1, count)) @ (samples[:, 0] - mean[0])
    mean[1:] += noise / np.sqrt(count * rng.chisquare(count - 1, len(noise)))
    return mean


def compute_bootstrap_scores[Model](
    rows: Sequence[Prediction], metrics: Mapping[Model, Mapping[str, Metric]], resamples: int, seed: int
) -> dict[Model, dict[str, BootstrapSamples]]:
    """Return samples of `metrics`, by model and name. Each of their `rows` is resampled with its revisions."""
    clusters, cluster_indices = np.unique([row.source_id or row.row_id for row in rows], return_inverse=True)
    parts = {m: {name: [f(np.ones((1, len(rows))))] for name, f in named.items()} for m, named in metrics.items()}
    rng, probabilities = np.random.default_rng(seed), np.full(len(clusters), 1 / len(clusters))
    for offset in range(0, resamples, _RESAMPLE_BATCH_SIZE):
        counts = rng.multinomial(len(clusters), probabilities, min(_RESAMPLE_BATCH_SIZE, resamples - offset))
        weights = np.asfortranarray(counts[:, cluster_indices], dtype=float)  # The order that sparse products read.
        for model, named in metrics.items():
            for name, metric in named.items():
                parts[model][name].append(metric(weights))
    return {model: {name: np.concatenate(values) for name, values in named.items()} for model, named in parts.items()}
