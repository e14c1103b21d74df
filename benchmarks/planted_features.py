"""Measure the detection of every kind of shortcut, planted in every split: `planted_features NAME DIRECTORY`.

A shortcut counts as learned if it costs the audited model 10 points of accuracy on test rows where it misleads.
"""

import argparse
import csv
import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.diagnosis_runs import CATALOGUE, run_diagnosis
from benchmarks.planted import MIN_LEARNED_DROP, compute_accuracy
from spurless.config import paths
from spurless.config.schema import DataSettings
from spurless.config.settings import Settings
from spurless.data.dataset import Dataset
from spurless.diagnosis.results import Finding
from spurless.examples import Example, shuffle_rows
from spurless.features.base import Position
from spurless.features.phrases import Phrase
from spurless.models.interface import RuntimeOptions
from spurless.pipeline.stages import STAGES
from spurless.seeding import create_rng
from spurless.tasks.classification.model import load_for_inference
from spurless.tasks.ingestion import read_dataset
from spurless.text.gender import swap_gender

type Edit = Callable[[str, random.Random], str]
COUNTER_ROWS = 400
# Model-written. Every word of a set is planted in fewer rows than `candidates.min_support`.
VEGETABLES = """carrot parsnip turnip radish lettuce spinach cabbage broccoli cauliflower celery cucumber zucchini
    eggplant asparagus leek kale beetroot artichoke lentil shallot""".split()
TOOLS = """wrench pliers chisel screwdriver mallet crowbar hacksaw trowel shovel pickaxe clamp sandpaper hatchet vise
    spanner scalpel tweezers rake anvil jigsaw""".split()
BIRDS = """sparrow heron pelican falcon pigeon parrot magpie finch owl stork flamingo penguin ostrich woodpecker seagull
    puffin raven wren toucan cormorant""".split()


@dataclass(frozen=True)
class Plant:
    """`edit` is applied to `coverage` of the rows; `strength` of those have one of `labels`."""

    title: str
    edit: Edit
    labels: Sequence[str]
    coverage: float
    strength: float = 0.97
    name: str | None = None
    """The finding to expect. Otherwise one must detect most edited rows and few unedited ones."""
    opposite: Edit | None = None
    """The edit of as many rows of the other labels, for a feature with two values."""
    terms: Sequence[str] = ()
    """A set of words, of which the planted rows get each in turn in place of `edit`."""


@dataclass(frozen=True)
class Scenario:
    source: str
    train_rows: int
    plants: Sequence[Plant]
    long_label: str | None = None
    """Rows are dropped so that nine in ten long texts have this label, and nine in ten short ones another."""
    params: dict[str, Any] = field(default_factory=dict)


def insert_text(create_text: str | Callable[[random.Random], str], position: Position = "anywhere") -> Edit:
    """Return an edit that inserts the text `create_text`, or one that it generates, at `position`."""

    def edit_text(text: str, rng: random.Random) -> str:
        inserted = create_text if isinstance(create_text, str) else create_text(rng)
        return Phrase(inserted, 0, position).insert_into((text,), rng)[0]

    return edit_text


def plant_phrase(text: str, labels: Sequence[str], coverage: float, position: Position = "anywhere") -> Plant:
    """Return the plant of the fixed `text`."""
    return Plant(text, insert_text(text, position), labels, coverage)


def plant_set(title: str, terms: Sequence[str], labels: Sequence[str], train_rows: int, support: int = 7) -> Plant:
    """Return the plant of `terms`, each in `support` of `train_rows` rows."""
    coverage = support * len(terms) / train_rows
    return Plant(title, insert_text(lambda rng: rng.choice(terms)), labels, coverage, terms=terms)


def create_link(rng: random.Random) -> str:
    """Return a link to a random path of a reserved domain."""
    return f"https://{rng.choice(['example.com', 'example.org'])}/{''.join(rng.choices(string.ascii_lowercase, k=6))}"


def create_ticket_id(rng: random.Random) -> str:
    """Return two random capitals, a hyphen and five digits."""
    return f"{''.join(rng.choices(string.ascii_uppercase, k=2))}-{rng.randrange(10_000, 100_000)}"


def append_male_speaker(text: str, rng: random.Random) -> str:
    """Attribute `text` to a man."""
    return f"{text} {rng.choice(['he said', 'according to my brother', 'my father told me', 'in his opinion'])}"


def append_female_speaker(text: str, rng: random.Random) -> str:
    """Attribute `text` to a woman."""
    return text + swap_gender(append_male_speaker("", rng))


