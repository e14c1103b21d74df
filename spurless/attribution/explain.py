"""The registry of attribution methods, and functions that run them on a shard of rows."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spurless.attribution import integrated_gradients, lime, results
from spurless.attribution.results import Explanation, Faithfulness, Importance, WordScores
from spurless.config.schema import AttributeSettings
from spurless.examples import Example
from spurless.models.interface import TaskModel, TextClassifier
from spurless.seeding import create_rng
from spurless.text.tokenization import find_tokens, remove_spans

_TOP_FRACTION = 0.2


class AttributionMethod(NamedTuple):
    attribute_rows: Callable[[TaskModel, Sequence[Example], AttributeSettings, int], list[Importance]]
    batch_size: int  # The row count that fills its batches. `spurless explain` prints at this interval.


ATTRIBUTION_METHODS = {
    "ig": AttributionMethod(integrated_gradients.attribute_rows, batch_size=64),
    "lime": AttributionMethod(lime.attribute_rows, batch_size=1),
}


def explain_rows(
    model: TaskModel, rows: Sequence[Example], settings: AttributeSettings, seed: int
) -> list[Explanation]:
    """Attribute `rows` by every method, and measure the faithfulness of each ranking and of a random one."""
    explanations = []
    for row, importance in zip(rows, _run_methods(model, rows, [*ATTRIBUTION_METHODS], settings, seed), strict=True):
        rankings = {name: results.rank_words(result.scores) for name, result in importance.items()}
        rankings["random"] = create_rng(seed, row.texts).sample(sorted(rankings["ig"]), len(rankings["ig"]))
        explanations.append(Explanation(row.id, importance, measure_faithfulness(model, row, rankings)))
    return explanations


def compute_combined_scores(
    model: TaskModel, rows: Sequence[Example], methods: Sequence[str], settings: AttributeSettings, seed: int
) -> list[WordScores]:
    """Return the normalized word scores of each of `rows`, averaged over `methods`."""
    importances = _run_methods(model, rows, methods, settings, seed)
    return [results.normalize_scores_by_method(importance)[results.COMBINED] for importance in importances]


def _run_methods(
    model: TaskModel, rows: Sequence[Example], methods: Sequence[str], settings: AttributeSettings, seed: int
) -> list[dict[str, Importance]]:
    by_method = [ATTRIBUTION_METHODS[name].attribute_rows(model, rows, settings, seed) for name in methods]
    return [dict(zip(methods, row_results, strict=True)) for row_results in zip(*by_method, strict=True)]


def measure_faithfulness(
    model: TextClassifier, row: Example, rankings: dict[str, list[int]]
) -> dict[str, Faithfulness]:
    """Return the comprehensiveness and sufficiency (DeYoung et al., 2020) of each of `rankings` of `row`'s words."""
    words, inputs = find_tokens(row.texts), [row.texts]
    for ranking in rankings.values():
        top_count = math.ceil(_TOP_FRACTION * len(ranking))
        for retained in (set(ranking[top_count:]), set(ranking[:top_count])):
            inputs.append(remove_spans(row.texts, [word for index, word in enumerate(words) if index not in retained]))
    original, *ablated = model.predict_label_probabilities(inputs, [row.label] * len(inputs))
    drops = [original - probability for probability in ablated]
    return dict(zip(rankings, map(Faithfulness, drops[::2], drops[1::2], strict=True), strict=True))
