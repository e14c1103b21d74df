"""Headers, quoting, compression and encodings: the expected rows, or an error that names the cause."""

import bz2
import gzip
import lzma
import zipfile
from compression import zstd

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from spurless import SpurlessError, check
from spurless.api.scoring import read_segments, score
from spurless.config.schema import FileSettings
from spurless.data import compression
from spurless.data.decoding import read_lines
from spurless.data.labelled_file import read_labelled_file
from tests.support.files import INPUT_DIRECTORY, get_issue_rows, make_lines, write_lines

CSV = "\n".join(["text,label", *make_lines(20)]).encode()


@pytest.mark.parametrize("name", ["label_named_like_header.csv", "label_named_like_header_with_id.csv"])
def test_find_header_label_named_like_a_column_is_data(name):
    result = check(INPUT_DIRECTORY / name)
    assert (result.rows, result.columns["label"]) == (60, "Type")


@given(st.integers(0, 39), st.sampled_from(["Queue", "Feedback", "label", "Question"]), st.sampled_from(",;\t"))
def test_find_header_column_name_in_any_data_row_is_data(tmp_path_factory, index, label, separator):
    lines = make_lines(40)
    lines[index] = f"we waited an hour to get in,{label}"
    lines = [line.replace(",", separator) for line in ("Complaint,Type", *lines)]
    file = read_labelled_file(write_lines(tmp_path_factory.mktemp("table") / "rows.csv", lines), FileSettings())
    assert (file.table.header, len(file.examples)) == (["Complaint", "Type"], 40)


@pytest.mark.parametrize("name", ["sentiment140_no_header.csv", "no_header_short_text.csv"])
def test_check_file_without_header_raises_with_instructions(name):
    with pytest.raises(SpurlessError, match=r"no header: row 1.*Add a first row"):
        check(INPUT_DIRECTORY / name)


def test_check_sheet_without_header_raises(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rows.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, line in enumerate(make_lines(20)):
            sheet.write_row(index, 0, line.split(","))
    with pytest.raises(SpurlessError, match="no header"):
        check(tmp_path / "rows.xlsx")


def test_check_header_that_resembles_data_is_used_when_named(tmp_path):
    path = write_lines(tmp_path / "rows.csv", ["Anliegen,bug", *make_lines(20)])
    with pytest.raises(SpurlessError, match="--text and --label"):
        check(path)
    assert check(path, text="Anliegen", label="bug").rows == check(path, label="bug").rows == 20


def test_check_two_plausible_headers_require_column_names(tmp_path):
    path = write_lines(tmp_path / "rows.csv", ["Exported by,Ann", "Anliegen,Team", *make_lines(20)])
    with pytest.raises(SpurlessError, match="whether row 1 or row 2 is the header"):
        check(path)
    assert check(path, label="Team").rows == 20


def test_check_wide_file_with_unique_identifiers_and_no_header_raises(tmp_path):
    lines = make_lines(20, "id{index},user{index},link{index},the parcel {index} came late,{label}")
    with pytest.raises(SpurlessError, match="no header"):
        check(write_lines(tmp_path / "rows.csv", lines))
    assert check(write_lines(tmp_path / "rows.csv", ["Nr,Kunde,Link,Anliegen,Team", *lines])).rows == 20


def test_check_rows_above_or_repeating_the_header_are_listed(tmp_path):
    lines = ["Exported by,Ann", "", "Anliegen,Team", *make_lines(20), "\ufeffanliegen,Team", "one more late parcel,bug"]
    result = check(write_lines(tmp_path / "rows.csv", lines))
    assert (result.rows, get_issue_rows(result)) == (21, {"above_header": [1], "repeated_header": [24]})


@pytest.mark.parametrize(
    ("name", "rows"), [("sms_spam_spilled_text.csv", [52, 72, 92]), ("sms_spam_header_missed.csv", [9, 49, 89])]
)
def test_check_cells_in_unnamed_columns_are_listed(name, rows):
    result = check(INPUT_DIRECTORY / name)
    assert (result.rows, get_issue_rows(result)) == (120, {"unnamed_columns": rows})


def test_check_unnamed_index_column_is_not_listed(tmp_path):
    lines = [",text,label", *make_lines(20, "{index},parcel {index},{label}")]
    assert check(write_lines(tmp_path / "rows.csv", lines)).problems == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stray_quote.csv", "row 12: a stray quotation mark .* the next 15 rows"),
        ("glue_qqp_broken_line.tsv", "line 61: 5 fields, but the header has 6"),
        ("asdiv_raw.xml", "XML is not supported"),
    ],
)
def test_check_malformed_file_names_the_cause(name, message):
    with pytest.raises(SpurlessError, match=message):
        check(INPUT_DIRECTORY / name)


