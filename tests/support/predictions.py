"""Constructed predictions, for tests of the metrics and of model selection."""

from spurless.evaluation.predictions import Prediction


def make_predictions(model, set_name, pairs):
    """Build the predictions of `model` on `set_name` from (label, prediction) `pairs`."""
    return [
        Prediction(model, set_name, str(index), None, label, label, predicted, label == predicted, 0.5)
        for index, (label, predicted) in enumerate(pairs)
    ]


def make_errors(model, set_name, error_indices, count=1000):
    """Build `count` predictions of the alternating labels "a" and "b", which are wrong at `error_indices`."""
    return make_predictions(
        model, set_name, [("ab"[index % 2], "ab"[(index + (index in error_indices)) % 2]) for index in range(count)]
    )


def make_scored_predictions(model, set_name, pairs):
    """Build predictions from (label, probability of "b") `pairs`. They are "b" from 0.5 on, and else "a"."""
    predictions = []
    for index, (label, score) in enumerate(pairs):
        predicted, probabilities = "b" if score >= 0.5 else "a", (1 - score, score)
        outcome = (label, predicted, label == predicted, probabilities[label == "b"])
        ranking = {"labels": ("a", "b"), "probabilities": probabilities}
        predictions.append(Prediction(model, set_name, str(index), None, label, *outcome, **ranking))
    return predictions
