"""Each supported format gives the same rows, or an error that names the cause."""

import csv
import io
import json

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from spurless.config.schema import ColumnSettings, FileSettings
from spurless.data import table
from spurless.data.labelled_file import read_labelled_file
from spurless.errors import SpurlessError

ROWS = [("a, b", "NA"), ("c", "007"), ("two\nlines", "no")]
OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
SCRIPTS = {
    "cp1252": "Le café était déjà froid, et la crème brûlée à 9 € ne valait guère mieux.",
    "cp949": "배송이 너무 늦어서 환불을 요청했는데 아직도 답이 없습니다.",
    "gb18030": "我的快递已经一个星期没有更新了，请尽快帮我办理退款。",  # noqa: RUF001
    "utf-16": "मेरा ऑर्डर अभी तक नहीं आया 🙂",
    "utf-8-sig": "👩‍👩‍👧 정말 좋아요 很好 अच्छा",
}


def read_rows(path, content=None, **settings):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    file = read_labelled_file(path, FileSettings(**settings))
    return [(*example.texts, example.label) for example in file.examples if example.label]


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, cells in enumerate(rows):
                sheet.write_row(number, 0, cells)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", 'text,label\n"a, b",NA\nc,007\n"two\nlines",no\n'),
        ("excel.CSV", '\ufeff Label ;TEXT\r\nNA;a, b\r\n;\r\n\r\n007 ;c\r\nno;"two\r\nlines"\r\n'),
        ("titled.tsv", 'Export of Monday\n\nid\ttext\tlabel\n1\ta, b\tNA\n2\tc\t007\n3\t"two\nlines"\tno'),
        ("hinted.csv", 'sep=|\ntext|label|\na, b|NA|\ntext|label|\nc|007|\n"two\nlines"|no|\n'),
        ("list.json", json.dumps(OBJECTS, indent=2)),
        ("wrapped.json", json.dumps({"exported": "Monday", "rows": OBJECTS})),
        ("columns.json", json.dumps({key: [row[key] for row in OBJECTS] for key in ("text", "label")})),
        ("lines.jsonl", "\r\n\r\n".join(map(json.dumps, OBJECTS))),
        ("lines.json", "\n".join(map(json.dumps, OBJECTS)).encode("utf-16")),
    ],
)
def test_read_labelled_file_any_text_format_gives_the_same_rows(tmp_path, name, content):
    assert read_rows(tmp_path / name, content) == ROWS


def test_read_labelled_file_parquet_and_spreadsheet_give_the_same_rows(tmp_path):
    pl.DataFrame(OBJECTS).write_parquet(tmp_path / "rows [1].parquet")
    workbook = write_workbook(
        tmp_path / "rows.xlsx", notes=[["Read me"]], rows=[["Monday"], [], [" Text", "LABEL"], *ROWS]
    )
    assert read_rows(tmp_path / "rows [1].parquet") == read_rows(workbook) == ROWS


def test_read_labelled_file_integer_labels_are_equal_across_formats(tmp_path):
    pl.DataFrame({"text": ["a", "b", "c"], "label": [0.0, 1.0, None]}).write_parquet(tmp_path / "rows.parquet")
    workbook = write_workbook(tmp_path / "rows.xlsx", rows=[("text", "label"), ("a", 0), ("b", 1)])
    json_rows = read_rows(tmp_path / "rows.json", '[{"text": "a", "label": 0}, {"text": "b", "label": 1}]')
    assert read_rows(tmp_path / "rows.parquet") == read_rows(workbook) == json_rows == [("a", "0"), ("b", "1")]


def test_read_spreadsheet_merged_label_applies_to_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rows.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("A1:B1", "Monday")
        sheet.write_column("A2", ["text", "a", "b"])
        sheet.write("B2", "label")
        sheet.merge_range("B3:B4", "x")
    assert read_rows(tmp_path / "rows.xlsx") == [("a", "x"), ("b", "x")]
    [merged] = read_labelled_file(tmp_path / "rows.xlsx", FileSettings()).table.issues[1:]
    assert (merged.kind, merged.rows) == ("merged_cells", [4])


def test_read_spreadsheet_two_tables_require_a_sheet_name(tmp_path):
    path = write_workbook(tmp_path / "rows.xlsx", May=[("text", "label"), ROWS[0]], June=[("text", "label"), ROWS[1]])
    with pytest.raises(SpurlessError, match=r"\['May', 'June'\].*--sheet"):
        read_rows(path)
    assert read_rows(path, sheet="june") == [ROWS[1]]


