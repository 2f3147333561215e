"""PretextRidge with a Dask client, on arrays in memory and on Dask arrays."""

import pickle

import dask.array as da
import dask.bag as db
import numpy as np
import pytest
from distributed import get_worker
from generated_text import TextGenerator
from ridge_cases import distance, ignore_edges, noisy_linear, reference, threaded_cluster
from sklearn.base import clone

from pretextlab.errors import InputError, RunError
from pretextlab.ridge.distributed import partitions, remote_products
from pretextlab.ridge.distributed.rows_on_disk import RowsOnDisk
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.words.tokens import tokenise
from pretextlab.words.vocabulary import hash_words

pytestmark = ignore_edges
ALPHAS = [1, 100, 1e4]


@pytest.fixture(scope="module")
def client():
    with threaded_cluster(n_workers=2, threads_per_worker=1) as client:
        yield client


@pytest.mark.parametrize("solver", ["iterative", "primal"])
def test_arrays_in_memory_are_fitted_on_the_workers(client, solver):
    X, Y = noisy_linear(200, 50, 40, density=0.2)
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    ridge = PretextRidge(ALPHAS, solver=solver, client=client).fit(X, Y)
    assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before
    np.testing.assert_array_equal(ridge.coef_, PretextRidge(ALPHAS, solver=solver).fit(X, Y).coef_)
    assert clone(ridge).client is client
    assert pickle.loads(pickle.dumps(ridge)).client is None


@pytest.mark.parametrize("solver", ["sums", "partitions"])
def test_dask_arrays_give_the_fit_of_their_values(client, solver, monkeypatch):
    monkeypatch.setattr(remote_products, "VALUES_IN_A_STEP", 1)
    X, Y = noisy_linear(4500, 12, 18, noise=3)
    # Blocks differ in their means, and one column is far from zero in only some of them.
    X[:, 0] += 1e6
    X[:1000, 1] += 30
    groups, weights = np.arange(4500) // 2, np.random.default_rng(0).integers(0, 3, 4500) / 2 + 0.5
    lazy = da.from_array(X, ((1000, 0, 3000, 500), 5))
    ridge = PretextRidge(ALPHAS, solver=solver, client=client)
    ridge.fit(lazy, da.from_array(Y, (700, 4)), groups, weights)
    local = PretextRidge(ALPHAS).fit(X, Y, groups, weights)
    assert (ridge.solver_, ridge.alpha_) == (solver, local.alpha_)
    assert ridge.holdout_loss_ == pytest.approx(local.holdout_loss_, rel=1e-4)
    assert distance(ridge.coef_, reference(X, Y, ridge.alpha_, weights)[0]) < 1e-4
    psi = ridge.transform(lazy)
    assert isinstance(psi, da.Array)
    assert distance(psi.compute(scheduler="sync"), local.transform(X)) < 1e-4


def test_rows_on_disk_give_the_same_fit_also_after_a_move(client, monkeypatch):
    def fitted():
        lazy = da.from_array(X, (500, 12)), da.from_array(Y, 500)
        return PretextRidge(ALPHAS, solver="partitions", client=client).fit(*lazy).coef_

    def moved(*arguments):
        found = summed(*arguments)
        kept.extend(found.rows)
        return found._replace(rows=pickle.loads(pickle.dumps(found.rows)))

    X, Y = noisy_linear(2000, 12, 3, noise=3)
    in_memory, summed, kept = fitted(), partitions._Pass, []
    monkeypatch.setattr(partitions, "MOST_SHARE_IN_MEMORY", 0)
    monkeypatch.setattr(partitions, "_Pass", moved)
    np.testing.assert_allclose(fitted(), in_memory, rtol=1e-9)
    assert {type(one) for one in kept} == {RowsOnDisk}
    assert sum(len(rows.order) for one in kept for rows in one) == 2000


def test_threads_started_for_a_fit_have_no_profiler_to_freeze_them(profiler_on):
    X, Y = noisy_linear(300, 5, 2)

    def unprofiled(block):
        assert "profile" not in get_worker().periodic_callbacks
        return block

    PretextRidge([2.0]).fit(da.from_array(X, 100).map_blocks(unprofiled, meta=X[:0]), Y)


def test_without_a_client_threads_are_started():
    X, Y = noisy_linear(300, 5, 2)
    ridge = PretextRidge([2.0]).fit(da.from_array(X, 100), Y[:, 0])
    assert distance(ridge.coef_, reference(X, Y[:, :1], 2.0)[0]) < 1e-9


@pytest.mark.slow
def test_hashed_features_from_dask_ml(client):
    """Its blocks are sparse and of unknown height; its columns are those of our own hashing."""
    from dask_ml.feature_extraction.text import HashingVectorizer

    texts = TextGenerator(n_words=100).part("train", 0, 300)["text"]
    hasher = HashingVectorizer(n_features=64, alternate_sign=False, norm=None)
    X = hasher.transform(db.from_sequence(texts.to_pylist(), npartitions=3))
    tokens, counts = tokenise(texts), np.zeros((300, 64))
    rows = np.repeat(np.arange(300), np.diff(tokens.starts))
    np.add.at(counts, (rows, hash_words(tokens.words, 64)), 1)
    Y = np.random.default_rng(0).normal(size=(300, 2))
    ridge = PretextRidge([5.0], client=client).fit(X, Y)
    assert distance(ridge.coef_, reference(counts, Y, 5.0)[0]) < 1e-9
    assert distance(ridge.transform(X).compute(scheduler="sync"), ridge.transform(counts)) < 1e-9


def test_bad_dask_arrays(client):
    X, Y = noisy_linear(300, 5, 2)
    lazy, ridge = da.from_array(X, 100), PretextRidge(client=client)
    with pytest.raises(InputError, match="X1 has 300 rows and X2 has 299"):
        ridge.fit(lazy, Y[1:])
    with pytest.raises(InputError, match="too few groups"):
        ridge.fit(lazy, Y, groups=np.zeros(300, int))
    with pytest.raises(InputError, match="needs all rows in one process"):
        PretextRidge(selection="loo", client=client).fit(lazy, Y)
    Y[205, 1] = np.inf
    with pytest.raises(InputError, match="Block 2 of X2 contains infinity at row 5, column 1"):
        ridge.fit(lazy, Y)


def test_a_closed_client():
    with threaded_cluster() as client:
        pass
    with pytest.raises(RunError, match="scheduler is gone"):
        PretextRidge(client=client).fit(*noisy_linear(20, 3, 2))
