"""Runs the parts of a method such as `coba+reweight` in turn, each on the training set that the earlier ones left."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from spurless.config.repair_methods import RepairMethod
from spurless.repair.context import RepairContext
from spurless.repair.results import RepairResult


def run_methods(context: RepairContext, methods: Sequence[RepairMethod]) -> RepairResult:
    """Import the module of each of `methods`, run it on `context` and merge the results."""
    result = RepairResult()
    for method in methods:
        module = import_module(f"spurless.repair.{method.module}")
        result = merge_results(result, module.build_spec(update_context(replace(context, method=method), result)))
    return result


def update_context(context: RepairContext, result: RepairResult) -> RepairContext:
    """Return `context` with the training set and the sample weights that `result` leaves."""
    train = result.drop_replaced([*context.train, *result.rows])
    return replace(context, train=train, sample_weights={**context.sample_weights, **result.sample_weights})


def merge_results(first: RepairResult, second: RepairResult) -> RepairResult:
    """Apply `second` after `first`. An edit of a row that `first` added gets that row's `source_id`."""
    source_ids: dict[str | None, str | None] = {row.id: row.source_id for row in first.rows}
    added = [replace(row, source_id=source_ids.get(row.source_id, row.source_id)) for row in second.rows]
    weights = {key: weight * first.sample_weights.get(key, 1) for key, weight in second.sample_weights.items()}
    return RepairResult(
        second.drop_replaced(first.rows) + added,
        first.attempts + second.attempts,
        sample_weights=first.sample_weights | weights,
        logit_offsets=first.logit_offsets | second.logit_offsets,
        initial_weights="pretrained" if "pretrained" in (first.initial_weights, second.initial_weights) else "auto",
    )
