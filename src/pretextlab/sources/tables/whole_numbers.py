"""Whether labels that are whole numbers name classes or measure something."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np

from pretextlab.arrays import Array
from pretextlab.sources.tables.limits import MAX_CLASSES, MAX_NUMBERED_CLASSES

_CODE_NAME = re.compile(r"\b(\w*code|id|class|category|type|zip|sku|intent|topic|cluster)\b")
_QUANTITY_NAME = re.compile(
    r"\b(year|born|age|price|cost|fee|rent|count|amount|total|salary|income|revenue|sale|quantity"
    r"|score|duration|day|hour|minute|second|size|weight|height|length|percent|number of|num|n)s?\b"
)
_FEWEST_VALUES = 6
# Up to so many classes may well have one label each.
_FEWEST_SINGLES = 12


def task_of_whole_numbers(
    name: str, counts: Counter[int], padded: bool, follows_inputs: Callable[[], bool]
) -> Literal["classes", "numbers"] | None:
    """Decide between classes and numbers. None where only the user can tell codes from quantities.

    Args:
        name: The column's name.
        counts: The number of rows that have each value.
        padded: Whether some values are written with a leading zero.
        follows_inputs: Tells whether some input rises or falls with the values.
    """
    if len(counts) < _FEWEST_VALUES:
        return "classes"
    if len(counts) > MAX_CLASSES:
        return "numbers"
    values = np.array(sorted(counts), float)
    sizes = np.array([counts[value] for value in sorted(counts)])
    few, singles = len(values) <= MAX_NUMBERED_CLASSES, np.sum(sizes == 1)
    is_narrow = values[-1] - values[0] <= MAX_NUMBERED_CLASSES
    # More labels would bring no more values, or they are numbered as classes are.
    if few and (singles < 2 or (is_narrow and values[0] <= 1)):
        return "classes"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", name).lower()
    is_code, is_quantity = (bool(it.search(words)) for it in (_CODE_NAME, _QUANTITY_NAME))
    if is_quantity and not is_code:
        return "numbers"
    is_unclear = few and (is_narrow or 2 * singles < sizes.sum() or singles < _FEWEST_SINGLES)
    may_be_codes = padded or (is_code and not is_quantity) or _look_like_codes(values, sizes, few)
    if not (is_unclear or may_be_codes) or follows_inputs():
        return "numbers"
    return "classes" if few else None


def _look_like_codes(values: Array, sizes: Array, few: bool) -> bool:
    """Whether the sorted `values`, with `sizes` rows each, are spread as codes are."""
    if values[0] < 0:
        return False
    rows, span, step = sizes.sum(), values[-1] - values[0], _step(values)
    recurring = np.sum(sizes[1:-1] > 1)  # At either end, a floor or a cap recurs too.
    if recurring >= max(2 + 3 * _neighbours(values / step), 0.15 * len(values)):
        return True
    # Codes often have one length. So far apart, two quantities would hardly be equal.
    if len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}") and span >= 30 * step * len(values):
        return few or bool(recurring >= max(2, 0.1 * len(values)))
    # Ids count up, and are about equally frequent. Counts and ages crowd around a usual value.
    shares = np.repeat(values - values[0], sizes) / span
    slack = 0.05 + 0.3 / np.sqrt(rows)
    is_even = abs(shares.mean() - 0.5) < 0.1 + slack and abs(shares.std() - 12**-0.5) < slack
    from_zero = values[0] <= max(1, 4 * span / rows) and span <= 6 * len(values)
    # They may also start at 101 or 4010, but such numbers could be years.
    from_higher = 100 <= values[0] < 10_000 and not 1500 <= values[0] <= 2100
    is_full = rows >= 3 * len(values) and span <= 1.5 * step * len(values)
    return bool(is_even and recurring and (from_zero or (from_higher and is_full)))


def _neighbours(values: Array) -> float:
    """About how many of the sorted values have another at a distance of 1.

    A quantity repeats a value only where it also takes the values around it. Codes are scattered.
    """
    at = np.arange(len(values))
    before, after = np.maximum(at - 2, 0), np.minimum(at + 2, len(values) - 1)
    return float(np.minimum((after - before) / (values[after] - values[before]), 1).sum())


def _step(values: Array) -> int:
    """What most values are rounded to, as prices are to 100 or to 99."""
    for step in (1000, 500, 100, 50, 10, 5):
        if np.unique(values % step, return_counts=True)[1].max() >= 0.8 * len(values):
            return step
    return 1