@given(st.integers(0, 10), st.integers(1, 15), st.booleans())
def test_read_labelled_stray_quotes_never_merge_rows_silently(tmp_path_factory, start, count, is_label_first):
    rows = [line.split(",") for line in ("text,label", *make_lines(30))]
    rows[start + 1][0], rows[start + 1 + count][0] = '"opened', 'a screen of 27"'
    lines = [",".join(reversed(row) if is_label_first else row) for row in rows]
    path = write_lines(tmp_path_factory.mktemp("table") / "rows.csv", lines)
    if count == 1:
        [issue] = read_labelled_file(path, FileSettings()).table.issues
        assert (issue.kind, issue.rows) == ("swallowed_row", [start + 2])
    else:
        with pytest.raises(SpurlessError, match=f"row {start + 2}: .* the next {count} rows"):
            read_labelled_file(path, FileSettings())


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma), (".zst", zstd)])
@pytest.mark.parametrize("name", ["interval_labels.csv", "prodigy_one_label.jsonl", "hf_classlabel_minus_one.parquet"])
def test_check_compressed_file_equals_the_plain_file(tmp_path, name, suffix, codec):
    path = tmp_path / f"{name}{suffix}"
    path.write_bytes(codec.compress((INPUT_DIRECTORY / name).read_bytes()))
    assert check(path) == check(INPUT_DIRECTORY / name)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(SpurlessError, match="Cannot read"):
        check(path)


def test_check_zip_archive_needs_exactly_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "rows.zip", "w") as archive:
        archive.writestr("export/rows.csv", CSV)
        archive.writestr("__MACOSX/._rows.csv", b"\0")
    assert check(tmp_path / "rows.zip").rows == 20
    with zipfile.ZipFile(tmp_path / "rows.zip", "a") as archive:
        archive.writestr("other.csv", CSV)
    with pytest.raises(SpurlessError, match=r"2 files.*other\.csv"):
        check(tmp_path / "rows.zip")


def test_read_bytes_limit_applies_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BYTES", 1000)
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(b"a" * 1001))
    with pytest.raises(SpurlessError, match="which is the limit"):
        compression.read_bytes(tmp_path / "rows.csv.gz")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows.txt", b'<?xml version="1.0"?><a b="1,2"/>', "XML is not supported"),
        ("rows.txt", b"__label__a one, two\n", "fastText's format is not supported"),
        ("rows.arrow", b"ARROW1", "Arrow is not supported"),
        ("rows.csv", b"%PDF-1.4\n\0\1\2", "not a text file but application/pdf"),
    ],
)
def test_check_unsupported_format_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SpurlessError, match=message):
        check(tmp_path / name)


@pytest.mark.parametrize("text", ["dear ~{name~} welcome", "add \u00bd cup of milk", "it was \u00a3500"])
def test_read_labelled_windows_1252_with_one_unusual_sequence_is_exact(tmp_path, text):
    content = (INPUT_DIRECTORY / "labels_differ_by_case.csv").read_bytes() + f"{text},UK\n".encode("cp1252")
    (tmp_path / "rows.csv").write_bytes(content)
    assert read_labelled_file(tmp_path / "rows.csv", FileSettings()).examples[-1].texts == (text,)


