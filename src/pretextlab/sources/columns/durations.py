"""Durations, and times of day, as seconds."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.columns.cells import Cells, as_text, matched_fields
from pretextlab.sources.columns.dates import CLOCK, clock_seconds, floats_of

_AMOUNT = r"\d+(?:[.,]\d+)?"
# 1:30:00, 8:30 pm, "1 day, 2:00:00", "-1 days +23:00:00", 1h 30m, 90 min and PT1H30M.
_DURATION = (
    rf"(?P<minus>-)?p?(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?,? ?)?t?"
    rf"(?:(?P<hours>{_AMOUNT}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?m(?:inutes?|ins?)?,? ?)?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?s(?:econds?|ecs?)?)?(?:\+?{CLOCK})?"
)
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# One letter alone may be something else: 5m, 3D, 1990s, or the product code P3D.
_AMBIGUOUS = re.compile(rf"-?p?{_AMOUNT} ?[dms]|\D*")


def is_duration_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_duration(kind) or pa.types.is_time(kind))


def looks_like_duration(cell: str) -> bool:
    text = cell.lower()
    return len(text) < 50 and bool(re.fullmatch(_DURATION, text)) and not _AMBIGUOUS.fullmatch(text)


def parse_durations(cells: Cells) -> Array:
    """Seconds (n,), and NaN for a cell that holds no duration. A bare number counts as seconds."""
    if pa.types.is_duration(cells.type):
        return floats_of(cells.cast(pa.int64())) / _TICKS[cells.type.unit]
    cells = as_text(cells)
    values = pc.unique(cells)
    texts = pc.replace_substring_regex(pc.utf8_lower(values), rf"^(-?{_AMOUNT})$", r"\1s")
    fields = matched_fields(texts, _DURATION)
    parts = [floats_of(fields[unit]) * size for unit, size in _UNITS.items()]
    clock, sign = clock_seconds(fields), np.where(fields["minus"].is_valid(), -1, 1)
    # Python writes an hour less than zero as "-1 day, 23:00:00".
    clock = np.where(np.isnan(parts[0]), sign * clock, clock)
    known = np.array([*(sign * part for part in parts), clock])
    seconds = np.where(np.isnan(known).all(axis=0), np.nan, np.nansum(known, axis=0))
    return np.asarray(seconds[np.asarray(pc.index_in(cells, values))])
