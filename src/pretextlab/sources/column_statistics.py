"""Adds to a schema what its training rows looked like, so that `shift.py` can judge new data.

Nothing that is stored belongs to one row: limits are means of several values and are rounded, and
a category or a letter is kept only if different rows have it.
"""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.classes import class_codes
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.dataset import LABEL, ROW
from pretextlab.sources.repeats import MOST_COPIES, POOL, hash_inputs
from pretextlab.sources.schema import (
    CategoryColumn,
    DurationColumn,
    InputColumn,
    NumberColumn,
    Schema,
    UsualRange,
)

_SAMPLE_CELLS, _SAMPLE_ROWS = 2_000_000, (100, 20_000)
_TEXT_START = 200
# Fewer values say too little about a column.
_FEWEST_VALUES = 20
_MOST_CATEGORIES, _MOST_LETTERS = 1000, 100
_NEARLY_FULL = 0.8
# How far beyond its values a column may go that drifts along the file, as a sorted one does.
_DRIFT = 20


def sample_share(schema: Schema, rows: int) -> float:
    """The share of `rows` rows that the statistics are taken from."""
    return float(np.clip(_SAMPLE_CELLS // len(schema.features), *_SAMPLE_ROWS)) / rows


def sample_of(rows: pa.Table, schema: Schema, share: float) -> pa.Table:
    """That share of a dataset's rows, without vectors and with only the start of each text.

    A row's position in the source decides, so it does not matter how the rows are cut into batches.
    """
    golden_ratio = (math.sqrt(5) - 1) / 2  # Its multiples spread evenly, and with no period.
    kinds = {name: kind for name, kind in schema.features.items() if kind != "vector"}
    names = [*kinds, *(name for name in (ROW, LABEL) if name in rows.column_names)]
    rows = rows.select(names).filter(rows[ROW].to_numpy() * golden_ratio % 1 < share)
    for name in (name for name, kind in kinds.items() if kind == "text"):
        starts = pc.utf8_slice_codeunits(rows[name], 0, _TEXT_START)
        rows = rows.set_column(names.index(name), name, starts)
    return rows


def with_statistics(schema: Schema, sample: pa.Table) -> Schema:
    """`sample` holds training rows from `sample_of`, in the source's order."""
    rows = _Sample(sample, schema)
    texts = [sample[column.name] for column in schema if column.kind == "text"]
    columns = tuple(_described(column, rows) for column in schema)
    return replace(schema, columns=columns, letters=_letters(texts))


class _Sample:
    """The n sampled rows, and what the statistics of all their columns need."""

    def __init__(self, rows: pa.Table, schema: Schema) -> None:
        self.rows, self._schema = rows, schema
        self.classes: Array = np.full(len(rows), -1)
        """(n,) codes, and -1 where a row has no class."""
        if LABEL in rows.column_names and rows[LABEL].type == pa.string():
            self.classes = class_codes(rows[LABEL])[0]
        labelled = self.classes[self.classes >= 0]
        self.is_sorted_by_class = len(labelled) > POOL and _drifts(labelled)

    @cached_property
    def keys(self) -> Array:
        """(n,), equal for the copies of a row."""
        features = self._schema.features.items()
        return hash_inputs(self.rows, {name: kind for name, kind in features if kind != "vector"})

    def is_shared(self, having: Array) -> bool:
        """Whether the rows where `having` (n,) is true are more than one row and its copies."""
        count = having.sum()
        return bool(count > MOST_COPIES or (count > 1 and len(np.unique(self.keys[having])) > 1))


def _described(column: InputColumn, sample: _Sample) -> InputColumn:
    if column.kind in ("text", "vector"):
        return column
    cells = sample.rows[next(iter(column.features))]
    column = replace(column, nearly_full=_is_nearly_full(cells, sample.classes))
    if isinstance(column, NumberColumn | DurationColumn):
        return replace(column, usual=_range(cells.to_numpy(), sample))
    if isinstance(column, CategoryColumn):
        known, share = _categories(cells, sample.keys)
        gaps_are_none = "none" in known and not cells.null_count
        return replace(column, known=known, unknown_share=share, gaps_are_none=gaps_are_none)
    return column


def _is_nearly_full(cells: Cells, classes: Array) -> bool:
    if len(cells) < _FEWEST_VALUES or cells.null_count > (1 - _NEARLY_FULL) * len(cells):
        return False
    if not cells.null_count:
        return True
    labelled = classes >= 0
    gaps = np.bincount(classes[labelled], np.asarray(cells.is_null())[labelled])
    return not (gaps > np.maximum(1, np.bincount(classes[labelled]) / 2)).any()


def _range(column: Array, sample: _Sample) -> UsualRange | None:
    """From a column (n,) with NaN for its gaps. Zeros do not count, as no unit changes them."""
    judged = ~np.isnan(column) & (column != 0)
    values, classes = column[judged], sample.classes[judged]
    ordered = np.sort(values)
    if len(values) < _FEWEST_VALUES or max(-ordered[0], ordered[-1]) > 1e300:
        return None
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    # The outermost value at either end may be a code or a slip, which must not widen the range.
    inner = distinct[1:-1] if len(distinct) >= _FEWEST_VALUES else ordered
    low, high = float(inner[:POOL].sum()) / POOL, float(inner[-POOL:].sum()) / POOL
    tenth, ninetieth = (float(inner[at]) for at in (len(inner) // 10, -1 - len(inner) // 10))
    whole = bool((distinct == np.rint(distinct)).all())
    least = max((high - low) / 2, 2.0 if whole else 0.0)
    # A long tail goes on beyond the sample, and a year or a temperature may move by a quarter.
    # A part of a file that is sorted by class may lack whole classes, which lie further off.
    room = 3 if sample.is_sorted_by_class else 1
    below = low - room * max(least, 2 * (tenth - low), abs(low) / 4)
    above = high + room * max(least, 2 * (high - ninetieth), abs(high) / 4)
    smallest = _small_magnitude(np.abs(values), classes) / 3
    middle = ordered[len(ordered) // 2]
    if _drifts(values > middle if middle < distinct[-1] else values < middle):
        above = _DRIFT * max(abs(low), abs(high))
        below, smallest = -above, smallest / _DRIFT
    step = 10 ** math.floor(math.log10(max(high - low, abs(high) / 100, 1e-300)))
    typical = _rounded(low, step), _rounded(high, step)
    limits = _rounded(below - step / 2, step), _rounded(above + step / 2, step)
    beyond = (float(end) for end in distinct[[0, -1]] if not limits[0] <= end <= limits[1])
    codes = tuple(end for end in beyond if sample.is_shared(column == end))
    return UsualRange(*limits, float(f"{smallest:.1g}"), typical, len(values), whole, codes)


def _rounded(value: float, step: float) -> float:
    return float(f"{round(value / step) * step:.12g}")


def _small_magnitude(magnitudes: Array, classes: Array) -> float:
    """One that only a twentieth of all values lie below, and at most half of any class's."""
    order = np.argsort(magnitudes)
    twentieth = max(len(order) // 20, POOL)
    lowest = classes[order[:twentieth]]
    sizes = np.bincount(classes[classes >= 0])
    among_lowest = np.bincount(lowest[lowest >= 0], minlength=len(sizes))
    has_small_class = (among_lowest > np.maximum(1, sizes / 2)).any()
    end = POOL if has_small_class else twentieth
    return float(magnitudes[order[end - POOL : end]].sum()) / POOL


def _drifts(kinds: Array) -> bool:
    """Whether rows that follow each other are of the same kind much more often than by chance.

    The file is then sorted or in blocks, and its other parts may hold quite different values.
    `kinds` (n,) are booleans, or codes from 0.
    """
    shares = np.bincount(kinds) / len(kinds)
    expected = (len(kinds) - 1) * (1 - float(shares @ shares))
    changes = np.count_nonzero(kinds[1:] != kinds[:-1])
    return bool(changes <= min(0.75 * expected, expected - 2 * math.sqrt(expected)) or not changes)


def _categories(cells: Cells, row_keys: Array) -> tuple[tuple[str, ...], float | None]:
    """The categories to store, and the expected share of new cells that are none of them."""
    rows = pa.table({"value": cells, "key": row_keys}).filter(cells.is_valid()).combine_chunks()
    found = rows.group_by("value", use_threads=False).aggregate(
        [("key", "count"), ("key", "count_distinct")]
    )
    found = found.sort_by([("key_count", "descending"), ("value", "ascending")])
    counts, distinct_rows = found["key_count"].to_numpy(), found["key_count_distinct"].to_numpy()
    kept = np.flatnonzero((distinct_rows > 1) | (counts > MOST_COPIES))[:_MOST_CATEGORIES]
    known = tuple(found["value"].take(kept).to_pylist())
    if len(rows) < _FEWEST_VALUES or len(found) == 1 or _drifts(class_codes(rows["value"])[0]):
        return known, None
    # A category that two rows have is as likely to have been missed as to have been kept.
    return known, round(float(1 - counts[kept][counts[kept] > 2].sum() / len(rows)), 2)


def _letters(texts: list[Cells]) -> str:
    counts: Counter[str] = Counter()
    for cells in texts:
        for text in pc.unique(cells.filter(pc.invert(pc.string_is_ascii(cells))))[:500].to_pylist():
            counts.update(sorted(letter for letter in set(text.lower()) if not letter.isascii()))
    return "".join(sorted(it for it, count in counts.most_common(_MOST_LETTERS) if count > 1))
