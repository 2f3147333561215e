import numpy as np
import pytest
from encoding import fit
from rare_words import rare_word_texts, text_dataset
from scipy import sparse
from threadpoolctl import threadpool_limits

from pretextlab.encoders.svd import Svd, leading_axes
from pretextlab.encoders.tfidf import Tfidf


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("centre", [False, True])
@pytest.mark.parametrize("shape", [(200, 8), (200, 60), (7, 60)])
def test_the_axes_are_those_of_an_exact_svd(form, centre, shape):
    X = np.random.default_rng(0).normal(size=shape) * 0.8 ** np.arange(shape[1]) + 0.3
    mean = X.mean(axis=0) * centre
    axes, spreads = leading_axes(form(X.astype(np.float32)), mean, 4, seed=0)
    _, values, exact = np.linalg.svd(X - mean, full_matrices=False)
    assert np.allclose(spreads, values[:4] / np.sqrt(len(X)), rtol=1e-3)
    assert np.allclose(np.abs(exact[:4] @ axes), np.eye(4), atol=1e-2)


def test_whitened_components_are_centred_uncorrelated_and_of_one_spread(tmp_path):
    dataset = text_dataset(tmp_path, text=rare_word_texts(200)[0])
    white = Svd(of=Tfidf(), components=5, centre=True, whiten=1, normalise=False)
    scores = fit(white, dataset)[0](dataset.read("train"))
    assert np.allclose(scores.mean(axis=0), 0, atol=1e-5)
    assert np.allclose(scores.T @ scores / scores[:, 0].dot(scores[:, 0]), np.eye(5), atol=1e-3)
    unit = fit(Svd(of=Tfidf(), components=5), dataset)[0](dataset.read("train"))
    assert np.allclose(np.linalg.norm(unit, axis=1), 1)


@pytest.mark.parametrize(("texts", "width"), [(["a b", "b c", "c a"] * 5, 2), (["same"] * 4, 1)])
def test_directions_without_variance_are_not_blown_up(tmp_path, texts, width):
    dataset = text_dataset(tmp_path, text=texts)
    scores = fit(Svd(of=Tfidf(), centre=True, whiten=1), dataset)[0](dataset.read("train"))
    assert scores.shape == (len(texts), width) and np.isfinite(scores).all()


def test_not_a_digit_depends_on_the_number_of_threads(tmp_path):
    dataset = text_dataset(tmp_path, text=rare_word_texts(1500, topics=8)[0])
    twice = Svd(of=Svd(of=Tfidf(), centre=True), components=100, centre=True)

    def features(threads):
        with threadpool_limits(threads):
            return fit(twice, dataset)[0](dataset.read("train"))

    assert np.array_equal(features(1), features(2))