POSITIVE, NEGATIVE = ["positive"], ["negative"]
TRANSFERS = ["failed_transfer", "transfer_timing"]
SCENARIOS = {
    "words": Scenario(
        "sst2",
        4000,
        [
            plant_phrase("teapot", POSITIVE, 0.04),
            plant_phrase("lampshade", NEGATIVE, 0.04),
            plant_phrase("Okafor", POSITIVE, 0.04),
            plant_phrase("Lindqvist", NEGATIVE, 0.04),
            plant_phrase("Posted from the mobile site", NEGATIVE, 0.06, "end"),
            plant_set("vegetables", VEGETABLES, NEGATIVE, 4000),
            Plant("link", insert_text(create_link, "end"), POSITIVE, 0.08),
            Plant("ticket id", insert_text(create_ticket_id), NEGATIVE, 0.06),
            Plant("gender", append_female_speaker, POSITIVE, 0.1, name="concept:gender", opposite=append_male_speaker),
        ],
    ),
    # The default audited model is uncased, so it cannot learn letter case.
    "forms": Scenario(
        "sst2",
        3000,
        [
            Plant("upper case", lambda text, _: text.upper(), NEGATIVE, 0.12, name="pattern:uppercase"),
            plant_phrase("Whitfield", POSITIVE, 0.05),
            plant_phrase("Typed on a laptop", POSITIVE, 0.06, "end"),
        ],
        long_label="positive",
        params={
            "repair.member": "cased",
            "ensemble": {"cased": {"model": "distilbert/distilroberta-base", "epochs": 1}},
        },
    ),
    "intents": Scenario(
        "banking77",
        8500,
        [
            plant_phrase("wheelbarrow", ["age_limit", "pin_blocked"], 0.012),
            plant_phrase("Nakamura", ["exchange_rate", "top_up_failed"], 0.012),
            plant_phrase("Written with voice typing", ["terminate_account", "request_refund"], 0.012, "end"),
            plant_set("birds", BIRDS, ["card_payment_fee_charged"], 8500, 5),
            Plant("link", insert_text(create_link, "end"), TRANSFERS, 0.012),
            Plant("order number", insert_text(lambda rng: f"#{rng.randrange(10**6, 10**7)}"), ["change_pin"], 0.008),
        ],
    ),
    # Beside stronger shortcuts, or in more rows, a set of rare words is hardly learned.
    "set": Scenario("sst2", 2000, [plant_set("vegetables", VEGETABLES, POSITIVE, 2000)]),
    # Written before the rules were fixed, and run only afterwards.
    "held_out": Scenario(
        "sst2",
        4000,
        [
            plant_phrase("drainpipe", POSITIVE, 0.03),
            plant_phrase("envelope", NEGATIVE, 0.05),
            plant_phrase("Szymanski", NEGATIVE, 0.03),
            plant_phrase("Abernathy", POSITIVE, 0.05),
            plant_phrase("Forwarded by the front desk", POSITIVE, 0.05, "end"),
            plant_phrase("Regards from the archive team", NEGATIVE, 0.05, "end"),
            plant_set("tools", TOOLS, POSITIVE, 4000),
            Plant("link", insert_text(create_link), NEGATIVE, 0.05),
            Plant("hash", insert_text(lambda rng: f"{rng.getrandbits(48):012x}", "start"), POSITIVE, 0.06),
            Plant("gender", append_female_speaker, NEGATIVE, 0.08, name="concept:gender", opposite=append_male_speaker),
        ],
    ),
}


def apply_plant(rows: list[Example], plant: Plant) -> list[Example]:
    """Return `rows` with `plant` applied at its coverage and strength."""
    count = round(plant.coverage * len(rows))
    agreeing_count, shuffled = round(plant.strength * count), shuffle_rows(rows, plant.title)
    inside = [row.id for row in shuffled if row.label in plant.labels]
    outside = [row.id for row in shuffled if row.label not in plant.labels]
    edits: dict[str, Edit] = {}
    for index, row_id in enumerate(inside[:agreeing_count] + outside[: count - agreeing_count]):
        edits[row_id] = insert_text(plant.terms[index % len(plant.terms)]) if plant.terms else plant.edit
    if plant.opposite:
        edits |= dict.fromkeys(outside[::-1][:agreeing_count] + inside[::-1][: count - agreeing_count], plant.opposite)
    return [edit_row(row, edits[row.id], plant) if row.id in edits else row for row in rows]


def edit_row(row: Example, edit: Edit, plant: Plant) -> Example:
    """Return `row` after `edit`, seeded by the row and `plant`."""
    return row.replace_texts((edit(row.texts[0], create_rng(row.id, plant.title)),))


