"""Verifies the labels of rewritten rows. The audited model is never used for this, since it has the shortcuts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from scipy.special import expit

from spurless.config.label_descriptions import LabelDescriptions, get_label_description
from spurless.config.settings import Settings
from spurless.data.schema import DatasetSchema
from spurless.errors import SpurlessError
from spurless.examples import Example, Texts
from spurless.execution.executor import Executor, Loader, ShardFunction
from spurless.judge import prompts
from spurless.llm.cached import LanguageModel
from spurless.models.hub import read_classifier_labels
from spurless.text.tokenization import tokenize_normalized
lazy from spurless.judge.encoders import EntailmentModel, PairClassifier

_MAX_COMPARED_LABELS = 4  # With more labels than this, a query compares only its claimed label and its alternative.
_MAX_TOKENS = 512


class LabelQuery(NamedTuple):
    texts: Texts
    label: str
    alternative_label: str  # The most probable label other than `label`.


class LabelJudge(Protocol):
    def compute_confidences(self, queries: Sequence[LabelQuery]) -> list[float]:
        """Return, for each of `queries`, the confidence that its texts have its label."""


def create_label_judge(
    settings: Settings, train: Sequence[Example], source: LabelDescriptions, model: LanguageModel, executor: Executor
) -> LabelJudge:
    """Create the judge of `settings.judge` for the labels and input shape of `train`, as `source` describes them."""
    schema = DatasetSchema.from_rows(train)
    descriptions = {label: get_label_description(label, source) or label for label in schema.labels}
    if settings.judge.by == "language_model":
        return _LanguageModelJudge(model, source.description, descriptions)
    return (_PairJudge if schema.has_text_pairs else _EntailmentJudge)(settings, descriptions, executor)


def _get_options(query: LabelQuery, descriptions: dict[str, str]) -> list[str]:
    """Return the `descriptions` of the labels to compare for `query`, the claimed label first."""
    labels = list(descriptions) if len(descriptions) <= _MAX_COMPARED_LABELS else [query.alternative_label]
    return [descriptions[label] for label in dict.fromkeys([query.label, *labels])]


def _create_predictor[Result](
    model_class: type, source: str, function: ShardFunction[Any, Texts, Result], settings: Settings, executor: Executor
) -> Callable[[Sequence[Texts]], list[Result]]:
    loader = Loader[Any](partial(model_class, batch_tokens=settings.batch_tokens, max_tokens=_MAX_TOKENS), source)
    return partial(executor.map, loader, function, shard_size=256, description="checking labels")


def _predict_entailment(model: EntailmentModel, cases: Sequence[Texts]) -> list[float]:
    return list(map(float, expit(model.compute_log_odds(*zip(*cases, strict=True)))))


def _classify_pairs(model: PairClassifier, pairs: Sequence[Texts]) -> list[list[float]]:
    return [row.tolist() for row in model.predict_probabilities(pairs)]


class _EntailmentJudge:
    def __init__(self, settings: Settings, descriptions: dict[str, str], executor: Executor) -> None:
        source, self._descriptions = settings.judge.entailment_model, descriptions
        self._predict = _create_predictor(EntailmentModel, source, _predict_entailment, settings, executor)
        self._cache: dict[tuple[str, str], float] = {}

    def compute_confidences(self, queries: Sequence[LabelQuery]) -> list[float]:
        """With few labels, return the probability that only the claimed one is entailed; a text with none fails too."""
        groups = [[(query.texts[0], option) for option in _get_options(query, self._descriptions)] for query in queries]
        if misses := list(dict.fromkeys(case for cases in groups for case in cases if case not in self._cache)):
            self._cache.update(zip(misses, self._predict(misses), strict=True))
        rows = [[self._cache[case] for case in cases] for cases in groups]
        if len(self._descriptions) > _MAX_COMPARED_LABELS:
            # Related topics partly entail each other, so the claimed one need only be probable and far ahead.
            return [_compute_posterior(claimed, others) if claimed > 0.5 else claimed for claimed, *others in rows]
        return [claimed * (1 - max(others, default=0)) for claimed, *others in rows]


def _compute_posterior(claimed: float, others: Sequence[float]) -> float:
    """Return the probability of the `claimed` label, given that exactly one of it and the best of `others` holds."""
    alternative = max(others, default=1 - claimed)
    exclusive = claimed * (1 - alternative)
    return exclusive and exclusive / (exclusive + alternative * (1 - claimed))


class _PairJudge:
    def __init__(self, settings: Settings, descriptions: dict[str, str], executor: Executor) -> None:
        source = settings.judge.pair_model
        self._columns = map_pair_labels(source, descriptions)
        self._predict = _create_predictor(PairClassifier, source, _classify_pairs, settings, executor)

    def compute_confidences(self, queries: Sequence[LabelQuery]) -> list[float]:
        """Return the probability of each claimed label in `queries`."""
        pairs = list(dict.fromkeys(query.texts for query in queries))
        probabilities = dict(zip(pairs, self._predict(pairs), strict=True))
        return [probabilities[query.texts][self._columns[query.label]] for query in queries]


def map_pair_labels(source: str, descriptions: dict[str, str]) -> dict[str, int]:
    """Map each label in `descriptions` to a class index of the model `source`; relations cannot be judged zero-shot."""
    indices = {tokenize_normalized(name): index for index, name in enumerate(read_classifier_labels(source))}
    columns = {
        label: indices.get(tokenize_normalized(label), indices.get(tokenize_normalized(description)))
        for label, description in descriptions.items()
    }
    if unknown_labels := [label for label, column in columns.items() if column is None]:
        raise SpurlessError(
            f"judge.pair_model: {source!r} cannot check flips to {unknown_labels[:5]}, since it has no such classes. "
            "Name a classifier that has them and never saw this data, or set judge.by to language_model."
        )
    return {label: column for label, column in columns.items() if column is not None}


class _LanguageModelJudge:
    def __init__(self, model: LanguageModel, task_description: str | None, descriptions: dict[str, str]) -> None:
        self._model, self._task_description, self._descriptions = model, task_description, descriptions

    def compute_confidences(self, queries: Sequence[LabelQuery]) -> list[float]:
        """Return 1 or 0 for each of `queries`. The options are sorted, so their order does not leak the claim."""
        options = [sorted(_get_options(query, self._descriptions)) for query in queries]
        replies = prompts.query_labels(self._model, self._task_description, [query.texts for query in queries], options)
        return [float(reply == self._descriptions[query.label]) for query, reply in zip(queries, replies, strict=True)]
