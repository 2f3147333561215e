"""Dates and timestamps in their usual spellings, and the calendar features made from them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.columns.cells import Cells, as_text, matched_fields
from pretextlab.sources.columns.numbers import UNCLEAR

DateOrder = Literal["day_first", "month_first"]
CalendarFeature = Literal["time", "month", "day", "weekday", "weekend", "hour sine", "hour cosine"]
CATEGORICAL_FEATURES = ("month", "weekday")
DAY = 86400

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# All patterns are for text in lower case.
CLOCK = r"(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = (
    r"(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
    r"(?: ?[a-z]{2,4}t)?"
)
_MONTH_NAME = rf"(?P<month_name>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_SLASHED = r"(?P<day>\d\d?)(?P<slash>[-/])(?P<month>\d\d?)[-/](?P<year>\d{4}|\d\d)"
_PATTERNS = [
    rf"(?:(?:{'|'.join(_WEEKDAYS)})[a-z]*,? )?{date}(?:(?:,? +|t){CLOCK} ?{_ZONE})?"
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        _SLASHED,
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",  # With fewer digits it is a version.
        rf"{_DAY}[- ]{_MONTH_NAME},?[- ](?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH_NAME} {_DAY},? (?P<year>\d{{4}})",
    )
]
_COMPILED = [re.compile(pattern) for pattern in _PATTERNS]
_COMPACT = r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"
# A spreadsheet counts days from 30 December 1899. These are the years 1927 to 2064.
_SERIAL_DAYS, _SERIAL_1970 = (10_000, 60_000), 25569
_FIRST_YEAR_OF_CENTURY = 69  # As in POSIX, 69 is 1969 and 68 is 2068.


@dataclass(frozen=True)
class Timestamps:
    """The parsed cells of a column. Each array is (n,)."""

    seconds: Array
    """What the clock showed, in whole seconds since 1970. NaN where a cell holds no date."""
    offsets: Array
    """The minutes by which that clock was ahead of UTC. NaN where a cell names no zone."""
    unclear: Array
    """Whether the cell's day and month could be swapped, and no order was given."""

    def local_seconds(self, zone: str | None, offsets: tuple[int, ...]) -> Array:
        """`seconds` by the clocks of a `zone` such as Europe/Paris, or else of these `offsets`.

        A cell with any other offset is moved to the first. One that names no zone stays as it is.
        """
        utc = self.seconds - 60 * self.offsets
        if zone is not None:
            ticks = pa.array(utc, from_pandas=True).cast(pa.int64())
            moved = _of_typed(ticks.cast(pa.timestamp("s", zone))).seconds
        elif offsets:
            moved = np.where(np.isin(self.offsets, offsets), self.seconds, utc + 60 * offsets[0])
        else:
            return self.seconds
        return np.where(np.isnan(utc), self.seconds, moved)


def is_date_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def looks_like_date(cell: str) -> bool:
    """Whether the text has the form of a date. A bare number, such as 45292, has not."""
    return len(cell) < 50 and any(pattern.fullmatch(cell.lower()) for pattern in _COMPILED)


def date_order_clues(cells: Cells) -> set[str]:
    """The orders of day and month that some of these strings need, and UNCLEAR for 03/04/2024."""
    fields = matched_fields(pc.unique(cells), rf"(?:[A-Za-z]+,? )?{_SLASHED}(?:\D.*)?")
    first, second = floats_of(fields["day"]), floats_of(fields["month"])
    clues = {
        "day_first": (first > 12) & (first <= 31) & (second <= 12),
        "month_first": (second > 12) & (second <= 31) & (first <= 12),
        UNCLEAR: _could_be_swapped(first, second),
    }
    return {clue for clue, found in clues.items() if found.any()}


def parse_dates(cells: Cells, order: DateOrder | None) -> Timestamps:
    """Reads typed dates, text, a spreadsheet's day counts, 20240131 and Unix time.

    `order` says how to read 03/04/2024. Dates with dots always start with their day.
    """
    if not is_date_type(cells.type):
        cells = as_text(cells)
        with suppress(pa.ArrowInvalid):  # ISO dates without a zone, which is the fast case.
            cells[:100].cast(pa.timestamp("us"))  # A cast goes on after its first failure.
            cells = cells.cast(pa.timestamp("us"))
    if is_date_type(cells.type):
        return _of_typed(cells)
    values = pc.unique(cells)
    texts, found = pc.utf8_lower(values), np.full((3, len(values)), np.nan)
    for pattern in (*_PATTERNS, _COMPACT):
        if len(rest := np.flatnonzero(np.isnan(found[0]))):
            found[:, rest] = _of_fields(matched_fields(texts.take(rest), pattern), order)
    rest = np.flatnonzero(np.isnan(found[0]))
    counts = matched_fields(texts.take(rest), r"(?P<count>-?\d+(?:[.,]\d+)?(?:e\+?\d\d?)?)")
    found[:2, rest] = _of_counts(floats_of(counts["count"]))
    seconds, offsets, unclear = found[:, np.asarray(pc.index_in(cells, values))]
    return Timestamps(np.rint(seconds), offsets, unclear == 1)


