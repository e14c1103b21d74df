"""Rows in which the shortcuts are absent, or predict the wrong label."""

from collections.abc import Sequence

from spurless.examples import Example
from spurless.features.association import Association, get_alignment
from spurless.features.base import Feature, remove_features
from spurless.models.windows import Encoder, find_windows
from spurless.seeding import create_rng

type Shortcuts = Sequence[Association]

NO_SHORTCUT, MISLEADING_SHORTCUT = "no shortcut", "shortcut disagrees"


def remove_shortcuts(rows: Sequence[Example], features: Sequence[Feature]) -> list[Example]:
    """Return `rows`, under the same ids, with `features` removed."""
    # Properties of a whole text come first, since removing a span can hide them. Long phrases precede their parts.
    ordered = sorted(features, key=lambda feature: (bool(feature.padding), -feature.name.count(" ")))
    return [row.replace_texts(remove_features(row.texts, ordered)) for row in rows]


def exclude_substituted(features: Sequence[Feature], insertions: Sequence[Feature]) -> list[Feature]:
    """Return `features`, less the values of `insertions`: "she" must stay in a row for "he" to replace it."""
    inserted = {(feature.name, feature.segment) for feature in insertions}
    return [feature for feature in features if (feature.name, feature.segment) not in inserted]


def build_counter_rows(
    rows: Sequence[Example], shortcuts: Shortcuts, removable: Sequence[Feature], encode: Encoder, seed: int
) -> list[Example]:
    """Insert into each of `rows` one of the `shortcuts` of another label, and remove its label's `removable` ones.

    A row whose label no shortcut opposes is omitted.
    """
    edits, inputs, insertions = [], [], []
    for row in rows:
        if opposing := [item.feature for item in shortcuts if row.label not in item.labels and item.feature.can_insert]:
            agreeing = [item.feature for item in shortcuts if row.label in item.labels and item.feature in removable]
            edits.append((row, rng := create_rng(seed, row.id, "counter")))
            insertions.append([rng.choice(opposing)])
            inputs.append(remove_features(row.texts, exclude_substituted(agreeing, insertions[-1])))
    windows = find_windows(encode, inputs, insertions)
    return [
        row.derive_example(window.replace_texts(feature.insert_into(window.texts, rng)), f"added '{feature.name}'")
        for (row, rng), [feature], window in zip(edits, insertions, windows, strict=True)
    ]


def get_group_name(row: Example, shortcuts: Shortcuts) -> str:
    """Return the group of `row`: its label, and whether the `shortcuts` that it contains agree with that label."""
    alignment = get_alignment(row, shortcuts)
    return f"{row.label}, {NO_SHORTCUT if alignment == 'absent' else f'shortcut {alignment}'}"
