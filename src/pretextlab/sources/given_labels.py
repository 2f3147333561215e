"""Checks labels that are given in Python as `y`, apart from their rows."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from itertools import compress, islice

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from pandas.api.types import is_list_like

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.numbers import Mark, marks_of, numbers_among, without_missing
from pretextlab.sources.in_memory import spelt_labels
from pretextlab.sources.tables.missing_labels import LabelCounts
from pretextlab.sources.tables.objects import GivenData, spelt
from pretextlab.sources.tables.placeholders import (
    find_placeholders,
    is_placeholder_number,
    is_placeholder_word,
)
from pretextlab.sources.tables.slips import find_slips, require_no_slip

_LISTS = "Give a list of tags for each labelled row, which may be empty, and None for the others."
_TICKS = {"0": False, "1": True, "False": False, "True": True, "-1": None}


def which_are_labels(
    y: ArrayLike,
    task: str | None = None,
    missing: Sequence[Mark] | None = None,
    classes: Collection[object] | None = None,
) -> Array:
    """A mask (n,) of the real labels: not None, NaN, an empty string or a placeholder.

    By default a placeholder is detected, such as -1 in nearly all rows, and a doubtful value is
    an error that asks the user. `missing` lists the placeholders instead. With the `classes` of a
    fitted model, a usual placeholder counts as one whenever it is no class, however rare it is.
    """
    cells, counted = pa.array(spelt_labels(y), "string"), LabelCounts("y")
    counted.update(cells.drop_null())
    if missing is not None:
        marks = marks_of(np.atleast_1d(np.array(missing, object)))
    elif classes is not None:
        unseen = sorted(counted.counts.keys() - set(spelt_labels(list(classes))))
        values = numbers_among(pa.array(unseen, "string")).to_pylist()
        marks = marks_of(
            text
            for text, value in zip(unseen, values, strict=True)
            if (is_placeholder_word(text) if value is None else is_placeholder_number(value))
        )
    else:
        found = find_placeholders(counted.counts, task)
        marks, doubtful = marks_of(found.sure), marks_of(found.doubtful)
        if doubtful:
            count = sum(counted.counts[text] for text in found.doubtful)
            raise InputError(
                f"y holds {', '.join(map(repr, doubtful))} in {count:,} of its {len(cells):,} "
                f"rows. If that means no label, pass missing_labels={marks + doubtful}, or put "
                f"None there. If it is a real label, pass missing_labels={marks}."
            )
        if marks:
            warnings.warn(
                f"In y, {', '.join(map(repr, marks))} counts as no label. If it is a real one, "
                "pass missing_labels=[].",
                stacklevel=4,
            )
    return np.asarray(without_missing(cells, marks).is_valid())


def require_spelling(labels: Iterable[object]) -> None:
    """Ask about a class or a tag that looks like a slip. A row's tags are a list."""
    given = ((at, row) for at, row in enumerate(labels) if row is not None)
    rows = {at: row if isinstance(row, list) else [row] for at, row in given}
    sizes = Counter(name for row in rows.values() for name in row if isinstance(name, str))
    for typed in islice(find_slips(sizes), 1):
        position = next(at for at, row in rows.items() if typed in row)
        require_no_slip(sizes, f"Row {position} of y", remedy="pass check_spelling=False")


def given_tags(y: GivenData) -> Array:
    """An object array (n,): each row's list of tags, which may be empty, or None without a label.

    `y` has a list, tuple, set or array for each labelled row, and None or NaN for the others. Or it
    is (n, tags) of 0 and 1, with NaN across a row without a label: the tags are then a DataFrame's
    column names, or else the columns' positions. Whole numbers come back as `int`.
    """
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1 and any(map(is_list_like, y.iloc[:, 0])):
        y = y.iloc[:, 0]
    if isinstance(y, pd.DataFrame):
        return _ticked(y.to_numpy(object).tolist(), y.columns)
    if hasattr(y, "toarray"):
        y = y.toarray()
    if isinstance(y, pa.Array | pa.ChunkedArray):
        y = y.to_pylist()
    if not is_list_like(y, allow_sets=False) or isinstance(y, Mapping):
        raise InputError(f"y is one {type(y).__name__}. {_LISTS}")
    is_matrix = getattr(y, "ndim", 1) == 2
    y = np.asarray(y) if is_matrix else y
    rows = [_items(row, position) for position, row in enumerate(y)]
    widths = {len(row) for row in rows if row is not None}
    values = {spelt(value) for row in rows for value in row or ()}
    if len(widths) == 1 and (is_matrix or min(widths) > 1) and values <= {*_TICKS, None}:
        return _ticked(rows, range(min(widths)))
    found = (None if row is None else _distinct(row) for row in rows)
    return np.fromiter(found, object, len(rows))


def _items(row: GivenData, position: int) -> list[object] | None:
    if not is_list_like(row) and not spelt(row):
        return None
    if is_list_like(row) and not isinstance(row, Mapping):
        items = sorted(row, key=str) if isinstance(row, Set) else list(row)
        if not any(map(is_list_like, items)):
            return items
    hint = " To split texts such as 'a;b', pass y.str.split(';')." if isinstance(row, str) else ""
    raise InputError(f"Row {position} of y is {row!r:.40}, and no list of tags. {_LISTS}{hint}")


def _distinct(items: Iterable[object]) -> list[object]:
    """The tags as Python's own types, once each and without gaps."""
    plain = (it.item() if isinstance(it, np.generic) else it for it in items)
    tags = (int(it) if isinstance(it, float) and it.is_integer() else it for it in plain)
    return list(dict.fromkeys(tag for tag in tags if (spelt(tag) or "").strip()))


def _ticked(rows: Sequence[Sequence[object] | None], tags: Collection[object]) -> Array:
    """The lists of tags from rows of 0 and 1. As in scikit-learn, -1 may stand for NaN."""
    found = np.full(len(rows), None, object)
    for position, row in enumerate(rows):
        ticks = [_TICKS.get(text, text) if text else None for text in map(spelt, row or ())]
        if set(ticks) <= {None}:
            continue
        if not set(ticks) <= {True, False}:
            raise InputError(
                f"y has a column for each tag, and its row {position} is {row!r:.60}. Fill a "
                "labelled row with 0 and 1, and any other with NaN. Or give a list of tags a row."
            )
        found[position] = _distinct(compress(tags, ticks))
    return found


def require_same_index(X: object, y: object) -> None:
    """Refuse pandas objects whose indexes differ, since rows and labels are paired by position."""
    indexed = [it.index for it in (X, y) if isinstance(it, pd.DataFrame | pd.Series)]
    if len(indexed) == 2 and not indexed[0].equals(indexed[1]):
        raise InputError(
            "X and y have different indexes. To pair them by index, pass y.reindex(X.index). To "
            "pair them by position, pass y.to_numpy()."
        )
