"""Adaptive quadrature along the Integrated Gradients path. Alpha is 0 at the baseline and 1 at the input."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]

_MIN_ERROR_SCALE = 0.5  # The lower bound, in log-odds, of the denominator of a relative error.
_BISECTION_THRESHOLD = 0.5  # Intervals with this fraction of the largest error are bisected together, to fill batches.


def compute_completeness_error(total: float, delta: float) -> float:
    """Return the relative difference between the `total` of the attributions and the `delta` of the model's score."""
    return abs(total - delta) / max(abs(delta), _MIN_ERROR_SCALE)


class AdaptiveIntegral:
    """A model's score mostly changes in one short interval of the path, which only a fine fixed grid would resolve.

    Each point has the score as well as its slope, so the error of every interval can be estimated.
    """

    def __init__(self, initial_point_count: int, max_point_count: int, tolerance: float) -> None:
        self._max_point_count, self._tolerance = max_point_count, tolerance
        self.pending_alphas: list[float] = np.linspace(0, 1, initial_point_count).tolist()  # Empty when finished.
        self.points: dict[float, tuple[float, Floats]] = {}  # By alpha: the score, and each token's slope.
        self.token_scores: Floats = np.zeros(0)
        self.error = 0.0

    def update_estimate(self) -> None:
        """Recompute `token_scores`, `error` and `pending_alphas`. Call when `points` has every pending alpha."""
        alphas = np.array(sorted(self.points))
        scores, slopes = map(np.array, zip(*(self.points[alpha] for alpha in alphas), strict=True))
        widths = np.diff(alphas)
        correction = _compute_cubic_correction(widths, slopes)
        areas = widths[:, None] * (slopes[:-1] + slopes[1:]) / 2 + correction  # (intervals, tokens)
        self.token_scores = areas.sum(0)
        self.error = compute_completeness_error(float(areas.sum()), float(scores[-1] - scores[0]))
        errors = np.abs(np.diff(scores) - areas.sum(1)) + np.linalg.norm(correction, axis=1)
        total_error = float(np.linalg.norm(errors)) / max(float(np.linalg.norm(self.token_scores)), _MIN_ERROR_SCALE)
        new_count = self._max_point_count - len(alphas) if max(total_error, self.error) > self._tolerance else 0
        indices = [i for i in np.argsort(-errors)[:new_count] if errors[i] >= _BISECTION_THRESHOLD * errors.max()]
        midpoints = (float(alphas[index] + widths[index] / 2) for index in indices)
        self.pending_alphas = [midpoint for midpoint in midpoints if midpoint not in self.points]


def _compute_cubic_correction(widths: Floats, slopes: Floats) -> Floats:
    """Return what a cubic adds to the trapezoid rule in each interval. SciPy's splines take a second to import."""
    alphas = np.concatenate([[0], widths.cumsum()])
    curvatures = np.gradient(slopes, alphas, axis=0, edge_order=min(2, len(widths)))  # type: ignore[call-overload]
    return np.asarray(-(widths[:, None] ** 2) * np.diff(curvatures, axis=0) / 12)
