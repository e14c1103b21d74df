"""LIME's neighbourhood of a text, from about half the model evaluations that plain sampling needs for its accuracy.

Many more masks are drawn than the model can evaluate. It evaluates those with the most regression weight per token,
and a cheap surrogate fitted to them predicts the rest (regression-assisted sampling; Särndal et al., 1992).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

type Masks = NDArray[np.bool_]  # (masks, words); True retains the word.
type Floats = NDArray[np.float64]

_DRAWS_PER_SAMPLE, _MAX_EXTRA_DRAWS = 10, 35_000
_EVALUATED_FRACTION, _EXTRA_EVALUATIONS = 0.55, 40  # The extra ones serve small budgets, where the surrogate is weak.
_OVERHEAD_TOKEN_COUNT = 4
_MAX_SUPPORT_SIZE, _PREDICTION_BATCH_SIZE = 1024, 1024
_KERNEL_GAMMA, _L2_PENALTY, _NEWTON_STEPS = 4.0, 0.1, 6


@dataclass(frozen=True)
class Neighbourhood:
    masks: Masks  # Distinct, by descending number of retained words.
    counts: NDArray[np.int64]  # How often each mask was drawn.
    distances: Floats
    values: Floats  # Unbiased estimates of the model's output; exact if every mask was evaluated.
    evaluation_count: int


def sample_neighbourhood(
    word_count: int,
    sample_count: int,
    kernel: Callable[[Floats], Floats],
    evaluate: Callable[[Masks], Floats],
    rng: np.random.Generator,
) -> Neighbourhood:
    """Draw masks of `word_count` words, `evaluate` at most about `sample_count` of them, and estimate the others."""
    masks, counts = _draw_masks(word_count, min(_DRAWS_PER_SAMPLE * sample_count, sample_count + _MAX_EXTRA_DRAWS), rng)
    fractions = masks.mean(1)
    distances = 100 * (1 - np.sqrt(fractions))  # As in lime: the cosine distance from the full text, in percent.
    weights = counts * kernel(distances)
    # Neyman allocation: a mask's influence on the coefficients, divided by the square root of its cost.
    costs = fractions * word_count + _OVERHEAD_TOKEN_COUNT
    sampling_weights = weights * np.sqrt((fractions * (1 - fractions) + 0.02) / costs) + 0.003 * counts
    budget = min(sample_count, _EVALUATED_FRACTION * sample_count + _EXTRA_EVALUATIONS)
    probabilities = np.minimum(1, sampling_weights / sampling_weights.sum() * budget)
    probabilities[0] = 1
    # Systematic sampling, which stratifies by length.
    indices = np.flatnonzero(np.diff(np.floor(np.concatenate([[0], probabilities.cumsum()]) + rng.random())))
    observed = evaluate(masks[indices])
    values = _predict_with_surrogate(masks, indices, observed, weights[indices] / probabilities[indices])
    values[indices] += (observed - values[indices]) / probabilities[indices]
    return Neighbourhood(masks, counts, distances, values, len(indices))


def _draw_masks(word_count: int, draw_count: int, rng: np.random.Generator) -> tuple[Masks, NDArray[np.int64]]:
    """Return the distinct masks and their counts. As in lime: the full text once, then uniformly many removed words."""
    sizes = np.concatenate([[word_count], np.arange(draw_count - 1) * word_count // (draw_count - 1)])
    masks = rng.permuted(np.arange(word_count) < sizes[:, None], axis=1)
    packed = np.packbits(masks, axis=1)
    _, indices, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    order = np.lexsort((indices, -sizes[indices]))
    return masks[indices[order]], counts[order]


def _predict_with_surrogate(masks: Masks, indices: NDArray[np.intp], observed: Floats, weights: Floats) -> Floats:
    """Predict all `masks` from those `observed` at `indices`: a logistic model, and kernel ridge on its residuals."""
    minimum, value_range = observed.min(), np.ptp(observed)
    if not value_range:
        return np.full(len(masks), minimum)
    inputs = torch.from_numpy(masks).float()  # In torch, since NumPy's threads would contend with the model's.
    train, target = inputs[indices], torch.from_numpy((observed - minimum) / value_range).float()
    coefficients = _fit_logistic_regression(_build_features(train), target, torch.from_numpy(weights / weights.mean()))
    residuals = target - (_build_features(train) @ coefficients).sigmoid()
    # Two masks are similar if they agree on the words with large coefficients.
    word_weights = coefficients[: masks.shape[1]].abs()
    word_weights += 0.3 * word_weights.mean() + 1e-6
    word_weights *= _KERNEL_GAMMA / word_weights.sum()
    stride = -(-len(indices) // _MAX_SUPPORT_SIZE)
    support, batches = train[::stride], inputs.split(_PREDICTION_BATCH_SIZE)
    gram_matrix = _compute_kernel(support, support, word_weights)
    dual_coefficients = torch.linalg.solve(gram_matrix + _L2_PENALTY * torch.eye(len(support)), residuals[::stride])
    interactions = torch.cat([_compute_kernel(batch, support, word_weights) @ dual_coefficients for batch in batches])
    predicted = ((_build_features(inputs) @ coefficients).sigmoid() + interactions).numpy().astype(np.float64)
    return np.asarray(minimum + value_range * predicted)


def _build_features(masks: Tensor) -> Tensor:
    """Return a column per word, then a quadratic in the length. Scaling those columns up reduces their L2 penalty."""
    fraction = masks.mean(1, keepdim=True)
    return torch.cat([masks - fraction, 3 * fraction, 3 * fraction**2, torch.full_like(fraction, 10)], dim=1)


def _fit_logistic_regression(features: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Return the coefficients, by Newton's method. scikit-learn's solvers do not accept a soft `target`."""
    features = features.double()
    coefficients, penalty = features.new_zeros(features.shape[1]), _L2_PENALTY * torch.eye(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        predicted = (features @ coefficients).sigmoid()
        hessian = (features.T * (weights * predicted * (1 - predicted))) @ features + penalty
        gradient = features.T @ (weights * (target - predicted)) - _L2_PENALTY * coefficients
        coefficients += torch.linalg.solve(hessian, gradient)
    return coefficients.float()


def _compute_kernel(left: Tensor, right: Tensor, word_weights: Tensor) -> Tensor:
    """Return exp(-weighted Hamming distance) between each mask of `left` and each of `right`."""
    return ((left * 2 * word_weights) @ right.T).sub_((left @ word_weights)[:, None]).sub_(right @ word_weights).exp_()
