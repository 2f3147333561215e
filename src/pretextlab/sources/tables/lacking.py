"""Finds the columns that were filled in with the label, and that other rows therefore lack."""

import math
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.sources.columns.numbers import Mark, without_missing
from pretextlab.sources.tables.placeholders import is_placeholder_word

_FEWEST_UNLABELLED = 5
# A few rows may have lost their label, or not have got it yet.
_MOST_EXCEPTIONS = 0.1


def lacking_columns(
    labelled: pa.Table, unlabelled: pa.Table, names: Sequence[str], missing: Sequence[Mark]
) -> list[str]:
    """Those of `names` that are empty or constant where there is no label, and only there.

    The tables are uniform samples of the two kinds of rows, as strings.
    """
    if len(unlabelled) < _FEWEST_UNLABELLED:
        return []
    return [name for name in names if _lacks(labelled[name], unlabelled[name], missing, len(names))]


def _lacks(
    labelled: pa.ChunkedArray, unlabelled: pa.ChunkedArray, missing: Sequence[Mark], columns: int
) -> bool:
    """Whether the unlabelled rows hold one filler in this column, and the labelled rows do not.

    `columns` is how many are tested, for which the level of the test is corrected.
    """
    if len(unlabelled.unique()) > len(missing) + 1 + _MOST_EXCEPTIONS * len(unlabelled):
        return False
    labelled, unlabelled = (
        without_missing(it, missing).fill_null("") for it in (labelled, unlabelled)
    )
    values, counts = pc.value_counts(unlabelled).flatten()
    filler = values[int(counts.to_numpy().argmax())].as_py()
    having, exceptions = (pc.sum(pc.not_equal(it, filler)).as_py() for it in (labelled, unlabelled))
    # A flag that is rarely set is no gap, even where the labelled rows were picked by it.
    is_gap = is_placeholder_word(filler)
    allowed = _MOST_EXCEPTIONS * having / len(labelled) * len(unlabelled) if is_gap else 0
    if not having or exceptions > allowed:
        return False
    is_useless = is_gap and not exceptions and len(unlabelled) >= len(labelled)
    if is_useless and 2 * having >= len(labelled):
        return True
    chance = _chance(having, len(labelled), exceptions, len(unlabelled))
    return chance < (0.01 if is_useless else 0.001 / columns)


def _chance(having: int, labelled: int, exceptions: int, unlabelled: int) -> float:
    """The chance that so few filled cells fall on unlabelled rows, by Fisher's one-sided test."""
    filled = having + exceptions
    ways = (
        math.comb(unlabelled, among) * math.comb(labelled, filled - among)
        for among in range(exceptions + 1)
    )
    return sum(ways) / math.comb(labelled + unlabelled, filled)
