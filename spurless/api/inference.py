"""`predict` and `explain`: inference with a trained model on unlabelled texts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from os import PathLike
from pathlib import Path
from typing import NamedTuple, get_args

from spurless.api.options import AnyPath
from spurless.config.device import Device, use_device
from spurless.config.schema import AttributeSettings, Precision
from spurless.data.table import MAX_CHARACTERS
from spurless.errors import SpurlessError
from spurless.examples import Example, Texts
from spurless.files import validate_config
from spurless.models.hub import is_solver, read_classifier_labels
from spurless.models.interface import LabelPrediction, RuntimeOptions, TaskModel
from spurless.tasks.registry import TASKS
from spurless.text.tokenization import find_tokens
lazy from spurless.attribution.explain import ATTRIBUTION_METHODS
lazy from spurless.tasks.math.arithmetic.equations import evaluate_equation, from_prefix, to_infix
lazy from spurless.tasks.math.arithmetic.problem_text import parse_problem

_PREDICTION_BATCH_SIZE = 2048
_IG_INITIAL_STEPS, _IG_MAX_STEPS, _IG_TOLERANCE = 5, 192, 0.1


@dataclass(frozen=True)
class Prediction:
    text: str
    label: str
    probability: float
    probabilities: dict[str, float] = field(default_factory=dict, hash=False)
    """By label, in the model's order."""


@dataclass(frozen=True)
class Solution:
    text: str
    equation: str | None
    answer: int | float | None
    probability: float | None
    reason: str | None = None
    """Why `answer` is None. If the solver cannot read the problem, `equation` and `probability` are None too."""


@dataclass(frozen=True)
class WordScore:
    word: str
    start: int
    end: int
    score: float | None
    """Positive in favour of the label; None past the model's length limit."""


@dataclass(frozen=True)
class Explanation:
    text: str
    model: str
    label: str | None
    words: list[WordScore]
    convergence_error: float | None
    reason: str | None = None
    """Why `label` is None: the solver cannot read the problem."""


class _PredictedText(NamedTuple):
    text: str
    segments: Texts
    prediction: LabelPrediction


def predict(
    model: AnyPath, texts: Iterable[str] | str, *, pairs: bool = False, device: Device = "auto"
) -> Iterator[Prediction | Solution]:
    """Stream `model`'s label or equation for each of `texts`. With `pairs`, a tab separates a text's two segments."""
    task_model, is_math = _load_model(model, "auto", device)
    batches = _predict_in_batches(task_model, texts, pairs, is_math, _PREDICTION_BATCH_SIZE)
    return (_build_result(item.text, item.prediction) for batch in batches for item in batch)


def _build_result(text: str, prediction: LabelPrediction) -> Prediction | Solution:
    if prediction.reason:
        return Solution(text, None, None, None, prediction.reason)
    if prediction.target is None:
        return Prediction(text, prediction.label, prediction.probability, prediction.probabilities or {})
    if (value := evaluate_equation(equation := from_prefix(prediction.target))) is None:
        return Solution(text, to_infix(equation), None, prediction.probability, "it divides by zero")
    answer = int(value) if value.denominator == 1 else float(value)
    return Solution(text, to_infix(equation), answer, prediction.probability)


