"""The out-of-core path against the in-memory one."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ridge_cases import distance, ignore_edges, reference, small_corpus, threaded_cluster

from pretextlab.encoders.pretext.views.text import SentenceHalves, Sentences, fit_text_view
from pretextlab.encoders.pretext.views.word_vectors import WordVectors
from pretextlab.errors import InputError
from pretextlab.progress import listening
from pretextlab.ridge.distributed.cluster import Cluster
from pretextlab.ridge.distributed.corpus import shuffle
from pretextlab.ridge.distributed.corpus.fit import fit_corpus
from pretextlab.ridge.distributed.corpus.word_counts import fit_text_view_on_cluster
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.sources.dataset import GROUP, LABEL, LATENT, Dataset, DatasetInfo, write_part

pytestmark = ignore_edges
HALVES = SentenceHalves(target=WordVectors(dimensions=20))
ALPHAS = [1, 1e3, 1e6]


@pytest.fixture(scope="module")
def client():
    with threaded_cluster() as client:
        yield client


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"))


def write(folder, *parts):
    for number, columns in enumerate(parts):
        schema = pa.schema(dict.fromkeys(columns, pa.string()))
        write_part(folder, "train", number, pa.table(columns, schema))
    DatasetInfo("text", {"text": "text"}, "notes").save(folder)
    return Dataset(folder)


def test_a_word_spread_thinly_over_parts_is_kept(client, tmp_path):
    parts = [{"text": [f"spread local{n} local{n}", None]} for n in range(6)]
    dataset, spec = write(tmp_path, *parts, {"text": []}), Sentences(min_count=2, max_words=3)
    view = fit_text_view_on_cluster(client, spec, dataset, seed=0)
    assert view.words.to_pylist() == ["spread", "local0", "local1"]
    assert view.state() == fit_text_view(spec, dataset, seed=0).state()


@pytest.mark.parametrize("solver", ["sums", "partitions"])
def test_the_fit_is_the_one_made_in_memory(client, corpus, solver):
    view, events = fit_text_view(HALVES, corpus, seed=0), []
    with listening(events.append):
        ridge = fit_corpus(client, corpus, view, alphas=ALPHAS, seed=3, solver=solver)
    X1, X2 = view.split(corpus.read("train"))
    local = PretextRidge(ALPHAS, random_state=3).fit(X1, X2)
    assert ridge.alpha_ == local.alpha_ == 1e3
    assert ridge.holdout_loss_ == pytest.approx(local.holdout_loss_, rel=1e-4)
    assert distance(ridge.coef_, reference(X1, X2, 1e3)[0]) < 1e-4
    assert distance(ridge.transform(X1), local.transform(X1)) < 1e-4
    assert [e.done for e in events if e.label == "Reading partitions"] == list(range(7))


def test_hashed_features_too_many_for_sums(client, corpus):
    spec = SentenceHalves(hashing=2**18, target=WordVectors(dimensions=2))
    view = fit_text_view_on_cluster(client, spec, corpus, seed=0)
    ridge = fit_corpus(client, corpus, view, alphas=[1e3])
    X1, X2 = view.split(corpus.read("train"))
    used = np.unique(X1.indices)
    assert (ridge.solver_, ridge.coef_.shape) == ("partitions", (2, 2**18))
    assert distance(ridge.coef_[:, used], reference(X1[:, used], X2, 1e3)[0]) < 1e-4
    assert not np.delete(ridge.coef_, used, axis=1).any()


def test_groups_are_held_out_whole_across_parts(client, tmp_path):
    """An author's name predicts a pet word, which helps only if the author is seen in training."""
    authors = [f"author{number}" for number in range(100)]
    parts = [{"text": [f"{name} part{n} pet{name}" for name in authors]} for n in range(6)]
    losses = []
    for name, extra in (("loose", {}), ("grouped", {GROUP: authors})):
        dataset = write(tmp_path / name, *(part | extra for part in parts))
        view = fit_text_view(HALVES, dataset, seed=0)
        losses.append(fit_corpus(client, dataset, view, alphas=[0.01, 1e3]).holdout_loss_)
    assert losses[0] < 1 < 15 < losses[1]


def drawn_pairs(client, dataset, column, count):
    """The pairs of a plan, as rows of the whole dataset."""
    plan = shuffle.plan_pairs(Cluster(client), dataset.part_urls("train"), column, count, seed=0)
    starts = np.cumsum([0, *(pq.read_metadata(url).num_rows for url in plan.urls)])
    members = [plan.members(part) + start for part, start in enumerate(starts[:-1])]
    found = [
        (members[part][own], members[other][place])
        for part in np.flatnonzero(plan.pairs)
        for own, other, place in zip(*plan.draw(part), strict=True)
    ]
    return np.array(found).T


def test_partners_are_uniform_over_the_class_in_all_parts(client, tmp_path):
    labels = [["a", None, "b"], [None], ["b", "a", "a"], ["a"]]
    dataset = write(tmp_path, *({"text": ["x"] * len(part), LABEL: part} for part in labels))
    left, right = drawn_pairs(client, dataset, LABEL, 18_002)
    table = np.zeros((8, 8))
    np.add.at(table, (left, right), 1)
    wanted = np.zeros((8, 8))
    wanted[np.ix_([0, 5, 6, 7], [0, 5, 6, 7])] = 1000 * (1 - np.eye(4))
    wanted[2, 4] = wanted[4, 2] = 3000
    assert table.sum() == 18_002
    np.testing.assert_allclose(table, wanted, rtol=0.1)


@pytest.mark.parametrize("count", [400, 20_000])
def test_the_paired_fit_is_ridge_on_those_pairs(client, corpus, count, monkeypatch):
    monkeypatch.setattr(shuffle, "MAX_BUCKETS", 4)
    monkeypatch.setattr("pretextlab.ridge.distributed.corpus.fit.ROWS_IN_A_BATCH", 300)
    view = fit_text_view(Sentences(target=WordVectors(dimensions=5)), corpus, seed=0)
    ridge = fit_corpus(client, corpus, view, alphas=ALPHAS, given="latent", pairs=count)
    X1, X2 = view.split(corpus.read("train"))
    left, right = drawn_pairs(client, corpus, LATENT, count)
    assert distance(ridge.coef_, reference(X1[left], X2[right], ridge.alpha_)[0]) < 1e-4


def test_a_class_with_one_member_in_the_whole_corpus(client, tmp_path):
    parts = [{"text": ["x", "y"], LABEL: ["a", "odd"]}, {"text": ["z"], LABEL: ["a"]}]
    dataset = write(tmp_path, *parts)
    view = fit_text_view(Sentences(), dataset, seed=0)
    with pytest.raises(InputError, match="Class 'odd' has only one"):
        fit_corpus(client, dataset, view, given="label")
    with pytest.raises(InputError, match="no latent"):
        fit_corpus(client, dataset, view, given="latent")


def test_parts_that_the_workers_cannot_see(client, corpus, tmp_path):
    view = fit_text_view(HALVES, corpus, seed=0)
    with pytest.raises(InputError, match="path that all workers share"):
        fit_corpus(client, Dataset(corpus.folder, str(tmp_path)), view)
