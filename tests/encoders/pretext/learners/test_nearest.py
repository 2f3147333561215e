import numpy as np
import pyarrow as pa
from encoding import fit, number_rows, table_of, texts_of
from sklearn.neighbors import KNeighborsRegressor

from pretextlab.encoders.pretext.encoder import Pretext


def pretext(views, **learner):
    return Pretext.model_validate({"views": views, "learner": {"kind": "nearest", **learner}})


def test_it_is_nearest_neighbour_regression(tmp_path):
    values = np.random.default_rng(0).standard_normal((150, 4))
    train, new = number_rows(values[:100]), number_rows(values[100:])
    encoder = pretext({"kind": "columns"}, k=3, metric="euclidean")
    psi, _ = fit(encoder, dataset := table_of(tmp_path, train))
    view, _ = fit(encoder.views, dataset)
    reference = KNeighborsRegressor(3).fit(*view.split(train))
    distances, _ = reference.kneighbors(view.visible(new), 4)
    clear = distances[:, 3] > 1.01 * distances[:, 2]
    assert clear.sum() > 40
    expected = reference.predict(view.visible(new))
    np.testing.assert_allclose(psi(new)[clear], expected[clear], atol=1e-5)


def test_rows_that_tie_count_alike(tmp_path):
    rows = number_rows([[-1, -3], [1, 1], [9, 2]])
    encoder = pretext({"kind": "columns"}, k=1, metric="euclidean")
    psi, _ = fit(encoder, table_of(tmp_path, rows))
    np.testing.assert_allclose(psi(number_rows([[0, 0]]))[0], psi(rows)[:2].mean(), atol=1e-4)


def test_a_text_with_no_neighbour_gets_the_mean(tmp_path):
    rows = pa.table({"text": ["red apple", "green pear", "blue plum"]})
    psi, _ = fit(pretext({"kind": "sentence"}), texts_of(tmp_path, rows))
    known, new = psi(rows), psi(pa.table({"text": ["", "pear"]}))
    np.testing.assert_allclose(new, [known.mean(axis=0), known[1]], atol=1e-6)
