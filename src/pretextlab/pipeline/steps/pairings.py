"""How good each pairing of a run is: its share of right pairs, and its eps_CI.

All pairings are measured in the same features, which no method has learned, so that they compare.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from math import sqrt

import numpy as np
from pydantic import JsonValue

from pretextlab.arrays import Array, Matrix
from pretextlab.diagnostics.agreement import UNLABELLED, agreement
from pretextlab.encoders.base import Encoder, FittedOnRows, RestoredPart, Training
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.pairing.base import DrawnPairs, Pairing, Pairs
from pretextlab.encoders.pretext.pairing.same_row import SameRow
from pretextlab.encoders.svd import leading_axes
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts.registry import resolve
from pretextlab.pipeline.steps.results import CurveLabels, Data, Fitted
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import generator, sample_rows
from pretextlab.sources.blocks import Block
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.recipes import recipes_for

# The features are fitted on at most so many rows, and eps_CI is measured on as many pairs.
SAMPLE_ROWS = 2000
COMPONENTS, ROWS_PER_COMPONENT = 32, 8
# About how many pairs show whether partners share a class.
DRAWN_PAIRS = 50_000


def measure_pairings(
    workspace: Workspace,
    data: Data,
    labels: CurveLabels,
    encoders: Mapping[str, Fitted[Encoder]],
    seed: int,
) -> list[dict[str, JsonValue]]:
    """Return the facts of each pairing that the methods' `encoders` were fitted with.

    There are none if all are pretexts within one row, since only their views say what a pair is.
    """
    used = {name: list(_pairings(encoder)) for name, encoder in encoders.items()}
    every = [each for own in used.values() for each in own]
    if all(isinstance(user, Pretext) and isinstance(one.part, SameRow) for user, one in every):
        return []
    common = _CommonFeatures(workspace.dataset(data, labels=False), seed)

    def facts(pairing: Fitted[FittedOnRows]) -> Mapping[str, JsonValue]:
        recipe = {
            "version": 1,
            "inputs": [data.digest, labels.digest, pairing.digest],
            "seed": seed,
        }
        return workspace.store.make(
            "pairs", recipe, lambda _: _measure(workspace, labels, pairing, common)
        ).facts

    return [
        {"features": name, "part": part, "uses_labels": pairing.part.uses_labels, **facts(pairing)}
        for name, own in used.items()
        for part, pairing in enumerate({one.digest: one for _, one in own}.values())
    ]


def _pairings(fitted: Fitted[FittedOnRows]) -> Iterator[tuple[FittedOnRows, Fitted[FittedOnRows]]]:
    """Yield each pairing within `fitted`, in the order of fitting, after the part that uses it."""
    for one in (*fitted.inputs, *fitted.fit_inputs):
        yield from _pairings(one)
        if isinstance(one.part, Pairing):
            yield fitted.part, one


@dataclass(frozen=True)
class _CommonFeatures:
    """The whitened leading components of the data's first baseline, fitted on a sample of rows."""

    dataset: Dataset
    seed: int

    @cached_property
    def sample(self) -> Array:
        return sample_rows(self.dataset.count("train"), SAMPLE_ROWS, self.seed, "common features")

    @cached_property
    def baseline(self) -> tuple[str, RestoredPart]:
        """Its name, and its encoder."""
        info = self.dataset.info
        recipes = recipes_for(info.modality, kinds=info.inputs.values())
        name = next(name for name, recipe in recipes.items() if not recipe.learned)
        encoder = resolve("encoder", recipes[name].encoder)
        assert isinstance(encoder, Encoder)
        return name, self._fitted(encoder)

    @cached_property
    def whitening(self) -> tuple[Array, Array]:
        """The mean (d,) of the baseline's features, and the matrix (d, p) that whitens them."""
        X = self._plain(self.sample)
        mean = np.asarray(X.mean(axis=0, dtype=np.float64)).ravel()
        count = int(np.clip(len(self.sample) // ROWS_PER_COMPONENT, 1, COMPONENTS))
        axes, spreads = leading_axes(X, mean, count, self.seed)
        return mean, (axes / spreads).astype(np.float32)

    def __call__(self, rows: Array) -> Array:
        """The features (n, p) of the training rows at these positions (n,), which may repeat."""
        (mean, matrix), (distinct, places) = self.whitening, np.unique(rows, return_inverse=True)
        return np.asarray(self._plain(distinct) @ matrix - mean @ matrix)[places]

    def _plain(self, rows: Array) -> Matrix:
        return Training(Block(self.dataset, rows), self.seed, [self.baseline[1]]).features()

    def _fitted(self, part: FittedOnRows) -> RestoredPart:
        inputs = list(map(self._fitted, part.inputs()))
        state = part.fit(Training(Block(self.dataset, self.sample), self.seed, inputs))
        return part.restore(state, inputs)


def _measure(
    workspace: Workspace,
    labels: CurveLabels,
    pairing: Fitted[FittedOnRows],
    common: _CommonFeatures,
) -> dict[str, JsonValue]:
    with importing:
        from pretextlab.diagnostics.pair_dependence import pair_dependence

    assert isinstance(pairing.part, Pairing)
    labelled, random = workspace.labels(labels), generator(common.seed, "measured pairs")
    left, right = _pairs_from(workspace.restore(pairing), labelled.train_rows, random)
    facts: dict[str, JsonValue] = {"given": pairing.part.given}
    if not len(left):
        return facts | {"flags": ["No labelled row has a partner."]}
    classes = None
    if labelled.classes is not None:
        classes = np.full(common.dataset.count("train"), UNLABELLED)
        classes[labelled.train_rows] = labelled.train
    facts |= asdict(agreement(left, right, classes))
    # One partner for each row, since more would count that row's quirks as evidence.
    order = random.permutation(len(left))
    chosen = order[np.unique(left[order], return_index=True)[1]]
    chosen = chosen[sample_rows(len(chosen), SAMPLE_ROWS, common.seed, "measured rows")]
    try:
        rows, partners = np.split(common(np.concatenate([left[chosen], right[chosen]])), 2)
    except InputError as error:  # The run's own methods may suit data that the baseline does not.
        return facts | {"flags": [f"eps_CI was not measured. {error}"]}
    y = labelled.train[np.searchsorted(labelled.train_rows, left[chosen])]
    found = pair_dependence(
        rows, partners, y, classes=classes is not None, whitened_on=len(common.sample)
    )
    facts |= {
        "measured_in": f"{rows.shape[1]} principal components of {common.baseline[0]}",
        "rows": found.rows,
        "flags": [*found.flags],
    }
    if not found.rows:
        return facts
    value, low, high = (sqrt(max(one, 0)) for one in (found.eps_ci_squared, *found.interval))
    return facts | {"eps_ci": value, "eps_ci_low": low, "eps_ci_high": high}


def _pairs_from(
    pairs: Pairs | None, rows: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return both ends (pairs,) of a sample of the pairs that start at `rows`, which are sorted."""
    if pairs is None:
        return rows, rows
    if isinstance(pairs, DrawnPairs):
        return pairs.starting_at(np.repeat(rows, -(-DRAWN_PAIRS // len(rows))), random)
    left, right = pairs.indices()
    kept = np.isin(left, rows)
    return left[kept], right[kept]
