"""Data sets described by a YAML entry: pinned files, their layout, licence and credit."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

lazy import pooch

from spurless.config.schema import ColumnSettings, FileSettings, PlantedShortcutSettings
from spurless.data.columns import EQUATION_NAMES, is_equation_column, normalize_name
from spurless.data.labelled_file import FileFormat, LabelledFile, read_labelled_file
from spurless.data.table import Record
from spurless.errors import SpurlessError
from spurless.examples import Example
from spurless.files import StrictModel, read_yaml
from spurless.seeding import compute_hash

SplitName = Literal["all", "train", "validation", "test"]


class CatalogueFile(StrictModel):
    path: str
    """Inside the entry's repository or, without one, relative to the entry."""
    sha256: str | None = None
    repository: str | None = None
    """`owner/name@commit` on GitHub."""
    revises: CatalogueFile | None = None
    """The file whose rows this one revises, an equal number of times each and in the same order."""


class SliceColumn(StrictModel):
    """A column of codes, such as "11, 32", by which accuracy is also reported."""

    column: str
    heading: str
    names: dict[str, str]
    """Slice names by code prefix."""

    def get_slices(self, cell: str) -> list[tuple[str, str]]:
        """Return a (heading, name) pair for each prefix in `names` that starts a code in `cell`."""
        codes = cell.replace(",", " ").split()
        prefixes = [prefix for prefix in self.names if any(code.startswith(prefix) for code in codes)]
        return [(self.heading, self.names[prefix]) for prefix in prefixes]


class CatalogueEntry(StrictModel):
    name: str
    credit: str | None = None
    licence: str | None = None
    description: str | None = None
    meanings: dict[str, str] = {}
    format: FileFormat = "table"
    columns: ColumnSettings = ColumnSettings()
    rename_labels: dict[str, str] = {}
    replace_text: dict[str, str] = {}
    adjacent_pairs: bool = False
    """Each original is followed by its revision."""
    gender_templates: bool = False
    """The texts have a placeholder for a person, which is filled with each gender in turn."""
    revised_in: tuple[str, ...] = ()
    """Entries in the same directory that have human-written revisions of its training rows."""
    files: dict[SplitName, CatalogueFile] = {}
    folds: tuple[dict[SplitName, CatalogueFile], ...] = ()
    """Replaces `files`, for cross-validation."""
    slices: tuple[SliceColumn, ...] = ()
    plant: tuple[PlantedShortcutSettings, ...] = ()


@dataclass(frozen=True)
class DataSource:
    entry: CatalogueEntry
    splits: dict[str, list[Example]]
    files: dict[str, LabelledFile]
    main_file: LabelledFile
    """The file with the training rows."""
    records: dict[str, Record]
    """Each example's row in its file, by id."""

    @property
    def has_equations(self) -> bool:
        is_named = normalize_name(self.main_file.columns.label or "") in EQUATION_NAMES
        return is_named and is_equation_column([row.label for row in self.main_file.examples if row.label])

    def format_location(self, row: Example) -> str:
        """Return the file and row number of `row`, for an error message."""
        return f"{self.main_file.table.path}, row {self.records[row.id].number}"


def open_source(path: Path, settings: FileSettings, fold: int = 0) -> DataSource:
    """Read the catalogue entry or data file at `path`. `fold` selects one of the folds of an entry."""
    if path.suffix.lower() in (".yaml", ".yml"):
        entry = read_yaml(path, CatalogueEntry)
        settings = FileSettings(columns=entry.columns, slices=settings.slices, encoding="utf-8")
    else:
        entry = CatalogueEntry(name=path.name, files={"all": CatalogueFile(path=path.name)})
    folds = entry.folds or (entry.files,)
    if fold >= len(folds) or not folds[fold]:
        raise SpurlessError(f"data.fold: {path} has no files for fold {fold}. It has {len(folds)}, counted from 0.")
    files: dict[CatalogueFile, LabelledFile] = {}
    records: dict[str, Record] = {}

    def read_examples(file: CatalogueFile) -> list[Example]:
        files[file] = read_labelled_file(fetch_file(file, path.parent), settings, entry.format)
        file_records = {row.id: record for row, record in files[file].rows}
        records.update(file_records)
        rows = files[file].examples
        if entry.replace_text or entry.rename_labels:
            rows = [_apply_replacements(row, entry) for row in rows]
        if not (entry.adjacent_pairs or file.revises):
            return rows
        originals, revisions = (read_examples(file.revises), rows) if file.revises else (rows[::2], rows[1::2])
        linked = _link_revisions(originals, revisions)
        records.update((new.id, file_records[old.id]) for new, old in zip(linked, revisions, strict=True))
        return originals + linked

    split_files = folds[fold]
    splits: dict[str, list[Example]] = {split: read_examples(file) for split, file in split_files.items()}
    main_file = files[split_files.get("all") or split_files.get("train") or next(iter(files))]
    if len(files) > 1:  # A row that two files share has one id.
        records.update((row.id, record) for row, record in main_file.rows)
    return DataSource(entry, splits, {split: files[file] for split, file in split_files.items()}, main_file, records)


def _apply_replacements(row: Example, entry: CatalogueEntry) -> Example:
    for old, new in entry.replace_text.items():
        row = row.replace_texts(tuple(text.replace(old, new).strip() for text in row.texts))
    return replace(row, label=entry.rename_labels.get(row.label, row.label))


def _link_revisions(originals: list[Example], revisions: list[Example]) -> list[Example]:
    revisions_per_row, remainder = divmod(len(revisions), len(originals))
    if remainder or not revisions_per_row:
        raise SpurlessError(f"{len(revisions)} revisions cannot be divided equally among {len(originals)} originals.")
    return [
        replace(row, id=compute_hash(row.id, "revision"), source_id=originals[index // revisions_per_row].id)
        for index, row in enumerate(revisions)
    ]


def fetch_file(file: CatalogueFile, directory: Path) -> Path:
    """Return the local path of `file`, downloaded if needed and verified. A local file is relative to `directory`."""
    if file.repository is None:
        path = directory / file.path
    else:
        repository, _, commit = file.repository.partition("@")
        if mirror := os.environ.get("SPURLESS_MIRROR"):
            path = Path(mirror, repository, file.path)
        else:
            return _download_file(f"https://raw.githubusercontent.com/{repository}/{commit}/{file.path}", file.sha256)
    if file.sha256 and path.is_file() and pooch.file_hash(str(path)) != file.sha256:
        raise SpurlessError(f"{path} does not match the catalogue's SHA-256 checksum, {file.sha256}.")
    return path


def _download_file(url: str, sha256: str | None) -> Path:
    try:
        return Path(pooch.retrieve(url, known_hash=sha256, path=pooch.os_cache("spurless")))
    except (OSError, ValueError) as error:
        raise SpurlessError(f"Cannot download {url}: {error}\nSPURLESS_MIRROR can name a local copy.") from error
