"""One reader for each labelling tool's export. A reader returns None for a table without the tool's keys."""

from spurless.config.schema import ColumnSettings, FileSettings
from spurless.data.annotation_tools import argilla, doccano, hugging_face, label_studio, prodigy
from spurless.data.columns import infer_columns
from spurless.data.table import GENERATED_COLUMN, Table

_READERS = (
    label_studio.read_tasks,
    label_studio.read_annotation_rows,
    prodigy.read_tasks,
    doccano.read_examples,
    argilla.read_records,
    hugging_face.read_dataset,
)


def resolve_annotations(table: Table, settings: FileSettings) -> tuple[Table, ColumnSettings]:
    """Return the table with one label per row, and its text and label columns."""
    # A repaired training set keeps a tool's columns, but its labels are already resolved.
    for reader in () if GENERATED_COLUMN in table.header else _READERS:
        if result := reader(table, settings.columns):
            return result
    return table, infer_columns(table, settings.columns, slice_names=settings.slices)
