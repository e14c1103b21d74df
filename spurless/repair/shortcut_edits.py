"""Inserts features into training rows, within the baseline's token limit."""

from collections.abc import Sequence

from spurless.examples import Example, Texts
from spurless.features.base import Feature
from spurless.models.windows import find_windows
from spurless.repair.context import RepairContext
from spurless.seeding import create_rng


def insert_features(
    context: RepairContext, rows: Sequence[Example], additions: Sequence[Sequence[Feature]]
) -> list[Texts]:
    """Return the texts of each of `rows` with those of its `additions` that it lacks."""
    edited, indices = [row.texts for row in rows], [index for index, features in enumerate(additions) if features]
    if not indices:
        return edited
    inputs, insertions = [edited[index] for index in indices], [additions[index] for index in indices]
    for index, window in zip(indices, find_windows(context.baseline.encode_inputs, inputs, insertions), strict=True):
        rng, texts = create_rng(context.seed, rows[index].id, index), window.texts
        # Properties of a whole text come last, since inserting a span can undo them.
        for feature in sorted(additions[index], key=lambda feature: not feature.padding):
            if not feature.is_present_in(texts):
                texts = feature.insert_into(texts, rng, protected=additions[index])
        edited[index] = window.replace_texts(texts)
    return edited
