"""A repair's control: the same changes to the training, applied to random rows so that they target no shortcut."""

from spurless.examples import Example, group_by_label, shuffle_rows
from spurless.features.base import Feature
from spurless.repair.context import RepairContext
from spurless.repair.shortcut_edits import insert_features
from spurless.seeding import create_rng
from spurless.training.spec import TrainingSpec


def build_control(context: RepairContext, spec: TrainingSpec) -> TrainingSpec:
    """Permute the rows of each class of `context.train`, and apply `spec` to each row's counterpart.

    An added row becomes a copy of its source's counterpart, with neutral words in place of the shortcuts that it
    gained. One whose source has another label, or that has no source, becomes a copy of a random row of its label.
    """
    classes, rows_by_id = group_by_label(context.train), {row.id: row for row in context.train}
    counterparts = {
        row.id: other
        for rows in classes.values()
        for row, other in zip(rows, shuffle_rows(rows, "control", context.seed), strict=True)
    }
    sources, placebos = list[Example](), list[list[Feature]]()
    for index, row in enumerate(spec.rows):
        rng, original = create_rng(context.seed, "control", index), rows_by_id.get(row.source_id or "")
        is_copy = original is not None and original.label == row.label
        sources.append(
            counterparts[row.source_id or ""] if is_copy else rng.choice(classes.get(row.label, context.train))
        )
        gained = _find_gained_features(context, original, row) if original and is_copy else []
        placebos.append([feature.sample_edit(sources[-1].texts, context.neutral_words, rng)[1] for feature in gained])
    copies = [
        source.derive_example(texts, "copied at random" if texts == source.texts else "added random words", index)
        for index, (source, texts) in enumerate(zip(sources, insert_features(context, sources, placebos), strict=True))
    ]
    counterparts |= {row.id: copy for row, copy in zip(spec.rows, copies, strict=True)}
    return TrainingSpec(
        copies,
        sample_weights={
            counterparts[key].id: value for key, value in spec.sample_weights.items() if key in counterparts
        },
        logit_offsets={counterparts[key].id: value for key, value in spec.logit_offsets.items() if key in counterparts},
        initial_weights=spec.initial_weights,
    )


def _find_gained_features(context: RepairContext, source: Example, row: Example) -> list[Feature]:
    """Return the shortcuts that `row` has and `source` lacks. A placebo could change a pair's relation or an answer."""
    features = [] if row.is_pair or row.target else context.shortcut_features
    return [item for item in features if item.is_present_in(row.texts) and not item.is_present_in(source.texts)]
