"""`rate`: rating sheets for a project's generated rows, and the summary of the ratings."""

from collections.abc import Sequence
from pathlib import Path

from spurless.api.options import AnyPath
from spurless.api.projects import load_project
from spurless.config import paths
from spurless.data.schema import DatasetSchema
from spurless.errors import SpurlessError
from spurless.examples import Example
from spurless.files import read_json, read_records, write_json
from spurless.text_metrics.rating_sheets import ORIGINAL_METHOD, RatingKey, read_sheet, sample_rating_items, write_sheet
lazy from spurless.text_metrics.ratings import RatingSummary, summarize_ratings


def rating_sheet(out: AnyPath, folder: AnyPath = ".", *, rows: int = 30) -> Path:
    """Write up to `rows` texts per method of the project `folder`, and as many originals, to `out` (.xlsx or .csv)."""
    path, project = Path(out).expanduser(), load_project(folder)
    if path.suffix.lower() not in (".xlsx", ".csv") or rows < 1:
        raise SpurlessError(f"A sheet is an .xlsx or .csv file of at least one row a method, not {path} with {rows}.")
    if path.exists():
        raise SpurlessError(f"{path} exists and may hold ratings. Name a new file.")
    settings = project.to_settings()
    methods = settings.repair.compared_methods
    files = {name: project.directory / paths.NEW_ROWS / f"{name}.parquet" for name in methods}
    if missing := [name for name, file in files.items() if not file.exists()]:
        raise SpurlessError(f"{missing[0]} has written no rows yet. Run the audit or `dvc repro` first.")
    train = read_records(project.directory / paths.TRAIN, Example)
    train_texts = {row.texts for row in train}
    generated = {
        method: [row for row in read_records(file, Example) if row.source_id and row.texts not in train_texts]
        for method, file in files.items()
    }
    if not any(generated.values()):
        raise SpurlessError("No repair method has written a new text, so there is nothing to rate.")
    texts, new_items = sample_rating_items(generated | {ORIGINAL_METHOD: train}, rows, settings.seed)
    labels, key_path = DatasetSchema.from_rows(train).labels, project.directory / paths.RATING_KEY
    # Merge with the stored key, so that earlier sheets stay readable after the rows are regenerated.
    stored = read_json(key_path, RatingKey) if key_path.exists() else RatingKey(1, [], {})
    items = stored.items | {item_id: item | stored.items.get(item_id, {}) for item_id, item in new_items.items()}
    write_json(key_path, RatingKey(1, sorted({*stored.labels, *labels}), items))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_sheet(path, texts, labels)
    return path


def read_ratings(filled: Sequence[AnyPath] | AnyPath, folder: AnyPath = ".") -> RatingSummary:
    """Summarize the sheets `filled`, one per rater, which were written for the project `folder`."""
    key_path = load_project(folder).directory / paths.RATING_KEY
    if not key_path.exists():
        raise SpurlessError(f"{key_path} is missing. Name the project that the sheets were made in.")
    sheets = filled if isinstance(filled, Sequence) and not isinstance(filled, str) else [filled]
    files = [Path(sheet).expanduser() for sheet in sheets]
    if len({path.resolve() for path in files}) < len(files):
        raise SpurlessError("A sheet is named twice, which would count as two raters who always agree.")
    key = read_json(key_path, RatingKey)
    return summarize_ratings([rating for path in files for rating in read_sheet(path, key)], key)
