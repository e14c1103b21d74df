"""Synthetic shortcuts and a shuffled-label control, for benchmarks and self-tests."""

from collections.abc import Sequence
from dataclasses import replace

from spurless.config.schema import PlantedShortcutSettings
from spurless.errors import SpurlessError
from spurless.examples import Example, shuffle_rows
from spurless.features.association import Association
from spurless.features.phrases import Phrase
from spurless.seeding import create_rng


def _get_phrase(plant: PlantedShortcutSettings, rows: Sequence[Example]) -> Phrase:
    """Return the phrase of `plant`. In a pair, it is inserted into the second text."""
    return Phrase(plant.phrase, len(rows[0].texts) - 1, plant.position)


def build_planted_association(plant: PlantedShortcutSettings, rows: Sequence[Example]) -> Association:
    """Return the association that `plant` creates. Raise unless its labels are a proper subset of those of `rows`."""
    phrase = _get_phrase(plant, rows)
    if not phrase.keys:
        raise SpurlessError(f"data.plant: the phrase {plant.phrase!r} has no word or symbol.")
    labels = {row.label for row in rows}
    if not set(plant.labels) < labels:
        raise SpurlessError(f"data.plant: the labels of {plant.phrase!r} must be some, not all, of {sorted(labels)}.")
    return Association(phrase, plant.labels)


def plant_phrases(rows: list[Example], plants: Sequence[PlantedShortcutSettings], seed: int) -> list[Example]:
    """Return `rows` with the phrase of each of `plants` inserted at its coverage and strength."""
    if not rows:
        return rows
    rows, phrases = list(rows), [_get_phrase(plant, rows) for plant in plants]
    for plant, phrase in zip(plants, phrases, strict=True):
        selected_ids = _select_row_ids(rows, plant, seed)
        for index, row in enumerate(rows):
            if row.id in selected_ids:
                rng = create_rng(seed, row.id, phrase.name)
                rows[index] = row.replace_texts(phrase.insert_into(row.texts, rng, protected=phrases))
    return rows


def _select_row_ids(rows: list[Example], plant: PlantedShortcutSettings, seed: int) -> set[str]:
    total_count = round(plant.coverage * len(rows))
    matching_count = round(plant.strength * total_count)
    other_count = total_count - matching_count
    shuffled_rows = shuffle_rows(rows, "plant", plant.phrase, seed)
    matching_ids = [row.id for row in shuffled_rows if row.label in plant.labels]
    other_ids = [row.id for row in shuffled_rows if row.label not in plant.labels]
    if matching_count > len(matching_ids) or other_count > len(other_ids):
        raise SpurlessError(
            f"data.plant: {plant.phrase!r} needs {matching_count} rows of {list(plant.labels)} and {other_count} others"
            f", but there are {len(matching_ids)} and {len(other_ids)}. Lower its coverage or change its labels."
        )
    return {*matching_ids[:matching_count], *other_ids[:other_count]}


def shuffle_labels(rows: list[Example], seed: int) -> list[Example]:
    """Return `rows` with their labels permuted."""
    donors = shuffle_rows(rows, "labels", seed)
    return [replace(row, label=donor.label) for row, donor in zip(rows, donors, strict=True)]
