"""CI-enforcing pairs: X1 from one row, and X2 from another row of the same class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training, Transform
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.errors import InputError
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.seeds import generator
from pretextlab.sources.blocks import blocks_by_class
from pretextlab.sources.classes import class_codes, task_of
from pretextlab.sources.dataset import LABEL, LATENT, MAX_ROWS_IN_MEMORY, Dataset
from pretextlab.store.state import State

UNLABELLED = -1


@dataclass(frozen=True)
class ClassPairs:
    """`count` pairs within classes, which are drawn only when they are asked for."""

    classes: Array
    """(n,): each row's class, or UNLABELLED."""
    count: int
    seed: int

    def indices(self) -> tuple[Array, Array]:
        return draw_pairs(self.classes, self.count, self.seed)

    def starting_at(self, rows: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Return those of `rows` that have a class, and another row of that class for each."""
        rows = rows[self.classes[rows] != UNLABELLED]
        by_class = np.argsort(self.classes, kind="stable")
        first, end = (
            self.classes[by_class].searchsorted(self.classes[rows], side)
            for side in ("left", "right")
        )
        ranks = np.argsort(by_class)[rows] - first
        return rows, by_class[first + _other_member(ranks, end - first, random)]

    def in_blocks(self, size: int) -> list[tuple[Array, "ClassPairs"]]:
        """Share out the pairs among blocks of about `size` labelled rows.

        All blocks together have `count` pairs, and all labelled rows still give X1 equally often,
        to within one. Returns the positions of each block's rows, and the pairs among those.
        """
        blocks = blocks_by_class(self.classes, size, self.seed)
        random, sizes = generator(self.seed, "pairs by block"), np.array(list(map(len, blocks)))
        rounds, rest = divmod(self.count, int(sizes.sum()))
        counts = rounds * sizes + random.multivariate_hypergeometric(sizes, rest)
        seeds = random.integers(2**63, size=len(blocks))
        return [
            (rows.astype(np.int32), ClassPairs(self.classes[rows], int(count), int(seed)))
            for rows, count, seed in zip(blocks, counts, seeds, strict=True)
            if count
        ]


class WithinClass(Pairing):
    """What pairing by the label and pairing by the latent have in common."""

    given: Literal["label", "latent"]

    @property
    def uses_labels(self) -> bool:
        return True

    def memory(self, sizes: Sizes) -> MemoryNeed:
        # The pairs of a large set are drawn a block at a time.
        drawn = 0 if sizes.rows > MAX_ROWS_IN_MEMORY else self.pairs
        return MemoryNeed(32 * drawn, "lower pairing.pairs")

    def fit(self, training: Training) -> State:
        column = self._column(training.dataset)
        codes, names = class_codes(training.dataset.read("train", [column])[column])
        _require_pairable(np.bincount(codes[codes != UNLABELLED]), self.pairs, names)
        return State({"seed": training.seed}, {"classes": codes})

    def restore(self, state: State, inputs: Sequence[Transform]) -> ClassPairs:
        return ClassPairs(state.arrays["classes"], self.pairs, state.settings["seed"])

    def _column(self, dataset: Dataset) -> str:
        column, title = LABEL if self.given == "label" else LATENT, dataset.info.title
        if column not in dataset.schema.names:
            raise InputError(
                f"pairing.given is {self.given}, but {title} has no {self.given}. "
                f"Name its column with source.{self.given}, or set pairing.given to none."
            )
        if (task := task_of(dataset.schema.field(column).type)) != "classes":
            what = "a number" if task == "numbers" else "a list of tags"
            raise InputError(
                f"Pairs are drawn within classes, but the {self.given} of {title} is {what}. "
                "Name a column of classes as source.latent, and set pairing.given to latent."
            )
        return column


class WithinLabel(WithinClass):
    """X2 comes from another row of the same class. This uses all the training labels."""

    given: Literal["label"] = "label"


class WithinLatent(WithinClass):
    """X2 comes from another row with the same latent. This uses all the training labels."""

    given: Literal["latent"] = "latent"


def draw_pairs(
    classes: Array, count: int, seed: int, class_names: Sequence[str] | None = None
) -> tuple[Array, Array]:
    """Draw the rows that give X1 and the rows that give X2, both (count,) in int32.

    `classes` is (n,), with -1 for a row without a label. Labelled rows give X1 equally often, to
    within one. Each partner is drawn uniformly from the other rows of the class.
    """
    labelled = np.flatnonzero(classes != UNLABELLED)
    sizes = np.bincount(classes[labelled])
    _require_pairable(sizes, count, class_names)
    by_class = labelled[np.argsort(classes[labelled], kind="stable")].astype(np.int32)
    random = generator(seed, "pairs")
    left = random.permutation(spread_evenly(len(by_class), count, random))
    kinds = classes[by_class][left]
    firsts = (np.cumsum(sizes) - sizes)[kinds]
    right = firsts + _other_member(left - firsts, sizes[kinds], random)
    return by_class[left], by_class[right]


def spread_evenly(n_rows: int, count: int, random: np.random.Generator) -> Array:
    """Pick `count` rows: each as often as that allows, and then a sample without replacement."""
    rounds, rest = divmod(count, n_rows)
    return np.concatenate([np.tile(np.arange(n_rows), rounds), random.choice(n_rows, rest, False)])


def _other_member(ranks: Array, sizes: Array, random: np.random.Generator) -> Array:
    """For each rank within a class of the given size, draw any other rank, uniformly."""
    drawn = random.integers(0, sizes - 1)
    return np.asarray(drawn + (drawn >= ranks))


def _require_pairable(sizes: Array, count: int, class_names: Sequence[str] | None) -> None:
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
