import numpy as np
import pytest
from ridge_cases import distance, ignore_edges
from sklearn.linear_model import Ridge

from pretextlab.encoders.pretext.pairing.within_class import draw_pairs
from pretextlab.encoders.pretext.views.text import Sentences, fit_text_view
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.sst import ingest_sst


@pytest.mark.slow
@ignore_edges
def test_sst_has_13848_words_and_the_coefficients_of_exact_ridge(real_data, tmp_path):
    ingest_sst(real_data / "sst" / "trainDevTestTrees_PTB.zip", tmp_path)
    dataset = Dataset(tmp_path)
    rows = dataset.read("train")
    X1, X2 = fit_text_view(Sentences(), dataset, seed=0).split(rows)
    assert (X1.shape, X2.shape) == ((6920, 13848), (6920, 300))

    classes = np.unique(rows[LABEL].to_numpy(), return_inverse=True)[1]
    left, right = draw_pairs(classes, 6920, seed=0)
    ridge = PretextRidge([0.001, 0.1, 10, 1000]).fit_pairs(X1, X2, left, right)
    assert (ridge.alpha_, ridge.solver_) == (1000, "iterative")
    # Converged to float64's limit, on a sample of the targets.
    some = slice(0, 300, 7)
    exact = Ridge(1000, solver="sparse_cg", tol=1e-12).fit(
        X1[left].astype(float), X2[right, some].astype(float)
    )
    assert distance(ridge.coef_[some], exact.coef_) < 1e-4
    assert distance(ridge.intercept_[some], exact.intercept_) < 1e-4
