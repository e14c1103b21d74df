"""Split assignment by hash, column, group and time, and date parsing."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spurless.data.dates import DateError, parse_dates
from spurless.data.splits import compute_content_key, compute_split_key, split_by_hash
from spurless.errors import SpurlessError
from spurless.examples import group_by_label
from spurless.tasks.ingestion import inspect_project
from tests.support.rows import make_reviews, make_row, make_settings, write_table

FRACTIONS = {"test": 0.2, "validation": 0.2}


def collect_cells_by_split(tmp_path, name, cells, overrides):
    """Write `cells` as the extra column `name`, and return its values in each split."""
    rows = [(f"{row.texts[0]} {index}", row.label, cells[index]) for index, row in enumerate(make_reviews(len(cells)))]
    source = write_table(tmp_path / "rows.csv", ["text", "label", name], rows)
    splits = inspect_project(make_settings({"data.source": source} | overrides)).splits
    return {split: {cells[int(row.texts[0].split()[-1])] for row in split_rows} for split, split_rows in splits.items()}


def is_clamped(splits):
    """Return whether a class is at the bound of 0.5 or 1.5 times its expected size in a split, where rows may move."""
    class_size = sum(map(len, splits.values())) / 2
    sizes = [len(group) for name in FRACTIONS for group in group_by_label(splits[name]).values()]
    return not all(0.1 * class_size + 1 < size < 0.3 * class_size - 2 for size in sizes)


@given(st.integers(300, 500), st.integers())
def test_split_by_hash_added_rows_move_no_existing_row(count, seed):
    before, after = (
        split_by_hash(make_reviews(count), FRACTIONS, seed),
        split_by_hash(make_reviews(500), FRACTIONS, seed),
    )
    moved_count = sum(len(set(before[name]) - set(after[name])) for name in before)
    assert moved_count <= (0.05 * count if is_clamped(before) or is_clamped(after) else 0)


@given(st.integers(1, 40), st.integers())
def test_split_by_hash_small_class_is_in_every_split_or_only_in_train(size, seed):
    splits = split_by_hash(
        make_reviews(20) + [make_row(f"rare {index}", label="rare") for index in range(size)], FRACTIONS, seed
    )
    split_names = {name for name, rows in splits.items() if any(row.label == "rare" for row in rows)}
    assert split_names == ({"train"} if size < 5 else set(splits))


def test_split_by_hash_duplicates_share_a_split():
    rows = make_reviews(200)
    splits = split_by_hash(rows + [make_row(row.texts[0].upper() + "!") for row in rows], FRACTIONS, seed=0)
    contents = [set(map(compute_content_key, split)) for split in splits.values()]
    assert sum(map(len, contents)) == len(set.union(*contents))


@pytest.mark.parametrize(
    "texts",
    [
        ("up +5%", "up -5%", "up 5%", "up 5"),
        ("fine :)", "fine :(", "fine", "fine ))"),
        ("C++ help", "C# help", "C help"),
        ("costs 1.5", "costs 15"),
        ("got an A+", "got an A-", "got an A"),
        ("a < b", "a > b"),
        ("同比-5%", "同比5%"),
        ("x != y", "x = y"),
        ("What is 6 - 3?", "What is 6 / 3?"),
    ],
)
def test_content_key_signs_and_emoticons_distinguish_texts_but_not_splits(texts):
    rows = [make_row(text) for text in texts]
    assert (len(set(map(compute_content_key, rows))), len(set(map(compute_split_key, rows)))) == (len(texts), 1)


def test_content_key_sentence_punctuation_is_ignored():
    texts = [
        "It's well-made (mostly), and 5% off!",
        "its well made mostly and 5 % off",
        "\u201cIT\u2019S wellmade\u201d: mostly, and 5% off...",
    ]
    assert len({compute_content_key(make_row(text)) for text in texts}) == 1


def test_split_by_hash_signs_do_not_change_the_split():
    rows = make_reviews(200)
    signed = [row.replace_texts((f"+{row.texts[0]} :)",)) for row in rows]
    before, after = (
        {name: [row.id for row in split] for name, split in split_by_hash(group, FRACTIONS, 0).items()}
        for group in (rows, signed)
    )
    assert before == after


def test_assign_splits_split_column_is_detected(tmp_path):
    cells = ["Train", "Train", " dev", " dev", "TEST", "TEST"] * 10
    assert collect_cells_by_split(tmp_path, "Split", cells, {}) == {
        "train": {"Train"},
        "validation": {" dev"},
        "test": {"TEST"},
    }
    with pytest.raises(SpurlessError, match="row 62: the split 'later'"):
        collect_cells_by_split(tmp_path, "Split", [*cells, "later"], {})


def test_assign_splits_group_stays_in_one_split(tmp_path):
    values = collect_cells_by_split(
        tmp_path, "customer", [f"c{index // 4}" for index in range(200)], {"data.columns.group": "customer"}
    )
    assert all(values.values()) and sum(map(len, values.values())) == 50


def test_assign_splits_time_column_puts_the_latest_rows_in_test(tmp_path):
    days = [str(date(2026, 1, 1) + timedelta(index * 7 % 100)) for index in range(200)]
    values = collect_cells_by_split(tmp_path, "day", days, {"data.columns.time": "day"})
    assert max(values["train"]) < min(values["validation"]) <= max(values["validation"]) < min(values["test"])
    values = collect_cells_by_split(tmp_path, "day", days, {"data.columns.time": "day", "data.cutoff": "2026-03-01"})
    assert (max(values["validation"]), min(values["test"])) == ("2026-03-01", "2026-03-02")


@given(
    st.lists(st.dates(date(2000, 1, 1), date(2060, 1, 1))),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%Y/%m/%d 00:00", "%d %b %Y", "%B %d, %Y", "%Y%m%d"]),
)
def test_parse_dates_any_format_gives_the_same_dates(days, date_format):
    days = [*days, date(2026, 3, 31)]
    timestamps = parse_dates([day.strftime(date_format) for day in days], None)
    assert [timestamps[day.strftime(date_format)].date() for day in days] == days


@pytest.mark.parametrize("value", ["2026-03-31T14:00+02:00", "31/03/2026 12:00 PM", "46112.5", "1774958400"])
def test_parse_dates_zones_and_serial_numbers_give_the_same_instant(value):
    assert parse_dates([value], None) == {value: datetime(2026, 3, 31, 12, tzinfo=UTC)}


def test_parse_dates_ambiguous_or_invalid_date_raises():
    with pytest.raises(DateError, match=r"'01/02/2026' can be read as .*--date-order"):
        parse_dates(["01/02/2026"], None)
    assert parse_dates(["01/02/2026"], "dmy")["01/02/2026"].month == 2
    for values in (["31/03/2026", "03/31/2026"], ["March 31"], [""]):
        with pytest.raises(DateError, match="is not a date"):
            parse_dates(values, None)
