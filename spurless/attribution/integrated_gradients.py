"""Integrated Gradients on word embeddings, through Captum, batched across texts."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from spurless.attribution.alignment import aggregate_token_scores
from spurless.attribution.quadrature import AdaptiveIntegral, Floats, compute_completeness_error
from spurless.attribution.results import Importance
from spurless.config.schema import AttributeSettings
from spurless.examples import Example
from spurless.models.batching import batch_by_token_count
from spurless.models.interface import Batch, DifferentiableModel, EncodedInput

type _Items = list[tuple[EncodedInput, Example]]
type _Result = tuple[Floats, float, int]  # The token scores, the convergence error and the step count.


def attribute_rows(
    model: DifferentiableModel, rows: Sequence[Example], settings: AttributeSettings, seed: int
) -> list[Importance]:
    """Attribute `rows` by adaptive quadrature, or on Captum's fixed grid if `ig_steps` equals `ig_max_steps`."""
    items = list(zip(model.encode_inputs([row.texts for row in rows]), rows, strict=True))
    integrate = _integrate_on_grid if settings.ig_steps == settings.ig_max_steps else _integrate_adaptively
    importances = []
    for (encoded, row), (token_scores, error, step_count) in zip(items, integrate(model, items, settings), strict=True):
        word_scores = aggregate_token_scores(row.texts, encoded, token_scores[: len(encoded)].tolist())
        importances.append(Importance(word_scores, error, step_count, model.baseline_token))
    return importances


def _integrate_adaptively(model: DifferentiableModel, items: _Items, settings: AttributeSettings) -> list[_Result]:
    integrals = [AdaptiveIntegral(settings.ig_steps, settings.ig_max_steps, settings.ig_tolerance) for _ in items]
    while pending := [(index, alpha) for index, integral in enumerate(integrals) for alpha in integral.pending_alphas]:
        for indices, batch in _iter_batches(model, [items[index] for index, _ in pending], model.runtime.batch_tokens):
            points = [pending[index] for index in indices]
            baseline, inputs = model.get_baseline_and_input_embeddings(batch)  # (rows, tokens, width)
            # The slope at alpha is a single IG step that is centred on alpha.
            alphas = inputs.new_tensor([alpha for _, alpha in points])[:, None, None]
            start = baseline + (alphas - 0.5) * (inputs - baseline)
            slopes, scores = _run_captum(model, batch, start, start + (inputs - baseline), steps=1)
            for (index, alpha), score, slope in zip(points, scores.tolist(), slopes, strict=True):
                integrals[index].points[alpha] = score, slope[: len(items[index][0])]
        for index in {index for index, _ in pending}:
            integrals[index].update_estimate()
    return [(integral.token_scores, integral.error, len(integral.points)) for integral in integrals]


def _integrate_on_grid(model: DifferentiableModel, items: _Items, settings: AttributeSettings) -> list[_Result]:
    results, steps = dict[int, _Result](), settings.ig_steps
    # Captum's internal batch is never smaller than its input, so this outer batch is bounded too.
    for indices, batch in _iter_batches(model, items, model.runtime.batch_tokens // steps):
        baseline, inputs = model.get_baseline_and_input_embeddings(batch)
        with torch.no_grad():
            deltas = (model.compute_log_odds(inputs, batch) - model.compute_log_odds(baseline, batch)).tolist()
        attributions, _ = _run_captum(model, batch, baseline, inputs, steps)
        for index, token_scores, delta in zip(indices, attributions, deltas, strict=True):
            results[index] = token_scores, compute_completeness_error(float(token_scores.sum()), delta), steps
    return [results[index] for index in range(len(items))]


def _iter_batches(model: DifferentiableModel, items: _Items, max_tokens: int) -> Iterator[tuple[list[int], Batch]]:
    for indices in batch_by_token_count([max(1, len(encoded)) for encoded, _ in items], max_tokens):
        yield indices, model.collate_batch([items[i][0] for i in indices], [items[i][1] for i in indices])


def _run_captum(
    model: DifferentiableModel, batch: Batch, start: Tensor, end: Tensor, steps: int
) -> tuple[Floats, Tensor]:
    """Return the token attributions from `start` to `end`, (rows, tokens), and the log-odds at the `steps`."""
    scores = []

    def forward(embeddings: Tensor, *fields: Tensor) -> Tensor:
        score = model.compute_log_odds(embeddings, dict(zip(batch, fields, strict=True)))
        scores.append(score.detach())
        return score

    batch_size = None if steps == 1 else max(len(end), model.runtime.batch_tokens // end.shape[1])
    attributions = IntegratedGradients(forward).attribute(
        end, start, additional_forward_args=tuple(batch.values()), n_steps=steps, internal_batch_size=batch_size
    )
    return attributions.sum(-1).cpu().numpy().astype(np.float64), torch.cat(scores)