@pytest.mark.parametrize("encoding", SCRIPTS)
def test_read_delimited_any_encoding_is_detected(tmp_path, encoding):
    content = "text\tlabel\r\n" + f"{SCRIPTS[encoding]}\tx\r\n" * 5
    assert read_rows(tmp_path / "rows.txt", content.encode(encoding)) == [(SCRIPTS[encoding], "x")] * 5


@given(st.lists(st.text('ab ,;"\n\t|', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t"))
def test_read_delimited_any_quoted_text_round_trips(tmp_path_factory, texts, separator):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows([("text", "label"), *((text, "x") for text in texts)])
    path = tmp_path_factory.mktemp("table") / "rows.csv"
    assert read_rows(path, content.getvalue()) == [(text.strip(), "x") for text in texts]


def test_read_delimited_quoted_tsv_text_with_tab_and_line_break_round_trips(tmp_path):
    assert read_rows(tmp_path / "rows.tsv", '"text"\t"label"\n"a\tb\nc"\t"x"\n') == [("a\tb\nc", "x")]


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=2))
def test_read_json_rows_any_text_round_trips(tmp_path_factory, texts):
    content = "\n".join(json.dumps({"text": text, "label": "x"}) for text in texts)
    assert read_rows(tmp_path_factory.mktemp("table") / "rows.jsonl", content) == [
        (text.strip(), "x") for text in texts
    ]


def test_read_delimited_unquoted_tsv_keeps_quotation_marks(tmp_path):
    rows = [('"Great, they said', "a"), ('a 5" screen', "b")]
    assert (
        read_rows(tmp_path / "rows.tsv", "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows))
        == rows
    )


def test_infer_columns_unknown_names_uses_cells_or_raises(tmp_path):
    lines = [f"{index},my card number {index} is lost,{'ab'[index % 2]}" for index in range(20)]
    assert read_rows(tmp_path / "rows.csv", "\n".join(["Nr,Anliegen,Team", *lines]))[0] == (
        "my card number 0 is lost",
        "a",
    )
    ambiguous = "\n".join(
        ["Nr,Anliegen,Team,Land", *(f"{line},{'xy'[index // 10]}" for index, line in enumerate(lines))]
    )
    with pytest.raises(SpurlessError, match=r"'Nr', 'Anliegen', 'Team', 'Land'.*--label"):
        read_rows(tmp_path / "rows.csv", ambiguous)
    assert read_rows(tmp_path / "rows.csv", columns=ColumnSettings(label="land"))[0][1] == "x"


def test_infer_columns_standard_pair_names_give_a_pair(tmp_path):
    assert read_rows(tmp_path / "rows.csv", "premise,hypothesis,label\na,b,c\n") == [("a", "b", "c")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows.csv", "text,label\na, b,c\n", "row 2: 3 fields"),
        ("rows.csv", 'text,label\nfine,a\n"open,a\nb,c\n', "row 3: .*quotation"),
        ("rows.csv", "text,text,label\na,b,c\n", "cannot tell which column|more than one column"),
        ("rows.csv", "text,label\n", "no rows"),
        ("rows.csv", "", "is empty"),
        (
            "rows.csv",
            "".join(f"my card number {index} is lost,{'ab'[index % 2]}\n" for index in range(20)),
            "no header",
        ),
        ("rows.json", '[{"text": "a", "label": "b"},\n{"text": }]', "line 2, column 10: not JSON"),
        ("rows.jsonl", '{"text": "a", "label": "b"}\n"c"', "row 2: expected an object"),
        ("rows.parquet", "text,label\na,b\n", "as Parquet"),
        ("rows.xlsx", "text,label\na,b\n", "as a spreadsheet"),
        ("missing.csv", None, "No such file"),
    ],
)
def test_read_labelled_file_malformed_input_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(SpurlessError, match=message):
        read_rows(tmp_path / name, content)


def test_read_labelled_file_over_a_limit_raises(tmp_path, monkeypatch):
    with pytest.raises(SpurlessError, match=r"row 2: 1,000,001 characters; the limit is 1,000,000"):
        read_rows(tmp_path / "rows.csv", f"text,label\n{'a' * 1_000_001},x\n")
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    for name, content in {"rows.csv": "text,label\na,x\nb,x\nc,x\n", "rows.json": json.dumps(OBJECTS)}.items():
        with pytest.raises(SpurlessError, match="more than 2 rows"):
            read_rows(tmp_path / name, content)
