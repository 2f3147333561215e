import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pretextlab.ridge.kernels.linear_map import LinearMap


@given(st.integers(0, 40), st.integers(1, 30), st.integers(1, 50), st.sampled_from(["csr", "csc"]))
def test_sparse_rows_times_a_matrix_is_the_dense_product(n, d, k, form):
    random = np.random.default_rng(n)
    X = (random.normal(size=(n, d)) * (random.random((n, d)) < 0.3)).astype(np.float32)
    matrix = random.normal(size=(d, k)).astype(np.float32)
    found = LinearMap(matrix)(sparse.csr_array(X).asformat(form))
    np.testing.assert_allclose(found, X @ matrix, atol=1e-5, strict=True)


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="Rows of 4 features"):
        LinearMap(np.ones((3, 2), np.float32))(sparse.eye_array(4, dtype=np.float32))
