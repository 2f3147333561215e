"""Finds values that lie far from the rest of their column, such as 999999 for "unknown"."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from pretextlab.arrays import Array
from pretextlab.sources.tables.names import listing

# An outlier lies beyond an empty gap this many times as long as the range of the other values.
# A long tail has no such gap, so it stays.
GAP = 5.0
# More distinct values than both of these beyond the gap are a cluster, which is signal.
_MOST_CODES = 3
_MOST_SHARE = 0.05
# A column of whole numbers counts as at least this wide: a few small ones say little.
_LEAST_WHOLE_RANGE = 10.0


def usual_range(values: Array) -> tuple[float, float]:
    """The limits beyond which a value of a column (n,) is an outlier. NaN is ignored.

    The range grows outwards from the median, one distinct value at a time, until it meets a wide
    gap with only a few values beyond it.
    """
    distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
    if not len(distinct):
        return 0.0, 0.0
    # By distinct values, so that a code counts once however many rows hold it.
    centre = distinct[(len(distinct) - 1) // 2]
    outward = distinct[np.argsort(np.abs(distinct - centre), kind="stable")]
    low, high = np.minimum.accumulate(outward), np.maximum.accumulate(outward)
    least = _LEAST_WHOLE_RANGE if np.all(distinct == np.rint(distinct)) else 0.0
    reach = GAP * np.maximum(high - low, least)
    inside = np.arange(1, len(distinct))
    outside = len(distinct) - inside
    apart = np.abs(outward[1:] - centre) > (np.maximum(high - centre, centre - low) + reach)[:-1]
    few = (outside < inside) & (outside <= max(_MOST_CODES, _MOST_SHARE * len(distinct)))
    last = np.argmax(np.append(apart & few, True))
    return float(low[last] - reach[last]), float(high[last] + reach[last])


def rounded_limits(low: Array, high: Array) -> tuple[Array, Array]:
    """Round limits (d,) inwards. Exact ones would reveal a column's least and greatest value."""
    span = (high - low) / (2 * GAP + 1)
    step = 2 ** np.floor(np.log2(np.where(span > 0, span, 1)))
    rounded = np.ceil(low / step) * step, np.floor(high / step) * step
    return np.where(span > 0, rounded[0], low), np.where(span > 0, rounded[1], high)


def without_outliers(values: Array, low: Array | float, high: Array | float) -> Array:
    """`values`, with NaN in place of those outside the limits."""
    return np.where((values >= low) & (values <= high), values, np.nan)


def outlier_warnings(names: Sequence[str], values: Array, low: Array, high: Array) -> list[str]:
    """A warning about the outliers among `values` (n, d), if any. `names` are its d columns."""
    is_outlier = (values < low) | (values > high)
    if not is_outlier.any():
        return []
    found, counts = np.unique(values[is_outlier], return_counts=True)
    columns = list(dict.fromkeys(compress(names, np.asarray(is_outlier.any(axis=0)))))
    return [
        f"Values far from the rest of their column, such as {found[counts.argmax()]:.10g}, count "
        f"as missing in {listing(columns)}. If they are codes, list them in `source.missing`."
    ]