def explain(
    model: AnyPath,
    texts: Iterable[str] | str,
    method: str = "ig",
    *,
    steps: int | None = None,
    samples: int = 1000,
    pairs: bool = False,
    seed: int = 0,
    precision: Precision = "auto",
    device: Device = "auto",
) -> Iterator[Explanation]:
    """Stream the word attributions of `model`'s label for each of `texts`, by `method` ("ig" or "lime").

    Without `steps`, IG adds steps until it converges. `samples` and `seed` apply to LIME; `pairs` is as in `predict`.
    """
    if method not in ATTRIBUTION_METHODS:
        raise SpurlessError(f"The method {method!r} is not one of {list(ATTRIBUTION_METHODS)}.")
    if precision not in get_args(Precision):
        raise SpurlessError(f"The precision {precision!r} is not one of {list(get_args(Precision))}.")
    initial_steps, max_steps = (_IG_INITIAL_STEPS, _IG_MAX_STEPS) if steps is None else (steps, steps)
    ig_values = {"ig_steps": initial_steps, "ig_max_steps": max_steps, "ig_tolerance": _IG_TOLERANCE}
    settings = validate_config(ig_values | {"lime_samples": samples}, AttributeSettings, Path("explain"))
    task_model, is_math = _load_model(model, precision, device)

    def explain_batch(batch: list[_PredictedText]) -> Iterator[Explanation]:
        rows = [Example(text, segments, result.label) for text, segments, result in batch if not result.reason]
        importances = iter(ATTRIBUTION_METHODS[method].attribute_rows(task_model, rows, settings, seed))
        for text, segments, prediction in batch:
            if prediction.reason:
                yield Explanation(text, str(model), None, [], None, prediction.reason)
            else:
                importance = next(importances)
                scores = _build_word_scores(segments, importance.scores)
                yield Explanation(text, str(model), prediction.label, scores, importance.convergence_error)

    batches = _predict_in_batches(task_model, texts, pairs, is_math, ATTRIBUTION_METHODS[method].batch_size)
    return (explanation for batch in batches for explanation in explain_batch(batch))


def _build_word_scores(segments: Texts, scores: list[float | None]) -> list[WordScore]:
    """Pair each token of `segments` with its score. The offsets refer to the whole text, tab included."""
    offsets = (0, len(segments[0]) + 1)
    return [
        WordScore(segments[w.segment][w.start : w.end], offsets[w.segment] + w.start, offsets[w.segment] + w.end, score)
        for w, score in zip(find_tokens(segments), scores, strict=True)
    ]


def _load_model(model: AnyPath, precision: Precision, device: Device) -> tuple[TaskModel, bool]:
    """Return the loaded `model`, and whether it is a solver of word problems."""
    if not isinstance(model, str | PathLike):
        raise SpurlessError(f"model must be a directory or a hub name, not an object of type {type(model).__name__}.")
    source = str(Path(model).expanduser() if str(model).startswith("~/") else model)
    if not (is_math := is_solver(source)):
        read_classifier_labels(source)  # Raises if `source` is not a trained classifier.
    task = TASKS["math" if is_math else "classification"]
    with use_device(device):
        return task.models.load_for_inference(source, RuntimeOptions(precision)), is_math


def _predict_in_batches(
    model: TaskModel, texts: Iterable[str] | str, pairs: bool, is_math: bool, batch_size: int
) -> Iterator[list[_PredictedText]]:
    for batch in batched(enumerate([texts] if isinstance(texts, str) else texts, start=1), batch_size, strict=False):
        inputs = [_parse_problem(text) if is_math else (_split_pair(text, line, pairs), None) for line, text in batch]
        predictions = iter(model.predict_labels([segments for segments, reason in inputs if not reason]))
        yield [
            _PredictedText(text, segments, LabelPrediction("", 0.0, reason=reason) if reason else next(predictions))
            for (_, text), (segments, reason) in zip(batch, inputs, strict=True)
        ]


def _parse_problem(text: str) -> tuple[Texts, str | None]:
    """Return the solver input for `text`, and the parse error, if any."""
    try:
        return (parse_problem(text).text,), None
    except SpurlessError as error:
        return (text,), str(error)


def _split_pair(text: str, number: int, pairs: bool) -> Texts:
    if len(text) > MAX_CHARACTERS:
        raise SpurlessError(f"Text {number} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    if pairs and text.count("\t") != 1:
        raise SpurlessError(f"Text {number} needs exactly one tab, between the two sides of its pair.")
    return tuple(text.split("\t")) if pairs else (text,)
