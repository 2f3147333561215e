"""The scikit-learn face of the ridge solvers."""

import copy
import warnings
from numbers import Integral
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.ridge import inputs, problem
from pretextlab.ridge.alpha_grid import DEFAULT_ALPHAS, AlphaAtEdgeWarning, alpha_at_edge
from pretextlab.ridge.solvers.auto import SOLVERS
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.in_memory import RidgeSettings, Threads, Workers, fit_in_memory

_ANY_NUMBERS = {"accept_sparse": "csr", "dtype": inputs.FLOATS, "ensure_all_finite": False}


class PretextRidge(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The linear representation psi(X1) = X1 coef_' + intercept_, fitted to predict X2.

    Minimises  sum_i w_i |X2_i - psi(X1_i)|^2 + alpha |coef_|^2,  with one alpha for all targets.

    Parameters
    ----------
    alphas : the penalties to choose from.
    selection : "holdout" scores them on held-out groups of rows. "loo" is exact leave-one-out
        over rows, as in RidgeCV, and takes no notice of groups.
    solver : "auto", "iterative", "primal", "dual", "sums" or "partitions".
    client : a `distributed.Client`, whose workers then do the work. It is not pickled.
    device : a torch device, such as "cuda", for the dense factorisations. None uses SciPy.
    random_state : decides the hold-out.

    Attributes
    ----------
    coef_ : (d2, d1)
    intercept_ : (d2,)
    alpha_, solver_ : those that were chosen.
    converged_ : False if a ConvergenceWarning was raised.
    holdout_loss_ : the held-out mean of |X2 - psi(X1)|^2 at alpha_.
    losses_ : (len(alphas),) the estimates of that loss by which alpha_ was chosen, NaN where none
        was made.
    """

    def __init__(
        self,
        alphas: Any = DEFAULT_ALPHAS,
        *,
        selection: str = "holdout",
        solver: str = "auto",
        client: Any = None,
        device: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.alphas = alphas
        self.selection = selection
        self.solver = solver
        self.client = client
        self.device = device
        self.random_state = random_state

    def fit(self, X: Matrix, y: Matrix, groups: Any = None, sample_weight: Any = None) -> Self:
        """X is X1 (n, d1) and y is X2 (n, d2): NumPy, SciPy sparse or Dask arrays.

        Rows of one group are held out together. Without `groups`, identical rows of X1 are one.
        """
        settings = self._settings()
        if inputs.is_dask(X) or inputs.is_dask(y) or settings.solver == "partitions":
            with importing:
                from pretextlab.ridge.distributed.dask_arrays import fit_dask_arrays

            return self._adopt(*fit_dask_arrays(self.client, X, y, groups, sample_weight, settings))
        X1, X2 = self._checked(X, y)
        if len(X2) != X1.shape[0]:
            raise InputError(
                f"X1 has {X1.shape[0]} rows and X2 has {len(X2)}. Give as many of each."
            )
        weights = inputs.weights(sample_weight, len(X2))
        if weights is not None and not weights.any():
            raise InputError("Every sample_weight is zero. Give some row a positive weight.")
        groups = None if groups is None else inputs.per_row(groups, len(X2), "groups")
        collapsed = problem.from_rows(X1, X2, groups, weights)
        return self._adopt(*fit_in_memory(collapsed, settings, self._workers()))

    def fit_pairs(self, X1: Matrix, X2: Matrix, left: Any, right: Any, groups: Any = None) -> Self:
        """As fit(X1[left], X2[right], groups[left]), without building those matrices."""
        settings = self._settings()
        if inputs.is_dask(X1) or inputs.is_dask(X2) or settings.solver == "partitions":
            raise InputError(
                "fit_pairs needs X1 and X2 in memory. To pair rows across partitions, "
                "run a spec with learner.out_of_core set to true."
            )
        X1, X2 = self._checked(X1, X2)
        left = inputs.row_numbers(left, X1.shape[0], "left")
        right = inputs.row_numbers(right, len(X2), "right")
        if len(left) != len(right):
            raise InputError(
                f"left has {len(left)} entries and right has {len(right)}. Give as many of each."
            )
        groups = None if groups is None else inputs.per_row(groups, X1.shape[0], "groups")
        collapsed = problem.from_pairs(X1, X2, left, right, groups)
        return self._adopt(*fit_in_memory(collapsed, settings, self._workers()))

    def transform(self, X: Matrix) -> Any:
        """psi of each row, (n, d2). A Dask array gives a lazy Dask array."""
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
            inputs.one_of("selection", self.selection, ("holdout", "loo")),
            inputs.one_of("solver", self.solver, ("auto", *SOLVERS)),
            self.device,
            int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)),
        )

    def _checked(self, X1: Matrix, X2: Matrix) -> tuple[Matrix, Array]:
        if X2 is None:
            raise InputError(
                "PretextRidge requires y to be passed, but the target y is None. Give X2."
            )
        X1 = inputs.features(validate_data(self, X1, **_ANY_NUMBERS))
        return X1, inputs.targets(check_array(X2, ensure_2d=False, input_name="X2", **_ANY_NUMBERS))

    def _workers(self) -> Workers:
        if self.client is None:
            return Threads()
        with importing:
            from pretextlab.ridge.distributed.cluster import Cluster

        return Cluster(self.client)

    def _adopt(self, fit: RidgeSolution, solver: str) -> Self:
        self.coef_, self.intercept_, self.solver_ = fit.coef, fit.intercept, solver
        self.alpha_, self.losses_, self.holdout_loss_ = (
            fit.alpha,
            fit.losses,
            float(fit.holdout_loss),
        )
        self.converged_ = not fit.not_converged
        self._n_features_out, self.n_features_in_ = fit.coef.shape
        if fit.not_converged:
            warnings.warn(
                f"Ridge with solver {solver!r}: {fit.not_converged}. Use larger alphas, bring the "
                "columns of X1 to one scale, or use the 'primal' or 'dual' solver.",
                ConvergenceWarning,
                stacklevel=3,
            )
        elif at_edge := alpha_at_edge(fit.alpha, inputs.alpha_grid(self.alphas)):
            warnings.warn(at_edge, AlphaAtEdgeWarning, stacklevel=3)
        return self

    def __sklearn_tags__(self) -> Any:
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

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": None}
