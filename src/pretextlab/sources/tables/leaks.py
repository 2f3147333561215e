"""Finds columns that give the label away, such as a coded copy of it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.classes import commonest_tags, task_of
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.numbers import numbers_among, parse_numbers
from pretextlab.sources.dataset import LABEL

# With fewer changes of class to be expected, having none may be chance.
_LEAST_EXPECTED = 15
_FEWEST_VALUES = 6
_MOST_TAGS = 100


def leaking_columns(
    rows: pa.Table,
    labels: Cells,
    decimals: Mapping[str, str],
    categories: Sequence[str],
    times: Mapping[str, Array],
) -> list[str]:
    """The names of the columns that the label can be read off.

    Args:
        rows: A sample of n labelled rows, as strings and in random order.
        labels: Their classes, numbers or tags. One tag that can be read off is enough.
        decimals: The decimal mark of each column of numbers.
        categories: The names of the columns of categories.
        times: The seconds (n,) of each column of dates.
    """
    known = np.asarray(labels.is_valid())
    rows, labels, found = rows.filter(known), labels.drop_null(), list[str]()
    if len(rows) <= _LEAST_EXPECTED:
        return []
    task = task_of(labels.type)
    targets = [_codes(pc.binary_join(labels, "\n") if task == "tags" else labels)]
    if task == "tags":
        targets += list(commonest_tags(labels, _MOST_TAGS).T.astype(int))
    dated = (([name], seconds[None, known]) for name, seconds in times.items())
    for names, values in chain(_numbers(rows, decimals), dated):
        order = np.argsort(values, kind="stable")
        if task == "numbers":
            found += compress(names, _follow(order, np.asarray(labels)))
        else:
            found += compress(names, np.any([_separate(order, it) for it in targets], axis=0))
    for name in categories if task != "numbers" else ():
        values = _codes(rows[name])
        if any(_decides(values, codes) for codes in targets):
            found.append(name)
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


def _codes(cells: Cells) -> Array:
    return np.asarray(pc.index_in(cells, pc.unique(cells)))


def _chance_of_change(codes: Array) -> float:
    """The chance that two random rows differ in their code."""
    return float(1 - np.square(np.bincount(codes) / len(codes)).sum())


def _separate(order: Array, codes: Array) -> Array:
    """(columns,): whether each row of `order` (columns, n) also sorts the classes."""
    changes = (np.diff(codes[order]) != 0).sum(axis=1) - codes.max()
    expected = (len(codes) - 1) * _chance_of_change(codes) - codes.max()
    return np.asarray((expected >= _LEAST_EXPECTED) & (changes <= 0.02 * expected))


def _decides(values: Array, codes: Array) -> bool:
    """Whether rows of the same category have the same class."""
    order = np.argsort(values, kind="stable")
    same = np.diff(values[order]) == 0
    expected = same.sum() * _chance_of_change(codes)
    changes = (np.diff(codes[order]) != 0)[same].sum()
    return bool(expected >= _LEAST_EXPECTED and same.mean() > 0.5 and changes <= 0.02 * expected)


def _follow(order: Array, labels: Array) -> Array:
    """(columns,): whether the label nearly always rises, or falls, along each row of `order`."""
    steps = np.diff(labels[order])
    up, down = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    return np.asarray((up + down >= _LEAST_EXPECTED) & (np.minimum(up, down) <= 0.02 * (up + down)))
