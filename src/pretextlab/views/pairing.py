"""CI-enforcing pairs: X1 from one row, and X2 from another row of the same class."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import generator

UNLABELLED = -1


def draw_pairs(
    classes: Array, count: int, seed: int, class_names: Sequence[str] | None = None
) -> tuple[Array, Array]:
    """Rows that give X1 and rows that give X2, both (count,) in int32.

    `classes` is (n,), with -1 for a row without a label. Labelled rows give X1 equally often, to
    within one. Each partner is drawn uniformly from the other rows of the class.
    """
    labelled = np.flatnonzero(classes != UNLABELLED)
    sizes = np.bincount(classes[labelled])
    require_pairable(sizes, count, class_names)
    by_class = labelled[np.argsort(classes[labelled], kind="stable")].astype(np.int32)
    random = generator(seed, "pairs")
    left = random.permutation(spread_evenly(len(by_class), count, random))
    kinds = classes[by_class][left]
    firsts = (np.cumsum(sizes) - sizes)[kinds]
    right = firsts + other_member(left - firsts, sizes[kinds], random)
    return by_class[left], by_class[right]


def spread_evenly(n_rows: int, count: int, random: np.random.Generator) -> Array:
    """`count` rows: all of them as often as that allows, then a sample without replacement."""
    rounds, rest = divmod(count, n_rows)
    return np.concatenate([np.tile(np.arange(n_rows), rounds), random.choice(n_rows, rest, False)])


def other_member(ranks: Array, sizes: Array, random: np.random.Generator) -> Array:
    """For each rank within a class of the given size, a uniform draw of any other rank."""
    drawn = random.integers(0, sizes - 1)
    return np.asarray(drawn + (drawn >= ranks))


def require_pairable(sizes: Array, count: int, class_names: Sequence[str] | None) -> None:
    if count < 1:
        raise InputError(f"pairing.pairs is {count}. Ask for at least one pair.")
    if not sizes.any():
        raise InputError(
            "CI-enforcing pairs need labelled training rows, and there are none. "
            "Add labels, or set pairing.given to none."
        )
    lonely = np.flatnonzero(sizes == 1)
    if len(lonely):
        name = int(lonely[0]) if class_names is None else str(class_names[lonely[0]])
        others = f" (as do {len(lonely) - 1} more)" if len(lonely) > 1 else ""
        raise InputError(
            f"Class {name!r} has only one training row{others}, so that row has no partner for a "
            "CI-enforcing pair. Add a row, merge or drop the class, or set pairing.given to none."
        )


def collapse(left: Array, right: Array, X2: Array) -> tuple[Array, Array, Array]:
    """One weighted row for all the pairs that share an X1 row; least squares is unchanged by it.

    Returns the distinct rows of `left` (m,), their numbers of pairs (m,), and the means of their
    partners' X2 (m, d2). No matrix with a row for each pair is built.
    """
    counts = np.bincount(left)
    rows = np.flatnonzero(counts)
    dtype = np.result_type(X2.dtype, np.float32)
    position = (np.cumsum(counts > 0) - 1).astype(np.int32)
    partners = sparse.coo_array(
        (np.ones(len(left), dtype), (position[left], right)), shape=(len(rows), len(X2))
    ).tocsr()
    # Summed about the mean, so that float32 keeps its digits on targets far from zero.
    centre = X2.mean(axis=0, dtype=np.float64).astype(dtype)
    means = partners @ (X2 - centre)
    means /= counts[rows, None].astype(dtype)
    means += centre
    return rows, counts[rows].astype(np.float64), means
