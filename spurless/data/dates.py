"""Parses a column of dates in any common format."""

import re
import warnings
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from functools import lru_cache

from dateutil import parser

from spurless.config.schema import DateOrder

_NUMERIC = re.compile(r"(\d{1,4})[./-] ?(\d{1,2})[./-] ?(\d{1,4})(?!\d)\.?[T, ]*(.*)")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_ORDERS: tuple[DateOrder, ...] = ("ymd", "dmy", "mdy")
_SPREADSHEET_UNIX_EPOCH_DAY = 25_569


class DateError(ValueError):
    def __init__(self, value: str, reason: str) -> None:
        super().__init__(f"{value!r} {reason}")
        self.value = value


def parse_dates(values: Collection[str], order: DateOrder | None) -> dict[str, datetime]:
    """Parse `values`, as UTC unless they have a zone. Without `order`, all of them together determine it."""
    parts = {value: match.groups() for value in values if (match := _NUMERIC.fullmatch(value))}
    dates = _resolve_dates({groups[:3]: value for value, groups in parts.items()}, order)
    timestamps = {}
    for value in values:
        try:
            groups = parts.get(value)
            parsed = datetime.combine(dates[groups[:3]], _parse_time(groups[3])) if groups else _parse_other(value)
        except (ValueError, OverflowError, OSError, parser.UnknownTimezoneWarning) as error:
            raise DateError(value, "is not a date in a supported format; write it as 2026-03-31") from error
        timestamps[value] = parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    return timestamps


def _resolve_dates(values: dict[tuple[str, ...], str], order: DateOrder | None) -> dict[tuple[str, ...], date]:
    """Parse the number triples that key `values`. Raise unless all valid field orders give the same dates."""
    by_order = {name: {key: _parse_date(key, name) for key in values} for name in ([order] if order else _ORDERS)}
    if not (valid := {name: dates for name, dates in by_order.items() if None not in dates.values()}):
        closest = min(by_order.values(), key=lambda dates: list(dates.values()).count(None))
        invalid = next(key for key, day in closest.items() if day is None)
        raise DateError(values[invalid], "is not a date, or its field order differs from that of the other dates")
    if ambiguous := next((key for key in values if len({dates[key] for dates in valid.values()}) > 1), None):
        raise DateError(values[ambiguous], f"can be read as {' or '.join(valid)}; specify which with --date-order")
    return {key: day for key, day in next(iter(valid.values())).items() if day}


def _parse_date(numbers: tuple[str, ...], order: str) -> date | None:
    fields = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    try:
        return date.strptime("{y} {m} {d}".format(**fields), "%Y %m %d" if fields["y"][2:] else "%y %m %d")
    except ValueError:
        return None


def _parse_time(text: str) -> time:
    try:
        return time.fromisoformat(text or "00:00")
    except ValueError:
        return _parse_free_form(f"1 January 2000 {text}").timetz()


def _parse_other(value: str) -> datetime:
    if not _NUMBER.fullmatch(value):
        return _parse_free_form(value)
    number = float(value)
    if len(value) == 8 and value.isdigit():
        return datetime.fromisoformat(value)
    if 10_000 < number < 100_000:
        return datetime.fromtimestamp((number - _SPREADSHEET_UNIX_EPOCH_DAY) * 86_400, UTC)
    if number < 1e8:
        raise ValueError("neither a spreadsheet's day number nor Unix time")
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)


@lru_cache(maxsize=1 << 17)
def _parse_free_form(value: str) -> datetime:
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        timestamp = parser.parse(value, default=datetime(4, 1, 1))
    if timestamp.year == 4:
        raise ValueError("no year")
    return timestamp