@pytest.mark.parametrize("prefix", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["caf\u00e9", "\ubc30\uc1a1\uc774 \ub2a6\uc5b4\uc694", "fine \U0001f642"])
def test_check_utf8_with_stray_byte_names_its_row(tmp_path, prefix, text):
    path = tmp_path / "rows.csv"
    path.write_bytes(prefix.encode() + CSV + f'\n"{text}\nagain",bug\n'.encode() + b"it\x92s late,bug\n")
    with pytest.raises(SpurlessError, match="row 23: the byte 0x92 is not valid UTF-8"):
        check(path)
    assert check(path, encoding="latin-1", text=prefix.encode().decode("latin-1") + "text").rows == 22
    with pytest.raises(SpurlessError, match="line 24"):
        check(path, encoding="utf-8")
    with pytest.raises(SpurlessError, match="line 24: the byte 0x92"):
        read_segments(path, [])


@pytest.mark.parametrize("name", ["score_hyp.txt", "score_hyp_inner_cr.txt"])
def test_read_segments_inner_carriage_return_matches_sacrebleu(name):
    result = score(*read_segments(INPUT_DIRECTORY / name, [INPUT_DIRECTORY / "score_ref_inner_cr.txt"]))
    assert (result.segments, round(result.bleu, 2), round(result.chrf, 2)) == (4, 59.63, 78.70)


@given(st.lists(st.text("ab \u2028\x0c"), min_size=1), st.sampled_from(["\n", "\r\n", "\r"]))
def test_read_lines_any_terminator_returns_the_lines(tmp_path_factory, lines, terminator):
    path = tmp_path_factory.mktemp("lines") / "lines.txt"
    path.write_bytes("".join(line + terminator for line in lines).encode("utf-8-sig"))
    assert read_lines(path) == lines


@pytest.mark.parametrize("header", ["What did you think of us?,Team", "Email,bug"])
def test_check_header_that_partly_resembles_data_is_used_and_listed(tmp_path, header):
    result = check(write_lines(tmp_path / "rows.csv", [header, *make_lines(20)]))
    assert (result.rows, get_issue_rows(result)) == (20, {"assumed_header": [1]})


def test_check_note_with_a_usual_column_name_is_not_the_header(tmp_path):
    result = check(write_lines(tmp_path / "rows.csv", ["Topic,Support", "", "Complaint,Type", *make_lines(20)]))
    assert (result.rows, get_issue_rows(result)) == (20, {"above_header": [1]})


def test_check_names_that_differ_by_case_infer_the_exact_one(tmp_path):
    lines = ["Text,text,label", *make_lines(20, "Parcel {index},the parcel {index},{label}")]
    assert check(write_lines(tmp_path / "rows.csv", lines)).columns["text"] == "text"


def test_check_marker_beside_one_other_label_is_a_class(tmp_path):
    lines = ["text,label", *make_lines(20, labels=("spam", "-"))]
    assert check(write_lines(tmp_path / "rows.csv", lines)).labels == {"spam": 10, "-": 10}


@pytest.mark.parametrize(("name", "content"), [("rows.csv.gz", CSV), ("rows.csv", gzip.compress(CSV, mtime=0))])
def test_read_bytes_signature_overrides_the_extension(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert compression.read_bytes(tmp_path / name) == CSV


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac-roman", "caf\u00e9 tr\u00e8s d\u00e9\u00e7u \u00e0 c\u00f4t\u00e9"),
        ("iso8859-2", "z\u00e1silka p\u0159i\u0161la \u0161patn\u011b"),
        ("cp850", "zu sp\u00e4t f\u00fcr die Gr\u00f6\u00dfe"),
    ],
)
def test_read_lines_legacy_code_page_is_detected(tmp_path, encoding, text):
    lines = [f"{text} {index}" for index in range(40)]
    (tmp_path / "lines.txt").write_bytes("\n".join(lines).encode(encoding))
    assert read_lines(tmp_path / "lines.txt") == lines
