"""The ridge solvers as a scikit-learn transformer."""

import copy
import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.ridge import fitting, inputs
from pretextlab.ridge.alpha_grid import DEFAULT_ALPHAS, AlphaAtEdgeWarning, alpha_at_edge
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers.auto import SOLVERS
from pretextlab.ridge.solvers.cross_validation import RidgeSolution

if TYPE_CHECKING:
    from pretextlab.ridge.distributed.cluster import DaskClient

# NaN and infinity pass scikit-learn's check, since ours names their row and column.
_ANY_NUMBERS = {"accept_sparse": "csr", "dtype": inputs.FLOATS, "ensure_all_finite": False}


class PretextRidge(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learn the linear representation psi(X1) = X1 @ coef_.T + intercept_ by predicting X2.

    With a weight w_i for each row, the fit minimises

        sum_i w_i |X2_i - psi(X1_i)|^2 + alpha |coef_|^2

    One alpha serves all d2 targets, and the intercept has no penalty. Alpha is chosen from
    `alphas`, and the final fit uses all rows. For a given alpha, the result is that of
    scikit-learn's `Ridge`. It is much faster on sparse rows with many targets, and it takes
    Dask arrays.

    Args:
        alphas: The penalties to choose from, or a single one. By default 0.001 to 1,000,000 in
            half decades. A winner at either end raises `AlphaAtEdgeWarning`.
        selection: How the alphas are scored. "holdout" holds out a fifth of the groups of rows,
            and cross-validates when there are fewer than 2,000 groups. "loo" is exact
            leave-one-out over rows, as in `RidgeCV`, and ignores groups.
        solver: "auto" chooses by the shape and sparsity of X1 and the memory at hand. The others
            are "iterative" (conjugate gradients, for sparse rows), "primal" (factors X'X),
            "dual" (factors XX'), "sums" (one pass over tall data) and "partitions" (conjugate
            gradients on rows that stay on Dask workers).
        client: A `distributed.Client` whose workers do the work. Clones share it, and it is not
            pickled. Without one, arrays in memory are fitted on this machine's threads, and Dask
            arrays on the default client, or on threads if there is none.
        device: A torch device, such as "cuda", for the dense factorisations. None uses SciPy.
        random_state: Decides which rows are held out.

    Attributes:
        coef_: (d2, d1), in float32 if X1 is.
        intercept_: (d2,).
        alpha_: The penalty that was chosen.
        solver_: The solver that was used.
        converged_: False if the fit raised a `ConvergenceWarning`.
        holdout_loss_: The mean of |X2 - psi(X1)|^2 over the held-out rows, at `alpha_`.
        losses_: (len(alphas),), the estimate of that loss for each alpha, or NaN for an alpha
            that was not scored.
        n_features_in_: d1.

    Example:
        >>> import numpy as np
        >>> from pretextlab import PretextRidge
        >>> random = np.random.default_rng(0)
        >>> X1 = random.normal(size=(200, 50))
        >>> X2 = X1[:, :3] + random.normal(size=(200, 3))
        >>> ridge = PretextRidge(alphas=[0.01, 50, 10_000]).fit(X1, X2)
        >>> ridge.alpha_, ridge.coef_.shape
        (50.0, (3, 50))
        >>> ridge.transform(X1[:5]).shape
        (5, 3)
    """

    coef_: Array
    intercept_: Array
    alpha_: float
    solver_: str
    converged_: bool
    holdout_loss_: float
    losses_: Array
    n_features_in_: int

    def __init__(
        self,
        alphas: ArrayLike = DEFAULT_ALPHAS,
        *,
        selection: str = "holdout",
        solver: str = "auto",
        client: "DaskClient | None" = None,
        device: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.alphas = alphas
        self.selection = selection
        self.solver = solver
        self.client = client
        self.device = device
        self.random_state = random_state

    def fit(
        self,
        X: Matrix,
        y: Matrix,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Choose alpha, and fit psi to predict each row's X2 from its X1.

        Args:
            X: X1, (n, d1). A NumPy array, a SciPy sparse matrix or a Dask array.
            y: X2, (n, d2) or (n,), in any of those forms.
            groups: (n,) labels. The rows of one group are held out together. By default
                identical rows of X1 are one group, so that repeated rows cannot leak.
            sample_weight: (n,), the weights w_i. By default all are 1.

        Returns:
            This estimator, fitted.

        Example:
            >>> X1 = np.arange(10.0)[:, None]
            >>> ridge = PretextRidge(alphas=1e-6).fit(X1, 2 * X1 + 1)
            >>> ridge.coef_.round(3), ridge.intercept_.round(3)
            (array([[2.]]), array([1.]))
        """
        settings = self._settings()
        if inputs.is_dask(X) or inputs.is_dask(y) or settings.solver == "partitions":
            with importing:
                from pretextlab.ridge.distributed.dask_arrays import fit_dask_arrays

            return self._adopt(fit_dask_arrays(self.client, X, y, groups, sample_weight, settings))
        X1, X2 = self._validated(X, y)
        return self._adopt(
            fitting.fit_rows(
                X1, X2, settings, groups=groups, sample_weight=sample_weight, client=self.client
            )
        )

    def fit_pairs(
        self,
        X1: Matrix,
        X2: Matrix,
        left: ArrayLike,
        right: ArrayLike,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit as `fit(X1[left], X2[right], groups[left])` would, without building those matrices.

        The cost grows with the distinct rows in `left`, and hardly with the number of pairs.

        Args:
            X1: (n, d1), a NumPy array or a SciPy sparse matrix.
            X2: (m, d2), in either form.
            left: (pairs,), the row of X1 in each pair.
            right: (pairs,), the row of X2 in each pair.
            groups: (n,) labels of the rows of X1, as for `fit`.

        Returns:
            This estimator, fitted.

        Example:
            >>> X1, X2 = np.array([[0.0], [1.0]]), np.array([[0.0], [2.0], [4.0]])
            >>> ridge = PretextRidge(alphas=1e-6).fit_pairs(X1, X2, [0, 1, 1], [0, 1, 2])
            >>> ridge.transform([[1.0]]).round(3)  # the mean of that row's two partners
            array([[3.]])
        """
        settings = self._settings()
        if inputs.is_dask(X1) or inputs.is_dask(X2) or settings.solver == "partitions":
            raise InputError(
                "fit_pairs needs X1 and X2 in memory. To pair rows across partitions, "
                "run a spec with learner.out_of_core set to true."
            )
        X1, X2 = self._validated(X1, X2)
        return self._adopt(
            fitting.fit_pairs(X1, X2, left, right, settings, groups=groups, client=self.client)
        )

    def transform(self, X: Matrix) -> Matrix:
        """Apply psi.

        Args:
            X: X1, (n, d1). A NumPy array, a SciPy sparse matrix or a Dask array.

        Returns:
            psi of each row, (n, d2): a NumPy array, or a lazy Dask array for a Dask array.

        Example:
            >>> X1 = np.arange(10.0)[:, None]
            >>> PretextRidge(alphas=1e-6).fit(X1, 2 * X1 + 1).transform([[20.0]]).round(3)
            array([[41.]])
        """
        check_is_fitted(self)
        if inputs.is_dask(X):
            with importing:
                from pretextlab.ridge.distributed.dask_arrays import transform_dask_array

            return transform_dask_array(X, self.coef_, self.intercept_)
        X1 = inputs.features(validate_data(self, X, reset=False, **_ANY_NUMBERS))
        return (X1 @ self.coef_.T + self.intercept_).astype(X1.dtype, copy=False)

    def _settings(self) -> RidgeSettings:
        seed = self.random_state
        return RidgeSettings(
            inputs.alpha_grid(self.alphas),
            int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)),
            inputs.one_of("selection", self.selection, ("holdout", "loo")),
            inputs.one_of("solver", self.solver, ("auto", *SOLVERS)),
            self.device,
        )

    def _validated(self, X1: Matrix, X2: Matrix) -> tuple[Matrix, Matrix]:
        """Apply scikit-learn's own checks and conversions, which also record feature names."""
        if X2 is None:
            raise InputError(
                "PretextRidge requires y to be passed, but the target y is None. Give X2."
            )
        X1 = validate_data(self, X1, **_ANY_NUMBERS)
        return X1, check_array(X2, ensure_2d=False, input_name="X2", **_ANY_NUMBERS)

    def _adopt(self, fit: RidgeSolution) -> Self:
        self.coef_, self.intercept_, self.solver_ = fit.coef, fit.intercept, fit.solver
        self.alpha_, self.losses_ = fit.alpha, fit.losses
        self.holdout_loss_, self.converged_ = float(fit.holdout_loss), not fit.not_converged
        self._n_features_out, self.n_features_in_ = fit.coef.shape
        if fit.not_converged:
            warnings.warn(
                f"Ridge with solver {fit.solver!r}: {fit.not_converged}. Use larger alphas, bring "
                "the columns of X1 to one scale, or use the 'primal' or 'dual' solver.",
                ConvergenceWarning,
                stacklevel=3,
            )
        elif at_edge := alpha_at_edge(fit.alpha, inputs.alpha_grid(self.alphas)):
            warnings.warn(at_edge, AlphaAtEdgeWarning, stacklevel=3)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_clone__(self) -> Self:
        # A client is a live connection: clones share it.
        detached = copy.copy(self).set_params(client=None)
        clone: Self = BaseEstimator.__sklearn_clone__(detached).set_params(client=self.client)
        return clone

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "client": None}
