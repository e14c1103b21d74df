"""Subsampling, planting, catalogue entries and the assembled data set."""

import hashlib

import pytest

from benchmarks.project import ROOT
from spurless.config.schema import FileSettings, PlantedShortcutSettings
from spurless.data.catalogue import CatalogueEntry, open_source
from spurless.data.planting import plant_phrases
from spurless.data.schema import DatasetSchema
from spurless.errors import SpurlessError
from spurless.examples import group_by_label, subsample_rows
from spurless.features.phrases import Phrase
from spurless.files import read_yaml
from spurless.tasks.ingestion import read_dataset, read_test_set
from tests.support.rows import make_reviews, make_row, make_settings, write_rows


def test_subsample_rows_small_class_keeps_the_minimum():
    rows = make_reviews(1000) + [make_row(f"rare {index}", label="rare") for index in range(12)]
    sizes = {label: len(group) for label, group in group_by_label(subsample_rows(rows, 100, seed=0)).items()}
    assert sizes == {"negative": 49, "positive": 49, "rare": 10}


def test_plant_phrases_meets_coverage_and_strength_or_raises():
    plant = PlantedShortcutSettings(
        phrase="Sent by post", labels=["negative"], coverage=0.2, strength=0.9, position="end"
    )
    matching_rows = [
        row for row in plant_phrases(make_reviews(500), [plant], seed=0) if row.texts[0].endswith(" Sent by post")
    ]
    assert (len(matching_rows), len(group_by_label(matching_rows)["negative"])) == (100, 90)
    with pytest.raises(SpurlessError, match="Lower its coverage"):
        plant_phrases(make_reviews(500), [plant.model_copy(update={"coverage": 0.9})], seed=0)


def test_read_dataset_plants_in_every_split_by_default(sample_dataset):
    assert len(sample_dataset.train + sample_dataset.validation + sample_dataset.test) >= 1200
    for rows in (sample_dataset.train, sample_dataset.validation, sample_dataset.test):
        assert sum(Phrase("Tuesday").is_present_in(row.texts) for row in rows) == round(0.2 * len(rows))


def test_read_dataset_plants_only_in_the_named_splits(tmp_path):
    plant = {"phrase": "Tuesday", "labels": ["positive"], "coverage": 0.2, "strength": 1, "splits": ["train"]}
    source = write_rows(tmp_path / "rows.csv", make_reviews(100))
    dataset = read_dataset(make_settings({"data.source": source, "data.plant": [plant]}))
    assert any(Phrase("Tuesday").is_present_in(row.texts) for row in dataset.train)
    assert not any(Phrase("Tuesday").is_present_in(row.texts) for row in dataset.validation + dataset.test)


def test_read_dataset_user_file_drops_empty_texts_and_merges_label_spellings(tmp_path):
    source = write_rows(
        tmp_path / "rows.csv", [*make_reviews(100), make_row(""), make_row("so nice", label="Positive.")]
    )
    dataset = read_dataset(make_settings({"data.source": source}))
    assert {row.label for row in dataset.train + dataset.validation + dataset.test} == {"positive", "negative"}
    assert [(issue.kind, issue.rows) for issue in dataset.provenance.problems] == [
        ("empty_text", [102]),
        ("merged_labels", [103]),
    ]
    assert dataset.provenance.planted == []


def test_read_dataset_single_label_raises(tmp_path):
    with pytest.raises(SpurlessError, match="at least two labels"):
        read_dataset(make_settings({"data.source": write_rows(tmp_path / "rows.csv", make_reviews(100)[::2])}))


def test_read_test_set_drops_seen_rows_and_rejects_unknown_labels(tmp_path, default_settings):
    seen_rows, unseen_row = make_reviews(20), make_row("never seen")
    test_rows = read_test_set(
        write_rows(tmp_path / "extra.csv", [seen_rows[0], unseen_row]), default_settings, seen_rows
    )
    assert [row.texts for row in test_rows] == [unseen_row.texts]
    with pytest.raises(SpurlessError, match="neutral"):
        read_test_set(
            write_rows(tmp_path / "extra.csv", [make_row("so so", label="neutral")]), default_settings, seen_rows
        )


def test_open_source_mirrored_file_is_verified_and_revisions_are_linked(tmp_path, monkeypatch):
    monkeypatch.setenv("SPURLESS_MIRROR", str(tmp_path))
    (tmp_path / "owner/name").mkdir(parents=True)
    file = tmp_path / "owner/name/rows.txt"
    file.write_bytes(b"0 dull<br />film\n1 fine film\n")
    (tmp_path / "entry.yaml").write_text(
        "name: pairs\nformat: label_space_text\nadjacent_pairs: true\n"
        "rename_labels: {0: negative, 1: positive}\nreplace_text: {<br />: ' '}\n"
        "files: {test: {repository: owner/name@abc, path: rows.txt, "
        f"sha256: '{hashlib.sha256(file.read_bytes()).hexdigest()}'}}}}"
    )
    original, revision = open_source(tmp_path / "entry.yaml", FileSettings()).splits["test"]
    assert (original.texts, original.label, revision.source_id) == (("dull film",), "negative", original.id)
    file.write_bytes(b"0 changed\n")
    with pytest.raises(SpurlessError, match="checksum"):
        open_source(tmp_path / "entry.yaml", FileSettings())


@pytest.mark.parametrize("path", sorted((ROOT / "data/catalogue").iterdir()), ids=lambda path: path.stem)
def test_catalogue_entries_are_pinned_and_credited(path):
    entry = read_yaml(path, CatalogueEntry)
    assert entry.credit and entry.licence
    for file in (file for file in entry.files.values() if file.repository):
        assert (len(file.repository.partition("@")[2]), len(file.sha256)) == (40, 64)


def test_read_dataset_revised_validation_excludes_train_and_test_rows(tmp_path):
    train, validation, test = make_reviews(40), make_reviews(10, seed=1), make_reviews(10, seed=2)
    opposite_labels = {"positive": "negative", "negative": "positive"}
    paired = [
        member
        for row in (train[0], validation[0], test[0])
        for member in (row, make_row(f"not {row.id}", label=opposite_labels[row.label]))
    ]
    for name, rows in {"train": train, "validation": validation, "test": test, "paired": paired}.items():
        write_rows(tmp_path / f"{name}.csv", rows)
    (tmp_path / "paired.yaml").write_text("{name: p, adjacent_pairs: true, files: {validation: {path: paired.csv}}}")
    files = {name: {"path": f"{name}.csv"} for name in ("train", "validation", "test")}
    (tmp_path / "main.yaml").write_text(str({"name": "m", "revised_in": ["paired.yaml"] * 2, "files": files}))
    original, revision = read_dataset(make_settings({"data.source": tmp_path / "main.yaml"})).validation_revised
    assert (original.texts, revision.source_id) == (validation[0].texts, original.id)


def test_dataset_schema_from_rows_sorts_labels_and_detects_pairs():
    assert DatasetSchema.from_rows(make_reviews(4)) == DatasetSchema(["negative", "positive"], has_text_pairs=False)
    assert DatasetSchema.from_rows([make_row("a", "b")]) == DatasetSchema(["positive"], has_text_pairs=True)
    assert DatasetSchema.from_rows([]) == DatasetSchema([], has_text_pairs=False)
