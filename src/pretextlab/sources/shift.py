"""Recognises new data that is unlike the training data: in another unit, empty, or mixed up.

The checks look for gross mistakes only. They count cells, so the counts of any batches add up to
those of the whole input, and one verdict is given for all of it. A few rows are never refused.
"""

import logging
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.schema import (
    CategoryColumn,
    DurationColumn,
    InputColumn,
    NumberColumn,
    Schema,
    UsualRange,
)

log = logging.getLogger(__name__)

_FEWEST_NUMBERS, _FEWEST_ROWS = 10, 20
# A count is refused only if chance would give it less often than exp(-15), or 3 in 10 million.
_SURPRISE = 15
_MOST_COLUMNS_NAMED = 5
_CHECK_NUMBERS = "Check its unit, its decimal mark and the order of the columns."


@dataclass
class CellCounts:
    """How many cells of each sort the new rows have, by the column's name and the sort."""

    rows: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    """The first cell of each unusual sort."""

    @classmethod
    def of(cls, rows: pa.Table, schema: Schema) -> "CellCounts":
        """`rows` are what `schema.apply` returned."""
        found = cls(len(rows))
        for column in schema:
            cells = rows[next(iter(column.features))]
            found.counts[column.name, "empty"] = cells.null_count
            if isinstance(column, NumberColumn | DurationColumn) and column.usual:
                found._add_numbers(column.name, cells.to_numpy(), column.usual)
            elif isinstance(column, CategoryColumn) and column.unknown_share is not None:
                found._add_categories(column, cells.drop_null())
        return found

    def merge(self, later: "CellCounts") -> None:
        self.rows += later.rows
        self.counts.update(later.counts)
        self.examples = later.examples | self.examples

    def _add_numbers(self, name: str, values: Array, usual: UsualRange) -> None:
        values = values[~np.isnan(values) & (values != 0)]
        is_outside = (values < usual.low) | (values > usual.high)
        sorts = {
            "outside": values[is_outside & ~np.isin(values, usual.codes)],
            "tiny": values[np.abs(values) < usual.smallest],
        }
        if usual.whole and usual.typical[1] >= 1000:
            sorts["fraction"] = fractions = values[values != np.rint(values)]
            thousands = np.round(1000 * fractions, 6)
            is_grouped = (thousands == np.rint(thousands)) & (np.abs(fractions) >= 1)
            sorts["grouped"] = fractions[is_grouped & usual.holds(thousands)]
        self.counts[name, "judged"] = len(values)
        for sort, found in sorts.items():
            if len(found):
                self.counts[name, sort], self.examples[name, sort] = len(found), f"{found[0]:.10g}"

    def _add_categories(self, column: CategoryColumn, cells: Cells) -> None:
        unknown = cells.filter(pc.invert(pc.is_in(cells, pa.array(column.known, pa.string()))))
        self.counts[column.name, "judged"] = len(cells)
        if len(unknown):
            self.counts[column.name, "unknown"] = len(unknown)
            self.examples[column.name, "unknown"] = repr(unknown[0].as_py()[:40])

    def describe(self, name: str, sort: str) -> str:
        """Such as "In column 'age', 98 of 100 values, such as 5200,"."""
        count, judged = self.counts[name, sort], self.counts[name, "judged"]
        example = self.examples[name, sort]
        return f"In column {name!r}, {count:,} of {judged:,} values, such as {example},"


def require_no_shift(
    counts: CellCounts, schema: Schema, place: object, *, allowed: bool, setting: str
) -> None:
    """Raise InputError if a column is unlike the training data's. If `allowed`, log a warning.

    `place` names the new data in the message, and `setting` is how its user allows a shift.
    """
    findings = [found for column in schema if (found := _finding(column, counts))]
    if not findings:
        return
    said = findings[:_MOST_COLUMNS_NAMED]
    if len(findings) > len(said):
        said.append(f"{len(findings) - len(said):,} more columns differ too.")
    message = f"{place} is unlike the training data. {' '.join(said)}"
    if not allowed:
        raise InputError(f"{message} If the data is right, {setting} lets it go on.")
    log.warning("%s", message)


def _finding(column: InputColumn, found: CellCounts) -> str | None:
    empty = found.counts[column.name, "empty"]
    if column.nearly_full and found.rows >= _FEWEST_ROWS and empty >= 0.95 * found.rows:
        what = f"holds no {column.kind}" if column.kind in ("date", "duration") else "is empty"
        return (
            f"Column {column.name!r} {what} in {empty:,} of {found.rows:,} rows, and most "
            "training rows had a value. Fill it in."
        )
    if isinstance(column, NumberColumn | DurationColumn) and column.usual:
        return _of_numbers(column.name, column.usual, found)
    if isinstance(column, CategoryColumn) and column.unknown_share is not None:
        return _of_categories(column, column.unknown_share, found)
    return None


def _of_numbers(name: str, usual: UsualRange, found: CellCounts) -> str | None:
    judged, outside, tiny, fractions, grouped = (
        found.counts[name, sort] for sort in ("judged", "outside", "tiny", "fraction", "grouped")
    )
    if grouped >= 3 and grouped == fractions:
        return (
            f"{found.describe(name, 'grouped')} seem to have a point between thousands, as the "
            "training values were whole numbers. Remove the points."
        )
    if judged < _FEWEST_NUMBERS:
        return None
    typical = "the training values, which ran from about {:.10g} to {:.10g}".format(*usual.typical)
    # About six training values lie beyond the ends from which the limits were set.
    chance = max(0.02, 6 / usual.count)
    if outside >= max(0.2, 2.5 * chance) * judged and _is_surprising(outside, judged, chance):
        return f"{found.describe(name, 'outside')} lie far from {typical}. {_CHECK_NUMBERS}"
    if tiny >= 0.9 * judged and _is_surprising(tiny, judged, max(0.05, chance)):
        return f"{found.describe(name, 'tiny')} are far smaller than {typical}. {_CHECK_NUMBERS}"
    return None


def _of_categories(column: CategoryColumn, expected: float, found: CellCounts) -> str | None:
    judged, unknown = (found.counts[column.name, sort] for sort in ("judged", "unknown"))
    if judged < _FEWEST_ROWS or expected > 0.4 or unknown <= (0.5 + expected) * judged:
        return None
    if not _is_surprising(unknown, judged, max(0.05, expected)):
        return None
    known = ", ".join(repr(value[:40]) for value in column.known[:3])
    return (
        f"{found.describe(column.name, 'unknown')} are none of the training data's categories, "
        f"such as {known}. Check their spelling and the order of the columns."
    )


def _is_surprising(count: int, among: int, chance: float) -> bool:
    """By Chernoff's bound on drawing at least `count` among so many, each with this chance."""
    share = count / among
    divergence = share * math.log(share / chance)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - chance))
    return share > chance and among * divergence > _SURPRISE
