"""doccano's exports of text classification. JSON lists a row's labels; CSV joins them with `#`."""

from spurless.config.schema import ColumnSettings
from spurless.data.annotation_tools.annotations import format_choices
from spurless.data.columns import infer_columns
from spurless.data.table import Table


def read_examples(table: Table, columns: ColumnSettings) -> tuple[Table, ColumnSettings] | None:
    """Turn joined labels into lists. Older versions call the text `data`."""
    names = set(table.header)
    text_name = "text" if "text" in names else "data"
    if not {"id", text_name, "label"} <= names or (text_name == "text" and "Comments" not in names):
        return None
    index = table.header.index("label")
    labels = {record.cells[index].strip() for record in table.records} - {""}

    def split_label(label: str) -> str:
        parts = label.strip().split("#")  # Neither `C#` nor `FOOD#PRICE` has a part that is itself a label.
        return format_choices(parts) if len(parts) > 1 and all(parts) and labels.intersection(parts) else label

    table = table.map_column(index, split_label)
    # Beside other columns, `data` may be a date or a source, so the text is inferred as in any table.
    return table, infer_columns(table, columns, [text_name] if names <= {"id", text_name, "label", "Comments"} else ())
