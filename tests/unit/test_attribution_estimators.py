"""IG's quadrature and LIME's sampling, on functions with known exact results."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lime.lime_text import LimeTextExplainer
from scipy.special import expit
from sklearn.linear_model import Ridge

from spurless.attribution.lime import estimate_word_weights
from spurless.attribution.quadrature import AdaptiveIntegral


def integrate_path(function, tolerance=0.1, max_points=192):
    integral = AdaptiveIntegral(5, max_points, tolerance)
    while integral.pending_alphas:
        integral.points |= {alpha: function(alpha) for alpha in integral.pending_alphas}
        integral.update_estimate()
    return integral


@given(st.floats(0.05, 0.95), st.floats(5, 300), st.floats(2, 10), st.floats(-2, 2))
def test_adaptive_integral_with_steep_sigmoid_attributes_it_to_its_token(midpoint, sharpness, height, drift):
    def evaluate_path(alpha):
        sigmoid = expit(sharpness * (alpha - midpoint))
        return height * sigmoid + drift * alpha, np.array([height * sharpness * sigmoid * (1 - sigmoid), drift])

    integral = integrate_path(evaluate_path)
    expected = [evaluate_path(1)[0] - evaluate_path(0)[0] - drift, drift]
    assert math.dist(integral.token_scores, expected) <= 0.1 * math.hypot(*expected)
    assert len(integral.points) <= 30


def test_adaptive_integral_with_smooth_path_adds_no_points():
    integral = integrate_path(lambda alpha: (alpha**3 + alpha, np.array([3 * alpha**2, 1])))
    assert len(integral.points) == 5 and integral.token_scores == pytest.approx([1, 1])


@pytest.mark.parametrize("max_points", [6, 1024])
def test_adaptive_integral_with_discontinuity_terminates_and_reports_the_error(max_points):
    integral = integrate_path(lambda alpha: (float(alpha > 0.3), np.zeros(2)), max_points=max_points)
    assert len(integral.points) <= max_points and integral.error == 1


def test_adaptive_integral_with_nan_scores_adds_no_points():
    assert len(integrate_path(lambda _: (math.nan, np.full(2, math.nan))).points) == 5


def make_interaction_model(word_count):
    rng = np.random.default_rng(word_count)
    value, attention = rng.normal(size=word_count) * 4, np.exp(rng.normal(size=word_count))
    return lambda masks: expit(masks @ (attention * value) / (masks @ attention + 1))


def run_reference_lime(function, word_count, samples, seed):
    def predict_probabilities(texts):
        return function(np.array([np.isin(range(word_count), list(map(int, text.split()))) for text in texts]))[:, None]

    explanation = LimeTextExplainer(feature_selection="none", random_state=seed).explain_instance(
        " ".join(map(str, range(word_count))),
        predict_probabilities,
        labels=(0,),
        num_features=word_count,
        num_samples=samples,
    )
    return [weight for _, weight in sorted((int(word), weight) for word, weight in explanation.as_list(0))]


@pytest.mark.parametrize("word_count", [12, 40])
def test_estimate_word_weights_with_fewer_evaluations_is_more_accurate_than_reference_lime(word_count):
    function = make_interaction_model(word_count)
    limit = run_reference_lime(function, word_count, 20_000, seed=9)
    estimates = [estimate_word_weights(word_count, 1000, function, seed) for seed in range(3)]
    reference_estimates = [run_reference_lime(function, word_count, 1000, seed) for seed in range(3)]
    assert sum(math.dist(weights, limit) for weights, _ in estimates) < sum(
        math.dist(weights, limit) for weights in reference_estimates
    )
    assert all(evaluation_count <= 600 for _, evaluation_count in estimates)


@given(st.integers(2, 5))
def test_estimate_word_weights_with_short_text_equals_the_regression_over_all_masks(word_count):
    masks = np.array(list(itertools.product([0, 1], repeat=word_count))[:-1])
    sizes = masks.sum(1)
    kernel_weights = LimeTextExplainer().base.kernel_fn(100 * (1 - np.sqrt(sizes / word_count)))
    draw_counts = 50_000 / word_count / np.array([math.comb(word_count, size) for size in sizes])
    masks, weights = np.vstack([masks, np.ones(word_count)]), np.append(kernel_weights * draw_counts, 1.25)
    expected = Ridge().fit(masks, make_interaction_model(word_count)(masks), weights).coef_
    assert estimate_word_weights(word_count, 5000, make_interaction_model(word_count), seed=0)[0] == pytest.approx(
        expected, abs=0.02
    )


def test_estimate_word_weights_with_constant_model_returns_zeros():
    assert estimate_word_weights(30, 100, lambda masks: np.full(len(masks), 0.7), seed=0)[0] == pytest.approx([0] * 30)
