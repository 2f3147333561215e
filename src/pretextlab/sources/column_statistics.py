"""Adds to a schema what its training rows looked like, so that `shift.py` can judge new data.

Nothing that is stored belongs to one row: limits are means of several values and are rounded, and
a category or a letter is kept only if different rows have it.
"""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.classes import class_codes
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.dataset import LABEL, ROW
from pretextlab.sources.repeats import hash_inputs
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
_POOL = 5
# More copies of a row than this are separate cases, and not one record.
_MOST_COPIES = 10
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
    kinds = {name: kind for name, kind in schema.features.items() if kind != "vector"}
    has_categories = any(isinstance(column, CategoryColumn) for column in schema)
    row_keys = hash_inputs(sample, kinds) if has_categories else np.zeros(0)
    classes = np.full(len(sample), -1)
    if LABEL in sample.column_names and sample[LABEL].type == pa.string():
        classes = class_codes(sample[LABEL])[0]

    def described(column: InputColumn) -> InputColumn:
        if column.kind in ("text", "vector"):
            return column
        cells = sample[next(iter(column.features))]
        nearly_full = _is_nearly_full(cells, classes)
        if isinstance(column, NumberColumn | DurationColumn):
            return replace(column, nearly_full=nearly_full, usual=_range(cells.to_numpy(), classes))
        if isinstance(column, CategoryColumn):
            known, share = _categories(cells, row_keys)
            return replace(column, nearly_full=nearly_full, known=known, unknown_share=share)
        return replace(column, nearly_full=nearly_full)

    texts = [sample[name] for name, kind in kinds.items() if kind == "text"]
    return replace(schema, columns=tuple(map(described, schema)), letters=_letters(texts))


def _is_nearly_full(cells: Cells, classes: Array) -> bool:
    if len(cells) < _FEWEST_VALUES or cells.null_count > (1 - _NEARLY_FULL) * len(cells):
        return False
    if not cells.null_count:
        return True
    labelled = classes >= 0
    gaps = np.bincount(classes[labelled], np.asarray(cells.is_null())[labelled])
    return not (gaps > np.maximum(1, np.bincount(classes[labelled]) / 2)).any()


def _range(values: Array, classes: Array) -> UsualRange | None:
    """From a column (n,) with NaN for its gaps. Zeros do not count, as no unit changes them."""
    judged = ~np.isnan(values) & (values != 0)
    values, classes = values[judged], classes[judged]
    distinct, counts = np.unique(values, return_counts=True)
    if len(values) < _FEWEST_VALUES or np.abs(distinct).max() > 1e300:
        return None
    codes = tuple(float(distinct[end]) for end in (0, -1) if counts[end] > _MOST_COPIES)
    # The outermost value at either end may be a code or a slip, which must not widen the range.
    inner = distinct[1:-1] if len(distinct) >= _FEWEST_VALUES else np.sort(values)
    low, high = float(inner[:_POOL].mean()), float(inner[-_POOL:].mean())
    tenth, ninetieth = (float(inner[at]) for at in (len(inner) // 10, -1 - len(inner) // 10))
    whole = bool((distinct == np.rint(distinct)).all())
    least = max((high - low) / 2, 2.0 if whole else 0.0)
    # A long tail goes on beyond the sample, and a year or a temperature may move by a quarter.
    below = low - max(least, 2 * (tenth - low), abs(low) / 4)
    above = high + max(least, 2 * (high - ninetieth), abs(high) / 4)
    smallest = _small_magnitude(np.abs(values), classes) / 3
    middle = np.median(values)
    if _drifts(values > middle if middle < distinct[-1] else values < middle):
        above = _DRIFT * max(abs(low), abs(high))
        below, smallest = -above, smallest / _DRIFT
    step = 10 ** math.floor(math.log10(max(high - low, abs(high) / 100, 1e-300)))
    typical = _rounded(low, step), _rounded(high, step)
    limits = _rounded(below - step / 2, step), _rounded(above + step / 2, step)
    return UsualRange(*limits, float(f"{smallest:.1g}"), typical, len(values), whole, codes)


def _rounded(value: float, step: float) -> float:
    return float(f"{round(value / step) * step:.12g}")


def _small_magnitude(magnitudes: Array, classes: Array) -> float:
    """One that only a twentieth of all values lie below, and at most half of any class's."""
    order = np.argsort(magnitudes)
    twentieth = max(len(order) // 20, _POOL)
    lowest = classes[order[:twentieth]]
    sizes = np.bincount(classes[classes >= 0])
    among_lowest = np.bincount(lowest[lowest >= 0], minlength=len(sizes))
    has_small_class = (among_lowest > np.maximum(1, sizes / 2)).any()
    end = _POOL if has_small_class else twentieth
    return float(magnitudes[order[end - _POOL : end]].mean())


def _drifts(kinds: Array) -> bool:
    """Whether rows that follow each other are of the same kind much more often than by chance.

    The file is then sorted or in blocks, and its other parts may hold quite different values.
    """
    shares = np.unique(kinds, return_counts=True)[1] / len(kinds)
    expected = (len(kinds) - 1) * (1 - np.square(shares).sum())
    changes = np.sum(kinds[1:] != kinds[:-1])
    return bool(changes <= min(0.75 * expected, expected - 2 * math.sqrt(expected)) or not changes)


def _categories(cells: Cells, row_keys: Array) -> tuple[tuple[str, ...], float | None]:
    """The categories to store, and the expected share of new cells that are none of them."""
    rows = pa.table({"value": cells, "key": row_keys}).filter(cells.is_valid()).combine_chunks()
    found = rows.group_by("value", use_threads=False).aggregate(
        [("key", "count"), ("key", "count_distinct")]
    )
    found = found.sort_by([("key_count", "descending"), ("value", "ascending")])
    counts, distinct_rows = found["key_count"].to_numpy(), found["key_count_distinct"].to_numpy()
    kept = np.flatnonzero((distinct_rows > 1) | (counts > _MOST_COPIES))[:_MOST_CATEGORIES]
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
