"""Support vector machines with the RBF kernel, exp(-gamma |x - x'|^2)."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.execution.imports import importing
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import softmax, tag_probabilities, usual_sharpness
from pretextlab.heads.dual_ridge import DualRidge
from pretextlab.heads.matrices import batches
from pretextlab.heads.scikit import fitted
from pretextlab.heads.shallow import Targets, WeightedHead, tag_shares
from pretextlab.ridge.nystroem import RbfKernel
from pretextlab.seeds import generator
from pretextlab.store.state import State

if TYPE_CHECKING:
    from sklearn.svm import SVC, SVR

MAX_PAIRWISE_CLASSES = 200
MAX_LANDMARKS = 2500
# libsvm takes one pair of rows at a time. For wide rows BLAS is far faster, if the kernel fits.
WIDE, MAX_WHOLE_KERNEL = 64, 12_000
# Probabilities are a softmax of this multiple of each class's worst margin. Platt scaling would
# need five more SVMs.
SHARPNESS, TWO_CLASS_SHARPNESS = 5.0, 2.0


class SvmHead(WeightedHead):
    """scikit-learn's `SVC`, with its defaults, or `SVR` on standardised numbers.

    `SVC` fits every pair of classes, so above 200 classes a least-squares SVM takes its place.
    So it does for tags. The model holds labelled rows, as support vectors.
    """

    kind: Literal["svm"] = "svm"
    C: float = Field(default=1.0, gt=0)
    """The inverse of the penalty."""
    gamma: Annotated[float, Field(gt=0)] | Literal["scale"] = "scale"
    """`scale` is 1 / (the number of features x the variance of all their values)."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        rows = examples.features.astype(np.float64)
        gamma = _scale_gamma(rows) if self.gamma == "scale" else self.gamma
        if targets.are_tags or targets.n_classes > MAX_PAIRWISE_CLASSES:
            return self._fit_least_squares(examples, targets, gamma)
        with importing:
            from sklearn.svm import SVC, SVR

        if targets.counts is None:
            centre, unit = targets.values.mean(), targets.values.std() or 1.0
            standard = replace(targets, values=(targets.values - centre) / unit)
            model = _solved(SVR(C=self.C, gamma=gamma), rows, standard)
            # With one more row, there is one even if every label lies within the tube.
            support = np.append(model.support_, 0)
            arrays = {
                "dual": unit * np.append(dense(model.dual_coef_), 0)[:, None],
                "intercept": centre + unit * model.intercept_,
            }
        else:
            model = _solved(SVC(C=self.C, gamma=gamma), rows, targets)
            # scikit-learn turns the signs of libsvm round for two classes.
            sign = -1 if len(targets.counts) == 2 else 1
            support = model.support_
            arrays = {
                "dual": sign * dense(model.dual_coef_).T,
                "intercept": sign * model.intercept_,
                "ends": np.cumsum(model.n_support_),
            }
        width = max(len(support), 2 * len(arrays["intercept"]))
        arrays["support"] = examples.features[support]
        return State(arrays=arrays, settings={"gamma": gamma, "width": width})

    def _fit_least_squares(self, examples: Examples, targets: Targets, gamma: float) -> State:
        """Fit kernel ridge to one-hot labels or tags, in the span of some rows (Nystroem)."""
        with importing:
            from pretextlab.ridge.kernel_sums import fit_from_kernel_sums
            from pretextlab.ridge.solvers.moments import Moments

        count, one_hot = len(targets.values), targets.matrix().astype(np.float64)
        order = generator(examples.seed, "svm landmarks").permutation(count)
        support = examples.features[np.sort(order[:MAX_LANDMARKS])]
        kernel, width = RbfKernel(support.astype(np.float64), gamma), support.shape[0]
        weights, alpha = targets.row_weights(), 1 / self.C
        settings = {"gamma": gamma, "width": width}
        if width == count and DualRidge.is_stable(gram := kernel(support), alpha, weights):
            ridge = DualRidge(gram, one_hot, alpha, weights)
            arrays = {"support": support, "dual": ridge.dual, "intercept": ridge.intercept}
            return State(settings, arrays)
        sums = Moments(width, one_hot.shape[1], gram=True)
        for rows in batches(count, width):
            sums.add_dense(kernel(examples.features[rows]), one_hot[rows], weights[rows])
        model = fit_from_kernel_sums(kernel, [sums], [alpha], examples.seed).model
        arrays = {"support": support, "dual": model.coefficients, "intercept": model.intercept}
        return State(settings, arrays)

    def _predict(self, state: State, features: Matrix) -> Array:
        arrays = state.arrays
        kernel = RbfKernel(arrays["support"].astype(np.float64), state.settings["gamma"])(features)
        if "ends" not in arrays:
            return np.asarray(kernel @ arrays["dual"] + arrays["intercept"])
        votes, worst = _one_against_one(kernel, arrays["dual"], arrays["intercept"], arrays["ends"])
        scores = softmax((SHARPNESS if worst.shape[1] > 2 else TWO_CLASS_SHARPNESS) * worst)
        # Where no class beats all others, SVC names the first with most votes. So must the scores.
        rows, named, top = np.arange(len(scores)), votes.argmax(axis=1), scores.argmax(axis=1)
        scores[rows, named], scores[rows, top] = scores[rows, top], scores[rows, named]
        return scores

    def _probabilities(self, state: State, scores: Array) -> Array:
        if (shares := tag_shares(state)) is not None:
            return tag_probabilities(scores, shares)
        least_squares = "ends" not in state.arrays
        return softmax(usual_sharpness(scores.shape[1]) * scores) if least_squares else scores


def _solved(model: "SVC | SVR", rows: Matrix, targets: Targets) -> "SVC | SVR":
    """Fit scikit-learn's model, on a kernel that is computed beforehand where that is quicker."""
    # The seed has no effect, but would be drawn from NumPy's global generator.
    model.random_state = 0
    if rows.shape[1] > WIDE and rows.shape[0] <= MAX_WHOLE_KERNEL:
        model.kernel, rows = "precomputed", RbfKernel(rows, model.gamma)(rows)
    return fitted(model, rows, targets)


def _scale_gamma(rows: Matrix) -> float:
    variance = rows.power(2).mean() - rows.mean() ** 2 if sparse.issparse(rows) else rows.var()
    return float(1 / (rows.shape[1] * variance)) if variance > 0 else 1.0


def _one_against_one(
    kernel: Array, dual: Array, intercept: Array, ends: Array
) -> tuple[Array, Array]:
    """Return each class's wins and worst margin against the others, both (n, classes).

    In libsvm's layout, support vectors are sorted by class, and `dual`, (vectors, classes - 1),
    holds their coefficients against each other class in turn.
    """
    count = len(ends)
    spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    parts = np.stack([dual[span].T @ kernel[:, span].T for span in spans])
    votes, worst = np.zeros((count, len(kernel)), int), np.full((count, len(kernel)), np.inf)
    offsets = np.split(intercept[:, None], np.cumsum(np.arange(count - 1, 1, -1)))
    for first, offset in enumerate(offsets):
        later = slice(first + 1, None)
        margins = parts[first, first:] + parts[later, first] + offset
        votes[first] += (margins > 0).sum(axis=0)
        votes[later] += margins <= 0
        worst[first] = np.minimum(worst[first], margins.min(axis=0))
        worst[later] = np.minimum(worst[later], -margins)
    return votes.T, worst.T
