import csv
import json
import zipfile
from dataclasses import replace

import pytest
from python_calamine import CalamineWorkbook

from spurless import SpurlessError, rating_sheet, read_ratings
from spurless.config import paths
from spurless.files import write_records
from spurless.project.params import ParamsFile
from spurless.text_metrics.rating_sheets import Rating, RatingKey
from spurless.text_metrics.ratings import summarize_ratings
from tests.support.commands import run_spurless
from tests.support.rows import CUE_WORDS_BY_LABEL, make_reviews, make_row, write_table

FORMULA = '=HYPERLINK("x") awful'


@pytest.fixture
def project(tmp_path):
    train, params = make_reviews(40), ParamsFile(tmp_path)
    params.update_values({"repair.methods": ["coba", "random"]})
    params.save_file()
    texts = [FORMULA, "so awful", "not flipped but great"]
    flips = [replace(train[0].derive_example((text,), ""), label="negative") for text in texts]
    write_records(tmp_path / paths.TRAIN, train)
    for method, rows in {"coba": [*flips, make_row("an extra example")], "random": train}.items():
        write_records(tmp_path / paths.NEW_ROWS / f"{method}.parquet", rows)
    return tmp_path


def fill_sheet(sheet, path, fluency):
    """Copy `sheet` to `path`, rating every text with `fluency` and the label of its cue word."""
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    labels = [
        next(label for label, cues in CUE_WORDS_BY_LABEL.items() if set(cues) & set(text.split()))
        for _, text, *_ in rows
    ]
    return write_table(
        path, header, [(*row[:2], fluency, label.upper()) for row, label in zip(rows, labels, strict=True)]
    )


def test_rating_sheet_hides_methods_and_escapes_formulas(project):
    path = rating_sheet(project / "sheet.xlsx", project, rows=5)
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert header == ["item", "text", "fluency", "label"] and len(rows) == 8
    assert FORMULA in [row[1] for row in rows] and {cell for row in rows for cell in row[2:]} == {""}
    with zipfile.ZipFile(path) as workbook:
        content = b"".join(map(workbook.read, workbook.namelist()))
    assert b"<f>" not in content and b"coba" not in content
    assert "'=HYPERLINK" in rating_sheet(project / "sheet.csv", project).read_text(encoding="utf-8")
    with pytest.raises(SpurlessError, match="no ratings"):
        read_ratings(path, project)
    with pytest.raises(SpurlessError, match="exists"):
        rating_sheet(path, project)


def test_rate_command_after_regenerating_rows_reads_earlier_sheets(project):
    run_spurless("rate", project, "--out", project / "sheet.csv", "--rows", 5)
    first, second = (fill_sheet(project / "sheet.csv", project / f"{fluency}.csv", fluency) for fluency in ("4", "5.0"))
    regenerated = [row.derive_example(row.texts, "") for row in make_reviews(3, seed=5)]
    write_records(project / paths.NEW_ROWS / "coba.parquet", regenerated)
    rating_sheet(project / "next.csv", project)
    result = json.loads(run_spurless("rate", project, "--read", first, "--read", second, "--json").stdout)
    assert result["methods"]["coba"] == {"texts": 3, "fluency": 4.5, "label_right": pytest.approx(2 / 3)}
    assert result["methods"]["original"]["label_right"] == result["label_agreement"] == 1
    assert result["fluency_agreement"] < 0


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["6", ""], "row 2: the fluency '6'"), (["nan", ""], "fluency"), (["3", "happy"], "'happy' is not one of")],
)
def test_read_ratings_with_invalid_cell_reports_it(project, cells, message):
    item = rating_sheet(project / "sheet.csv", project).read_text(encoding="utf-8").splitlines()[1].split(",")[0]
    with pytest.raises(SpurlessError, match=message):
        read_ratings(write_table(project / "filled.csv", ["Item", "Fluency", "Label"], [[item, *cells]]), project)


def test_krippendorff_alpha_with_missing_ratings_matches_definition():
    units = {"a": [1, 2, 2], "b": [4, 5], "c": [3], "d": [5, 5, 3]}
    ratings = [
        Rating(str(rater), item, value, None)
        for item, unit_values in units.items()
        for rater, value in enumerate(unit_values)
    ]
    pairable = [unit_values for unit_values in units.values() if len(unit_values) > 1]
    values = [value for unit_values in pairable for value in unit_values]
    observed = sum(
        (a - b) ** 2 / (len(unit_values) - 1) for unit_values in pairable for a in unit_values for b in unit_values
    )
    expected = sum((a - b) ** 2 for a in values for b in values) / (len(values) - 1)
    result = summarize_ratings(ratings, RatingKey(1, [], {item: {"coba": "x"} for item in units}))
    assert (result.fluency_agreement, result.label_agreement) == (pytest.approx(1 - observed / expected), None)
