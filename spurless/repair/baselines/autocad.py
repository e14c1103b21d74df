"""AutoCAD (Wen et al., 2022): gradients select spans, an infiller rewrites them, and the classifier filters."""

import math
from collections.abc import Sequence

import torch

from spurless.attribution.alignment import aggregate_token_scores
from spurless.attribution.results import rank_words
from spurless.data.schema import DatasetSchema
from spurless.examples import Example, subsample_rows
from spurless.models.batching import batch_by_token_count
from spurless.repair.baselines.infiller import MAX_MASKED_SPANS, Infiller, fill_spans, mask_spans
from spurless.repair.context import RepairContext
from spurless.repair.results import Attempt, AttemptOutcome, RepairResult
from spurless.text.tokenization import TokenSpan, find_tokens, is_symbol
from spurless.training.checkpoints import PeriodicCheckpoint
from spurless.training.fine_tuning import fine_tune
from spurless.training.plan import TrainingPlan

_LEARNING_RATE, _VALIDATION_ROW_COUNT = 5e-4, 100


def build_spec(context: RepairContext) -> RepairResult:
    """Train the infiller, and refill the salient spans of `context.sources` under their target labels."""
    infiller, rows = _train_infiller(context), context.source_rows
    labels, spans_by_row = [source.target_label for source in context.sources], _find_salient_spans(rows, context)
    inputs = [mask_spans(row.texts, spans)[0] for row, spans in zip(rows, spans_by_row, strict=True)]
    infills = infiller.generate_infills(inputs, labels)
    attempts = list(map(_build_attempt, rows, labels, spans_by_row, infills, strict=True))
    # As published, the baseline is the filter, though it rejects the rows that it would learn most from.
    evaluations = context.baseline.evaluate_rows([Example("", attempt.texts, attempt.label) for attempt in attempts])
    checked = [
        attempt.record_check(evaluation.probability, evaluation.correct) if attempt.outcome == "kept" else attempt
        for attempt, evaluation in zip(attempts, evaluations, strict=True)
    ]
    return context.build_result(checked, "infilled")


def _train_infiller(context: RepairContext) -> Infiller:
    def mask_rows(rows: Sequence[Example]) -> list[Example]:
        spans_by_row = _find_salient_spans(rows, context)
        return [row.replace_texts(mask_spans(row.texts, spans)) for row, spans in zip(rows, spans_by_row, strict=True)]

    settings, seed, directory = context.settings, context.seed, context.executor.directory
    train = subsample_rows(context.train, settings.autocad.steps * settings.train.batch_size, seed)
    labels, runtime = DatasetSchema.from_rows(train).labels, context.baseline.runtime
    infiller = Infiller(settings.autocad.model, labels, context.label_descriptions, runtime)
    validation = subsample_rows(list(context.validation_rows), _VALIDATION_ROW_COUNT, seed, min_rows_per_class=1)
    validation, plan = mask_rows(validation), TrainingPlan(mask_rows(train), settings.autocad.steps, _LEARNING_RATE)
    checkpoints = PeriodicCheckpoint(directory, settings.execution.checkpoint_seconds) if directory else None
    # Each further device would repeat the whole method, and not only its training.
    single_device_settings = settings.train.model_copy(update={"devices": 1})
    fine_tune(infiller, plan, validation, single_device_settings, seed, checkpoints=checkpoints)
    return infiller


def _build_attempt(row: Example, label: str, spans: list[TokenSpan], infill: str) -> Attempt:
    texts = fill_spans(row.texts, spans, infill)
    outcome: AttemptOutcome = "unparseable" if texts is None else "unchanged" if texts == row.texts else "kept"
    return Attempt(row, label, texts or row.texts, outcome)


def _find_salient_spans(rows: Sequence[Example], context: RepairContext) -> list[list[TokenSpan]]:
    """Select the words of each row's last text with the largest gradient norms under the baseline."""
    model, fraction = context.baseline, context.settings.autocad.masked_share
    encoded, spans = model.encode_inputs([row.texts for row in rows]), {}
    for indices in batch_by_token_count([max(1, len(row)) for row in encoded], model.runtime.batch_tokens):
        batch = model.collate_batch([encoded[index] for index in indices], [rows[index] for index in indices])
        embeddings = model.get_baseline_and_input_embeddings(batch)[1].requires_grad_()
        (gradient,) = torch.autograd.grad(model.compute_log_odds(embeddings, batch).sum(), embeddings)
        for index, norms in zip(indices, gradient.norm(dim=-1).tolist(), strict=True):
            texts, words = rows[index].texts, find_tokens(rows[index].texts)
            ranking = rank_words(aggregate_token_scores(texts, encoded[index], norms[: len(encoded[index])]))
            eligible = [i for i in ranking if words[i].segment == len(texts) - 1 and not is_symbol(words[i].key)]
            count = min(MAX_MASKED_SPANS, math.ceil(fraction * len(eligible)))
            spans[index] = _merge_adjacent_words(words, sorted(eligible[:count]))
    return [spans[index] for index in range(len(rows))]


def _merge_adjacent_words(words: Sequence[TokenSpan], indices: Sequence[int]) -> list[TokenSpan]:
    spans: list[TokenSpan] = []
    for index in indices:
        spans.append(spans.pop()._replace(end=words[index].end) if index - 1 in indices else words[index])
    return spans
