"""Restores a tree of fitted parts, for a run's steps and for a saved model alike."""

from collections.abc import Callable, Hashable, Sequence
from threading import local
from typing import Protocol, Self, TypeVar

import pyarrow as pa

from pretextlab.arrays import Matrix
from pretextlab.encoders.base import Encoder, FittedOnRows, RestoredPart, Transform


class PartTree(Protocol):
    """A fitted part, and the fitted parts that it is applied through."""

    @property
    def part(self) -> FittedOnRows: ...

    @property
    def inputs(self) -> Sequence[Self]: ...


Tree = TypeVar("Tree", bound=PartTree)


def restore_together(
    trees: Sequence[Tree],
    key: Callable[[Tree], Hashable],
    restore: Callable[[Tree, list[RestoredPart]], RestoredPart],
) -> list[RestoredPart]:
    """Restore each tree from its leaves up, and return what each root's `restore` returned.

    An encoder that feeds several parts is restored once, and encodes each batch of rows once.

    Args:
        trees: The fitted parts to restore.
        key: Gives equal values for two fitted parts that are the same.
        restore: Restores one part, given its inputs, which are restored already.
    """
    done: dict[Hashable, RestoredPart] = {}
    return [_restore_once(tree, key, restore, done) for tree in trees]


def _restore_once(
    tree: Tree,
    key: Callable[[Tree], Hashable],
    restore: Callable[[Tree, list[RestoredPart]], RestoredPart],
    done: dict[Hashable, RestoredPart],
) -> RestoredPart:
    # No nested function: one that calls itself would keep the arrays until garbage is collected.
    if (name := key(tree)) not in done:
        restored = restore(tree, [_restore_once(one, key, restore, done) for one in tree.inputs])
        done[name] = _caching_last_batch(restored) if isinstance(tree.part, Encoder) else restored
    return done[name]


def _caching_last_batch(transform: Transform) -> Transform:
    """`transform`, which remembers its result for the last table that each thread gave it."""
    last = local()

    def cached(rows: pa.Table) -> Matrix:
        if getattr(last, "rows", None) is not rows:
            last.features, last.rows = transform(rows), rows
        return last.features

    return cached
