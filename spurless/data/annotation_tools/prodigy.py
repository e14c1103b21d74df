"""Prodigy's `db-out`: one answer per row, to a binary question about `label` or to a choice among `options`."""

from spurless.config.schema import ColumnSettings
from spurless.data.annotation_tools.annotations import format_choices, merge_task_rows, parse_list
from spurless.data.columns import get_column_index, has_label_name, infer_columns
from spurless.data.table import Table
from spurless.errors import SpurlessError

_ANSWERS = {"accept", "reject", "ignore"}
_HASH_KEYS = ("_input_hash", "_task_hash")


def read_tasks(table: Table, columns: ColumnSettings) -> tuple[Table, ColumnSettings] | None:
    """Keep accepted tasks. If all tasks ask about one label, the classes are `accept` and `reject` instead."""
    names = set(table.header)
    if not _is_export(table):
        return None
    answer_index = table.header.index("answer")
    is_choice = "accept" in names and bool(_get_values(table, "accept"))
    has_several_labels = "label" in names and len(_get_values(table, "label")) > 1
    if is_choice or "label" in names:
        label_names = ["accept" if is_choice else "label" if has_several_labels else "answer"]
    elif not (label_names := list(filter(has_label_name, table.header))):
        if "spans" in names and not columns.label:
            raise SpurlessError(f"{table.path}: its Prodigy tasks label spans, not whole texts.")
        label_names = ["answer"]
    text_names = [name for name in table.header if not name.startswith(("_", "meta.", "options", "tokens", "spans"))]
    columns = infer_columns(table, columns, text_names, label_names)
    label_index = get_column_index(table, columns.label or "")

    message = "Prodigy tasks that were ignored or not answered. Left out."
    table = table.drop_rows("ignored", message, lambda row: row.cells[answer_index] not in ("accept", "reject"))
    key_names = [name for name in _HASH_KEYS if name in names][:1]
    if key_names and not is_choice:
        question_names = {*names & {"label"}, table.header[label_index]} - {"answer"}
        table = merge_task_rows(table, columns, [*key_names, *question_names], "answer")
    if label_index != answer_index:
        message = "Prodigy tasks that were rejected, which does not say what their label is. Left out."
        table = table.drop_rows("rejected", message, lambda row: row.cells[answer_index] == "reject")
    if is_choice:
        table = table.map_column(table.header.index("accept"), lambda cell: format_choices(parse_list(cell)))
        if key_names:
            table = merge_task_rows(table, columns, key_names, "accept")
    return table, columns


def _is_export(table: Table) -> bool:
    """Detect Prodigy's hash keys or its answers. It exports no CSV, so there the answers must include `ignore`."""
    names = set(table.header)
    if "answer" not in names:
        return False
    if not names.isdisjoint(_HASH_KEYS):
        return True
    answers = _get_values(table, "answer")
    has_answers = bool(answers) and answers <= _ANSWERS and (table.separator is None or "ignore" in answers)
    return has_answers and not names.isdisjoint(("label", "accept"))


def _get_values(table: Table, name: str) -> set[str]:
    index = table.header.index(name)
    return {record.cells[index] for record in table.records} - {""}
