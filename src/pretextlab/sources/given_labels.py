"""Labels that are given in Python, apart from their rows."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.in_memory import spelt_labels
from pretextlab.sources.tables.missing_labels import LabelCounts
from pretextlab.sources.tables.numbers import marks_of, numbers_among, without_missing
from pretextlab.sources.tables.placeholders import (
    find_placeholders,
    is_placeholder_number,
    is_placeholder_word,
)


def which_are_labels(
    y: Any,
    task: str | None = None,
    missing: Sequence[Any] | None = None,
    classes: Collection[Any] | None = None,
) -> Array:
    """(n,), False for None, NaN, an empty string and placeholders such as -1 in nearly all rows.

    `missing` lists the placeholders, in place of a search for them. With the `classes` of a fitted
    model, a placeholder is known by being none of them, however few rows hold it.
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


def require_same_index(X: Any, y: Any) -> None:
    """Rows and labels are paired by position, which pandas' users may not expect."""
    indexed = [it.index for it in (X, y) if isinstance(it, pd.DataFrame | pd.Series)]
    if len(indexed) == 2 and not indexed[0].equals(indexed[1]):
        raise InputError(
            "X and y have different indexes. To pair them by index, pass y.reindex(X.index). To "
            "pair them by position, pass y.to_numpy()."
        )
