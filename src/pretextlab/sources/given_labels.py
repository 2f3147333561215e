"""Checks labels that are given in Python as `y`, apart from their rows."""

import warnings
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.numbers import Mark, marks_of, numbers_among, without_missing
from pretextlab.sources.in_memory import spelt_labels
from pretextlab.sources.tables.missing_labels import LabelCounts
from pretextlab.sources.tables.placeholders import (
    find_placeholders,
    is_placeholder_number,
    is_placeholder_word,
)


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


def require_same_index(X: object, y: object) -> None:
    """Refuse pandas objects whose indexes differ, since rows and labels are paired by position."""
    indexed = [it.index for it in (X, y) if isinstance(it, pd.DataFrame | pd.Series)]
    if len(indexed) == 2 and not indexed[0].equals(indexed[1]):
        raise InputError(
            "X and y have different indexes. To pair them by index, pass y.reindex(X.index). To "
            "pair them by position, pass y.to_numpy()."
        )
