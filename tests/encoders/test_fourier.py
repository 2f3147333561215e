import numpy as np
from encoding import fit, number_rows, table_of
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel

from pretextlab.encoders.columns import ColumnFeatures
from pretextlab.encoders.fourier import Fourier


def test_inner_products_approach_the_gaussian_kernel(tmp_path):
    values = np.random.default_rng(0).normal(0, 5, (40, 3))
    encoder = Fourier(of=ColumnFeatures(numbers="raw"), components=20_000, bandwidth=0.5)
    rows = number_rows(values)
    features = fit(encoder, table_of(tmp_path, rows))[0](rows)
    expected = rbf_kernel(values, gamma=4 / np.median(pdist(values, "sqeuclidean")))
    np.testing.assert_allclose(features @ features.T, expected, atol=0.04)
