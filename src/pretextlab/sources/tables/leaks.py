"""Finds columns that give the label away, such as a coded copy of it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.seeds import generator
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.tables.numbers import numbers_among, parse_numbers
from pretextlab.sources.tables.read import as_text_table

_MOST_ROWS, _FEWEST_ROWS, _CELLS = 2000, 100, 2_000_000
# With fewer changes of class to be expected, having none may be chance.
_LEAST_EXPECTED = 15
_FEWEST_VALUES = 6


class RowSample:
    """A uniform sample of the chosen rows, in random order, whatever the order of the file."""

    def __init__(self, piece: int = 0) -> None:
        self.rows: pa.Table | None = None
        self._keys, self._random = np.zeros(0), generator(0, "leaks", piece)

    def add(self, cells: pa.Table, chosen: Array) -> None:
        self._offer(cells, np.flatnonzero(chosen), self._random.random(chosen.sum()))

    def merge(self, later: "RowSample") -> None:
        if later.rows is not None:
            self._offer(later.rows, np.arange(len(later.rows)), later._keys)

    def _offer(self, cells: pa.Table, rows: Array, keys: Array) -> None:
        limit = int(np.clip(_CELLS // cells.num_columns, _FEWEST_ROWS, _MOST_ROWS))
        keys, held = np.concatenate([self._keys, keys]), len(self._keys)
        kept = np.argsort(keys)[:limit]
        if (is_new := kept >= held).any():
            found = as_text_table(cells.take(rows[kept[is_new] - held]))
            if self.rows is not None:
                order = np.where(is_new, held + np.cumsum(is_new) - 1, kept)
                found = pa.concat_tables([self.rows, found]).take(order)
            self.rows, self._keys = found, keys[kept]


def telling_columns(
    rows: pa.Table, labels: Any, decimals: Mapping[str, str], categories: Sequence[str]
) -> list[str]:
    """`decimals` has the mark of each column of numbers, and `labels` are classes or floats."""
    rows = rows.filter(labels.is_valid()).drop_columns([LABEL])
    labels, found = labels.drop_null(), []
    are_classes = labels.type == pa.string()
    codes = _codes(labels)
    for names, values in _numbers(rows, decimals) if len(rows) > _LEAST_EXPECTED else ():
        tells = _separate(values, codes) if are_classes else _follow(values, np.asarray(labels))
        found += [name for name, told in zip(names, tells, strict=True) if told]
    for name in categories if are_classes and len(rows) > _LEAST_EXPECTED else ():
        found += [name] * _decides(_codes(rows[name]), codes)
    return found


def has_trend(rows: pa.Table, decimals: Mapping[str, str]) -> bool:
    """Whether some column of numbers rises or falls with the label, beyond chance.

    Each value of the label counts once, so classes that merely differ show no trend.
    """
    labels = np.asarray(numbers_among(rows[LABEL]))
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < _FEWEST_VALUES:
        return False
    strongest, order = 0.0, np.arange(len(sizes))
    for column in (column for _, values in _numbers(rows, decimals) for column in values):
        ranks = np.searchsorted(np.sort(column), column)
        means = np.bincount(codes, ranks) / sizes
        if np.ptp(means) > 0:
            strongest = max(strongest, abs(np.corrcoef(order, means)[0, 1]))
    z = math.atanh(min(strongest, 0.9999)) * math.sqrt(len(sizes) - 3)
    return math.erfc(z / math.sqrt(2)) * max(1, len(decimals)) < 0.001


def _numbers(rows: pa.Table, decimals: Mapping[str, str]) -> Iterator[tuple[list[str], Array]]:
    """For each decimal mark, the names of its columns and their values (columns, n)."""
    for mark in set(decimals.values()):
        names = [name for name in decimals if decimals[name] == mark]
        cells = pa.chunked_array([chunk for name in names for chunk in rows[name].chunks])
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        yield names, np.asarray(parse_numbers(cells, mark)[0]).reshape(len(names), -1)


def _codes(cells: Any) -> Array:
    return np.asarray(pc.index_in(cells, pc.unique(cells)))


def _chance_of_change(codes: Array) -> float:
    return float(1 - np.square(np.bincount(codes) / len(codes)).sum())


def _separate(values: Array, codes: Array) -> Array:
    """Whether, in the order of each row of `values` (columns, n), the classes come one by one."""
    changes = (np.diff(codes[np.argsort(values, kind="stable")]) != 0).sum(axis=1) - codes.max()
    expected = (len(codes) - 1) * _chance_of_change(codes) - codes.max()
    return np.asarray((expected >= _LEAST_EXPECTED) & (changes <= 0.02 * expected))


def _decides(values: Array, codes: Array) -> bool:
    """Whether rows of the same category have the same class."""
    order = np.argsort(values, kind="stable")
    same = np.diff(values[order]) == 0
    expected = same.sum() * _chance_of_change(codes)
    changes = (np.diff(codes[order]) != 0)[same].sum()
    return bool(expected >= _LEAST_EXPECTED and same.mean() > 0.5 and changes <= 0.02 * expected)


def _follow(values: Array, labels: Array) -> Array:
    """Whether the label rises or falls with the column at nearly every step."""
    steps = np.diff(labels[np.argsort(values, kind="stable")])
    up, down = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    return np.asarray((up + down >= _LEAST_EXPECTED) & (np.minimum(up, down) <= 0.02 * (up + down)))
