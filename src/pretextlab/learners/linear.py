"""A linear psi, by ridge regression from X1 to X2."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.learners.base import Learned, Pretext
from pretextlab.sources.dataset import GROUP
from pretextlab.spec.parts import Pairing, Ridge
from pretextlab.state import State
from pretextlab.views.base import View


@dataclass(frozen=True)
class LinearPsi:
    weights: Array  # (d1, d2)
    intercept: Array  # (d2,)

    def embed(self, view: View, rows: pa.Table) -> Array:
        return np.asarray(view.visible(rows) @ self.weights + self.intercept, np.float32)

    def state(self) -> State:
        return State("linear", arrays={"weights": self.weights, "intercept": self.intercept})

    @classmethod
    def from_state(cls, state: State) -> "LinearPsi":
        return cls(**state.arrays)


def learn_ridge(spec: Ridge, pretext: Pretext) -> Learned:
    from pretextlab.ridge.estimator import PretextRidge

    rows = pretext.dataset.read("train")
    x1, x2 = pretext.view.split(rows)
    groups = _group_codes(rows)
    ridge = PretextRidge(
        selection=spec.selection,
        client=pretext.client() if pretext.client else None,
        random_state=pretext.seed,
    )
    if spec.alphas:
        ridge.set_params(alphas=spec.alphas)
    if pretext.pairs is None:
        return _learned(lambda: ridge.fit(x1, x2, groups=groups))
    left, right = pretext.pairs
    return _learned(lambda: ridge.fit_pairs(x1, x2, left, right, groups=groups))


def learn_ridge_on_cluster(spec: Ridge, pairing: Pairing, pretext: Pretext, client: Any) -> Learned:
    """The rows stay on the workers, which draw the pairs too."""
    from pretextlab.corpus.fit import fit_corpus
    from pretextlab.ridge.estimator import PretextRidge

    return _learned(
        lambda: fit_corpus(
            client,
            pretext.dataset,
            pretext.view,
            alphas=spec.alphas or PretextRidge().alphas,
            given=pairing.given,
            pairs=pairing.pairs,
            seed=pretext.seed,
        )
    )


def _group_codes(rows: pa.Table) -> Array | None:
    """A row without a group is a group of its own."""
    if GROUP not in rows.column_names:
        return None
    codes = rows[GROUP].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _learned(fit: Callable[[], Any]) -> Learned:
    from pretextlab.ridge.estimator import AlphaAtEdgeWarning

    # The warning is stored with the result, so that a cached run shows it too.
    warnings.filterwarnings("ignore", category=AlphaAtEdgeWarning, module="pretextlab")
    ridge = fit()
    alphas = sorted(set(np.atleast_1d(ridge.alphas)))
    notes = []
    if not ridge.converged_:
        notes.append(
            "A ridge solve did not converge, so psi may be off. Use larger learner.alphas."
        )
    elif len(alphas) > 1 and ridge.alpha_ in (alphas[0], alphas[-1]):
        edge = "smallest" if ridge.alpha_ == alphas[0] else "largest"
        notes.append(
            f"alpha = {ridge.alpha_:g} is the {edge} in the grid, so a better one may lie beyond "
            "it. Widen learner.alphas to see."
        )
    facts: dict[str, float | str] = {"alpha": float(ridge.alpha_), "solver": str(ridge.solver_)}
    loss = ridge.holdout_loss_
    if loss is not None and np.isfinite(loss):
        facts["pretext_loss"] = float(loss)
    weights = np.ascontiguousarray(np.atleast_2d(ridge.coef_).T)
    return Learned(LinearPsi(weights, np.atleast_1d(ridge.intercept_)), facts, notes)
