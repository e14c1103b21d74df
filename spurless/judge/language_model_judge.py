"""Judges relevance by asking a language model about a feature in a few of its rows."""

from collections.abc import Sequence

from spurless.config.label_descriptions import LabelDescriptions, get_label_description
from spurless.diagnosis.results import RelevanceJudgment
from spurless.examples import Example, shuffle_rows
from spurless.features.association import Association
from spurless.judge import prompts, rules
from spurless.judge.context import extract_context_window
from spurless.llm.cached import LanguageModel

_MAX_PROMPT_ROWS = 3


def judge_by_language_model(
    associations: Sequence[Association], train: list[Example], descriptions: LabelDescriptions, model: LanguageModel
) -> list[RelevanceJudgment]:
    """Ask `model` about each of `associations` in a few of its rows in `train`, with the label `descriptions`."""
    rows = shuffle_rows(train, "judge")
    cases = [
        (association, (description, *extract_context_window(association.feature, row)))
        for association in associations
        for row in association.find_supporting_rows(rows, _MAX_PROMPT_ROWS)
        if (description := get_label_description(row.label, descriptions))
    ]
    answers = {association: set[str | None]() for association in associations}
    replies = prompts.query_relevance(model, descriptions.description, [case for _, case in cases])
    for (association, _), reply in zip(cases, replies, strict=True):
        answers[association].add(reply)
    return [_aggregate_answers(association, answers[association], descriptions) for association in associations]


def _aggregate_answers(
    association: Association, answers: set[str | None], descriptions: LabelDescriptions
) -> RelevanceJudgment:
    """Combine the language model's `answers` on several rows, which must be unanimous. None is a failed reply."""
    description = get_label_description(association.labels[0], descriptions) or ""
    if not answers:
        return (
            RelevanceJudgment("unsure", rules.NO_ROWS_REASON)
            if description
            else rules.build_abstention(rules.CODED_LABEL_REASON)
        )
    if not (answers := answers - {None}):
        return rules.build_abstention("The language model gave no usable reply for some phrases.")
    if answers == {"yes"}:
        if rules.RESIDUAL_LABEL.search(description) or rules.NEGATED_LABEL.search(description):
            return RelevanceJudgment("unsure", rules.RESIDUAL_REASON)
        return RelevanceJudgment("relevant", "The language model counts it as a reason for the label.")
    if answers == {"no"} and not rules.is_operator(association.feature):
        return RelevanceJudgment("irrelevant", "In no row shown does the language model count it as a reason.")
    return RelevanceJudgment("unsure", "It may be a reason for the label.")
