"""Nearly CI-enforcing pairs without labels: a row's neighbours mostly share its class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import AnyEncoder, Encoder, Training, Transform
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.encoders.pretext.pairing.within_class import spread_evenly
from pretextlab.encoders.pretext.view_features import ViewFeatures
from pretextlab.encoders.pretext.views.base import View
from pretextlab.neighbours.graph import PARTITION_ROWS, Graph, neighbour_graph
from pretextlab.neighbours.search import Metric, unit_rows
from pretextlab.neighbours.walk import Walk
from pretextlab.parts.sizes import FEWER_FEATURES, MemoryNeed, Sizes
from pretextlab.seeds import generator
from pretextlab.sources.blocks import Block
from pretextlab.store.state import State

# The user is warned if a larger share of the rows has no neighbour.
MANY_ISOLATED = 0.1


@dataclass(frozen=True)
class WalkPairs:
    """Pairs of a row and the end of a random walk from it."""

    walk: Walk
    count: int
    normalise: bool
    seed: int

    def indices(self) -> tuple[Array, Array]:
        random = generator(self.seed, "pairs")
        left = spread_evenly(len(self.walk.graph.nodes), self.count, random).astype(np.int32)
        return self.starting_at(left, random)

    def starting_at(self, rows: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Return `rows` (pairs,), which may repeat, and a partner for each."""
        return rows, self.walk.draw(rows, random)

    def targets(self, X2: Array) -> Array:
        """Return each row's mean partner (n, d2), given X2 of all rows (n, d2).

        It is the mean over all walks, which drawn pairs only approach.
        """
        if not self.normalise:
            return self.walk.expected(X2)
        mean = X2.mean(axis=0, dtype=np.float64).astype(np.float32)
        return np.asarray(unit_rows(self.walk.expected(X2 - mean)))


@dataclass(frozen=True)
class BlockWalks:
    """Walks that stay within their block, for a learner that wants all the pairs at once."""

    blocks: Blocks[tuple[Array, WalkPairs]]

    def indices(self) -> tuple[Array, Array]:
        found = [
            rows[np.stack(replace(pairs, count=-(-pairs.count // self.blocks.count)).indices())]
            for rows, pairs in map(self.blocks.open, range(self.blocks.count))
        ]
        left, right = np.hstack(found)
        return left, right

    def starting_at(self, rows: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Return `rows` (pairs,), which may repeat, and a partner for each."""
        partners = np.empty_like(rows)
        for positions, pairs in map(self.blocks.open, range(self.blocks.count)):
            within = np.isin(rows, positions)
            starts = np.searchsorted(positions, rows[within])
            partners[within] = positions[pairs.walk.draw(starts, random)]
        return rows, partners

    def targets(self, X2: Array) -> Array:
        targets = np.empty(X2.shape, np.float32)
        for rows, pairs in map(self.blocks.open, range(self.blocks.count)):
            targets[rows] = pairs.targets(X2[rows])
        return targets


class Neighbours(Pairing):
    """X2 comes from the end of a short random walk among nearest neighbours. It uses no label."""

    within_blocks = True
    unkeyed = frozenset({"pairs", "steps", "stop", "normalise"})

    given: Literal["neighbours"] = "neighbours"
    features: AnyEncoder | None = None
    """Where neighbours are sought. By default in the view's whole input, for text as TF-IDF."""
    metric: Metric | None = None
    """By default cosine for sparse features, and Euclidean for dense ones."""
    k: int = Field(default=15, ge=1)
    """Neighbours of each row, and at most the square root of the number of rows."""
    steps: int = Field(default=6, ge=0, le=1000)
    """The longest walk. With 0, a row is its own partner."""
    stop: float = Field(default=0.1, ge=0, lt=1)
    """The chance that a walk ends before each step."""
    normalise: bool = False
    """Whether a row's mean partner is centred and scaled to unit length before it is predicted."""
    exact: bool | None = None
    """Whether dense features are searched exactly. By default up to 50,000 training rows."""
    partition_rows: int = Field(default=PARTITION_ROWS, ge=100)
    """More rows are split at random into partitions of at most this size, each with its graph."""

    def for_views(self, views: View) -> Self:
        usual = views.similarity_features() or ViewFeatures(views=views, use="whole")
        return self.model_copy(update={"features": self.features or usual})

    def fit_inputs(self) -> Sequence[Encoder]:
        return [self.features] if self.features else []

    def memory(self, sizes: Sizes) -> MemoryNeed:
        row = sizes.inputs[0].row_bytes if self.features else sizes.row_bytes
        remedy = f"lower pairing.k, or {FEWER_FEATURES}"
        return MemoryNeed(sizes.rows_at_once * (3 * row + 60 * self.k), remedy)

    def fit(self, training: Training) -> State:
        X, count = training.features(), training.dataset.count("train")
        exact = not isinstance(training.dataset, Block) if self.exact is None else self.exact
        graph = neighbour_graph(
            X, self.k, self.metric, training.seed, self.partition_rows, exact=exact
        )
        isolated, warnings = int(graph.isolated().sum()), []
        if isolated > MANY_ISOLATED * count:
            warnings.append(
                f"{isolated:,} of {count:,} training rows have no neighbour, as an empty text "
                "has none, so they teach psi little. Add rows, or change pairing.features."
            )
        arrays = {"nodes": graph.nodes, "weights": graph.weights}
        return State({"seed": training.seed}, arrays, {"isolated_rows": isolated}, warnings)

    def restore(self, state: State, inputs: Sequence[Transform]) -> WalkPairs:
        walk = Walk(Graph(**state.arrays), self.steps, self.stop)
        return WalkPairs(walk, self.pairs, self.normalise, state.settings["seed"])

    def restore_blocks(self, blocks: Blocks[tuple[Array, WalkPairs]]) -> BlockWalks:
        return BlockWalks(blocks)