def calendar_feature(seconds: Array, feature: CalendarFeature) -> Array:
    """One feature (n,) of times in seconds since 1970, with NaN where they have it.

    `time` counts days since 1970, `day` is that of the month, and January and Monday are 0.
    """
    days = np.floor(np.nan_to_num(seconds) / DAY).astype(np.int64)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    weekdays, angles = (days + 3) % 7, 2 * np.pi * (seconds % DAY) / DAY
    match feature:
        case "time":
            values = seconds / DAY
        case "month":
            values = months.astype(np.int64) % 12
        case "day":
            values = 1 + days - months.astype("datetime64[D]").astype(np.int64)
        case "weekday":
            values = weekdays
        case "weekend":
            values = weekdays >= 5
        case "hour sine":
            values = np.sin(angles).round(12)
        case "hour cosine":
            values = np.cos(angles).round(12)
    return np.where(np.isnan(seconds), np.nan, values)


def calendar_column(seconds: Array, feature: CalendarFeature) -> pa.Array:
    """`calendar_feature` as a dataset stores it: months and weekdays by name, and null for NaN."""
    values = pa.array(calendar_feature(seconds, feature), from_pandas=True)
    if feature not in CATEGORICAL_FEATURES:
        return values
    return pa.array(_MONTHS if feature == "month" else _WEEKDAYS).take(values.cast(pa.int8()))


def clock_seconds(fields: Mapping[str, pa.Array]) -> Array:
    """The seconds (n,) that the groups of CLOCK spell, and NaN where it did not match."""
    hours, half = floats_of(fields["hour"]), fields["half"]
    is_late = np.asarray(pc.equal(half, "pm").fill_null(False))
    hours = np.where(half.is_valid(), hours % 12 + 12 * is_late, hours)
    seconds = np.nan_to_num(floats_of(fields["second"]))
    return np.asarray(3600 * hours + 60 * floats_of(fields["minute"]) + seconds)


def floats_of(digits: Cells) -> Array:
    """Integers, or strings of digits with either decimal mark, as (n,) with NaN for null."""
    if pa.types.is_string(digits.type):
        digits = pc.replace_substring(digits, ",", ".")
    return np.asarray(digits.cast(pa.float64(), safe=False))


def _of_typed(cells: Cells) -> Timestamps:
    def seconds_of(stamps: Cells) -> Array:
        ticks = stamps.cast(pa.timestamp("ms", getattr(stamps.type, "tz", None)), safe=False)
        return np.rint(floats_of(ticks.cast(pa.int64())) / 1000)

    seconds, never = seconds_of(cells), np.zeros(len(cells), bool)
    if getattr(cells.type, "tz", None) is None:
        return Timestamps(seconds, np.full(len(cells), np.nan), never)
    local = seconds_of(pc.local_timestamp(cells))
    return Timestamps(local, np.rint((local - seconds) / 60), never)


def _could_be_swapped(day: Array, month: Array) -> Array:
    return np.asarray(
        (np.minimum(day, month) >= 1) & (np.maximum(day, month) <= 12) & (day != month)
    )


def _of_fields(fields: Mapping[str, pa.Array], order: DateOrder | None) -> Array:
    """(3, n): the arrays of `Timestamps`, from the groups of one pattern."""
    year, day = floats_of(fields["year"]), floats_of(fields["day"])
    year = np.where(year < 100, year + np.where(year < _FIRST_YEAR_OF_CENTURY, 2000, 1900), year)
    if "month_name" in fields:
        month = 1 + floats_of(pc.index_in(fields["month_name"], pa.array(_MONTHS)))
    else:
        month = floats_of(fields["month"])
    unclear = np.zeros(len(year), bool)
    if "slash" in fields:
        either = _could_be_swapped(day, month)
        swapped = (month > 12) | (either & (order == "month_first"))
        day, month = np.where(swapped, month, day), np.where(swapped, day, month)
        unclear = either & (order is None)
    months = np.nan_to_num(12 * (year - 1970) + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (it.astype("datetime64[D]").astype(np.int64) for it in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    seconds, offsets = np.where(exists, DAY * (start + day - 1), np.nan), np.full(len(year), np.nan)
    if "hour" in fields:
        seconds = seconds + np.nan_to_num(clock_seconds(fields))
        minutes = np.nan_to_num(floats_of(fields["zone_minutes"]))
        offsets = 60 * floats_of(fields["zone_hours"]) + minutes
        offsets = np.where(pc.equal(fields["sign"], "-").fill_null(False), -offsets, offsets)
        offsets = np.where(np.isnan(offsets) & np.asarray(fields["utc"].is_valid()), 0, offsets)
    return np.array([seconds, offsets, unclear])


def _of_counts(counts: Array) -> Array:
    """(2, n): seconds and offsets, from a spreadsheet's days or from Unix time in any unit."""
    seconds = np.full(len(counts), np.nan)
    for ticks in (1, 1e3, 1e6, 1e9):
        fits = (np.abs(counts) >= 1e8 * ticks) & (np.abs(counts) < 1e10 * ticks)
        seconds[fits] = counts[fits] / ticks
    offsets = np.where(np.isnan(seconds), np.nan, 0)
    are_days = (counts >= _SERIAL_DAYS[0]) & (counts < _SERIAL_DAYS[1])
    seconds[are_days] = DAY * (counts[are_days] - _SERIAL_1970)
    return np.array([seconds, offsets])
