"""Decides whether a feature should matter for its label: by the default for its kind, or else by a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from spurless.config.label_descriptions import LabelDescriptions
from spurless.config.settings import Settings
from spurless.diagnosis.results import RelevanceJudgment
from spurless.examples import Example
from spurless.execution.executor import Executor, Loader
from spurless.features.association import Association
from spurless.judge.defaults import judge_by_default, may_be_topic
from spurless.judge.language_model_judge import judge_by_language_model
from spurless.llm.cached import LanguageModel
lazy from spurless.judge.encoder_judge import EncoderJudge


def judge_relevance(
    associations: Sequence[Association],
    train: list[Example],
    descriptions: LabelDescriptions,
    settings: Settings,
    executor: Executor,
) -> list[RelevanceJudgment]:
    """Judge each of `associations` from its rows in `train` and the label `descriptions`, with `settings.judge`."""
    with_default = [association for association in associations if association.feature.topics is not None]
    defaults = {association: judge_by_default(association, train, descriptions) for association in with_default}
    queries = [
        item
        for item in associations
        if item not in defaults or (defaults[item].relevance == "irrelevant" and may_be_topic(item, descriptions))
    ]
    if settings.judge.by == "language_model":
        answers = judge_by_language_model(queries, train, descriptions, LanguageModel(settings, executor.run))
    else:
        sources = (settings.judge.entailment_model, settings.judge.embedding_model)
        loader = Loader(partial(EncoderJudge, train, descriptions, settings.batch_tokens), *sources)
        answers = executor.map(loader, EncoderJudge.judge_all, queries, shard_size=32, description="judging")
    judgments = dict(zip(queries, answers, strict=True))
    return [_combine_judgments(defaults.get(item), judgments.get(item)) for item in associations]


def _combine_judgments(default: RelevanceJudgment | None, answer: RelevanceJudgment | None) -> RelevanceJudgment:
    """Return `default`, unless there is none or a model's `answer` casts doubt on it."""
    if default and answer and answer.relevance != "irrelevant" and not answer.abstained:
        return replace(answer, relevance="unsure", reason="It names an identity, but the label may be about that.")
    judgment = default or answer
    assert judgment
    return judgment