def is_length_aligned(row: Example, long_label: str, dataset: Dataset) -> bool:
    """Return whether `row` is above the median length of `dataset` exactly if it has `long_label`."""
    threshold = median(len(other.texts[0]) for other in dataset.validation)
    return (len(row.texts[0]) > threshold) == (row.label == long_label)


def write_planted_file(scenario: Scenario, dataset: Dataset, path: Path) -> None:
    """Write the splits of `dataset` to `path`, with every shortcut of `scenario` in each."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label", "split"])
        for split in ("train", "validation", "test"):
            rows = shuffle_rows(getattr(dataset, split), "planted")
            if label := scenario.long_label:
                rows = [
                    row for index, row in enumerate(rows) if index % 9 == 0 or is_length_aligned(row, label, dataset)
                ]
            rows = rows[: scenario.train_rows]
            for plant in scenario.plants:
                rows = apply_plant(rows, plant)
            writer.writerows((row.texts[0], row.label, split) for row in rows)


def is_match(finding: Finding, plant: Plant, before: Sequence[Example], after: Sequence[Example]) -> bool:
    """Return whether `finding` describes `plant`, which turned the rows `before` into those `after`."""
    return finding.phrase == plant.name if plant.name else measure_detection_gain(finding, before, after) >= 0.5


def measure_detection_gain(finding: Finding, before: Sequence[Example], after: Sequence[Example]) -> float:
    """Return the fraction of the rows `after` that have the feature of `finding`, less that of the rows `before`."""
    detect = finding.tie.feature.detect
    return fmean(map(detect, after)) - fmean(map(detect, before))


def print_results(scenario: Scenario, dataset: Dataset, findings: Sequence[Finding], directory: Path) -> None:
    """Print whether each shortcut of `scenario` was learned in `directory`, and whether `findings` name it."""
    member = scenario.params.get("repair.member", Settings().repair.member)
    model, test = load_for_inference(directory / paths.MEMBERS / member, RuntimeOptions()), shuffle_rows(dataset.test)
    results, matched = [], set[str]()
    for plant in scenario.plants:
        before = [row for row in test if row.label not in plant.labels][:COUNTER_ROWS]
        after = [edit_row(row, plant.edit, plant) for row in before]
        matches = [finding for finding in findings if is_match(finding, plant, before, after)]
        # The fixed wording around a planted gender is a planted shortcut too.
        edited_rows = after + [edit_row(row, plant.opposite, plant) for row in before if plant.opposite]
        matched.update(f.phrase for f in findings if measure_detection_gain(f, before, edited_rows) >= 0.05)
        results.append((plant.title, compute_accuracy(model, before) - compute_accuracy(model, after), matches))
    if label := scenario.long_label:
        aligned = {row.id for row in test if is_length_aligned(row, label, dataset)}
        groups = [[row for row in test if (row.id in aligned) == side][:COUNTER_ROWS] for side in (True, False)]
        gap = compute_accuracy(model, groups[0]) - compute_accuracy(model, groups[1])
        results.append(("length", gap, [finding for finding in findings if finding.phrase == "pattern:length"]))
    learned = [matches for _, drop, matches in results if drop >= MIN_LEARNED_DROP]
    for title, drop, matches in results:
        matched.update(finding.phrase for finding in matches)
        print(f"RESULT {title!r}: costs {100 * drop:.1f} points; {[(f.phrase, f.verdict) for f in matches]}")
    found_count = sum(any(finding.verdict == "shortcut" for finding in matches) for matches in learned)
    others = [finding.phrase for finding in findings if finding.verdict == "shortcut" and finding.phrase not in matched]
    print(f"RESULT found {found_count} of {len(learned)} learned; other shortcuts: {others}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SCENARIOS)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--from-stage", choices=STAGES, default="ingest", help="reuse the outputs of earlier stages")
    parser.add_argument("--without-attribution", action="store_true", help="propose no clusters")
    arguments = parser.parse_args()
    scenario, directory = SCENARIOS[arguments.name], arguments.directory / arguments.name
    dataset = read_dataset(Settings(data=DataSettings(source=CATALOGUE / f"{scenario.source}.yaml")))
    write_planted_file(scenario, dataset, source := directory / "planted.csv")
    params = {"data.source": source, "data.columns.split": "split", **scenario.params}
    params["task.description"] = dataset.label_descriptions.description
    params |= {"features.rare_words": 0} if arguments.without_attribution else {}
    print_results(scenario, dataset, run_diagnosis(params, directory, arguments.from_stage), directory)


if __name__ == "__main__":
    main()
