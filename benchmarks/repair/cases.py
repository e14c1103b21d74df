"""The data sets of the benchmark: their settings, their true groups, and the figures that are reported for each."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.diagnosis_runs import CATALOGUE
from benchmarks.natural import RUNS
from benchmarks.planted import SCENARIOS, build_plant_params
from spurless.config.metric_keys import AUC, EQUAL_RECALL_RATE, WORST_GROUP
from spurless.config.settings import MAIN_TEST, Settings
from spurless.data.catalogue import open_source
from spurless.data.columns import get_column_index
from spurless.examples import Example, subsample_rows
from spurless.project.params import ParamsFile
from spurless.tasks.classification.reference import ReferenceModel
from spurless.tasks.ingestion import open_data_source, read_dataset

TEMPLATES, HARMLESS_TEMPLATES, CLEAN, COUNTER = "templates", "harmless_templates", "clean", "planted"
REVISED_SETS = ("revised_premise", "revised_hypothesis")
_TEMPLATE_ROWS = 4000
_UNPLANTED: dict[str, Any] = {"data.source": CATALOGUE / "sst2.yaml", "data.max_train_rows": 3000}

type FindAttributes = Callable[[Settings, Sequence[Example]], list[str]]
"""Returns each row's value of the attribute that, crossed with the label, gives its true group."""


class Figure(NamedTuple):
    title: str
    set: str
    metric: str = "accuracy"


@dataclass(frozen=True)
class Case:
    title: str
    build_params: Callable[[Path], dict[str, Any]]
    """From the run's directory, to which it may write test sets."""
    figures: Sequence[Figure]
    find_attributes: FindAttributes | None = None

    def build_settings(self, directory: Path) -> Settings:
        """Return the default settings with the case's data and three seeds."""
        return _build_settings(self.build_params(directory) | {"repair.more_seeds": [1, 2]})


def _build_settings(params: dict[str, Any]) -> Settings:
    params_file = ParamsFile()
    params_file.update_values(params)
    return params_file.to_settings()


def _build_civil_params(directory: Path) -> dict[str, Any]:
    [rows] = open_source(CATALOGUE / "identity_templates.yaml", Settings().data).splits.values()
    directory.mkdir(parents=True, exist_ok=True)
    with (path := directory / "templates.csv").open("w", newline="", encoding="utf-8") as file:
        sample = subsample_rows(rows, _TEMPLATE_ROWS, seed=0)
        csv.writer(file).writerows([("text", "label"), *((row.texts[0], row.label) for row in sample)])
    return RUNS["civil_comments"] | {"tests": {TEMPLATES: str(path)}}


def _build_snli_params(_directory: Path) -> dict[str, Any]:
    return RUNS["snli"] | {"tests": {name: str(CATALOGUE / f"snli_{name}.yaml") for name in REVISED_SETS}}


def _build_planted_params(_directory: Path) -> dict[str, Any]:
    train = read_dataset(_build_settings(_UNPLANTED)).train
    return _UNPLANTED | {"data.plant": build_plant_params(SCENARIOS["sst2"]["strong"], train)}


def _read_identity_column(settings: Settings, rows: Sequence[Example]) -> list[str]:
    source = open_data_source(settings)
    index = get_column_index(source.main_file.table, "has_shortcut")
    return [source.records[row.id].cells[index] for row in rows]


def _detect_links(_settings: Settings, rows: Sequence[Example]) -> list[str]:
    return [str("http" in row.texts[0]) for row in rows]


def _predict_from_hypothesis(settings: Settings, rows: Sequence[Example]) -> list[str]:
    """Each half of the training set is predicted by a TF-IDF model of the other half."""
    train = [row.replace_texts(row.texts[1:]) for row in read_dataset(settings).train]
    first_ids, inputs = {row.id for row in train[::2]}, [row.texts[1:] for row in rows]
    by_model = [ReferenceModel(half).predict_labels(inputs) for half in (train[::2], train[1::2])]
    return [by_model[row.id in first_ids][index].label for index, row in enumerate(rows)]


_ACCURACY, _WORST = Figure("Accuracy", MAIN_TEST), Figure("Worst group", MAIN_TEST, WORST_GROUP)
_FLAGGED = f"{EQUAL_RECALL_RATE}.toxic"
UNPLANTED = Case("Never planted", lambda _: _UNPLANTED, [])
CASES = {
    "civil_comments": Case(
        "Civil Comments",
        _build_civil_params,
        [
            _WORST,
            _ACCURACY,
            Figure("Harmless templates flagged, at equal recall of toxic templates", TEMPLATES, _FLAGGED),
            Figure("The same, at equal recall of toxic comments", HARMLESS_TEMPLATES, _FLAGGED),
            Figure("AUC on the templates", TEMPLATES, AUC),
        ],
        _read_identity_column,
    ),
    "covid_posts": Case("COVID-19 posts", lambda _: RUNS["covid_posts"], [_WORST, _ACCURACY], _detect_links),
    "snli": Case(
        "SNLI",
        _build_snli_params,
        [Figure("Revised premises", REVISED_SETS[0]), Figure("Revised hypotheses", REVISED_SETS[1]), _ACCURACY],
        _predict_from_hypothesis,
    ),
    "edos": Case(
        "EDOS", lambda _: {"data.source": CATALOGUE / "edos.yaml"}, [Figure("Macro-F1", MAIN_TEST, "macro_f1")]
    ),
    "planted": Case(
        "Planted in SST-2",
        _build_planted_params,
        [Figure("Shortcut against the label", COUNTER), Figure("Clean rows", CLEAN)],
    ),
}
