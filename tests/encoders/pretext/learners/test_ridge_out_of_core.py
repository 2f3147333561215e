"""The ridge learner reading blocks on Dask workers, against fits in memory."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from ridge_cases import distance, ignore_edges, reference, small_corpus, threaded_cluster

from pretextlab import PretextRidge
from pretextlab.encoders.base import Training
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.linear import Ridge
from pretextlab.encoders.pretext.pairing.within_class import ClassPairs, WithinLabel, WithinLatent
from pretextlab.encoders.pretext.views.text import SentenceHalves, Sentences, fit_text_view
from pretextlab.encoders.pretext.views.word_vectors import WordVectors
from pretextlab.errors import InputError
from pretextlab.execution.local import LocalBackend
from pretextlab.progress import listening
from pretextlab.ridge.solvers import auto
from pretextlab.sources import blocks
from pretextlab.sources.dataset import GROUP, LABEL, Dataset, DatasetInfo, write_part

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


@pytest.fixture(autouse=True)
def blocks_of_500_rows(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 125)


def write(folder, *parts):
    for number, columns in enumerate(parts):
        schema = pa.schema(dict.fromkeys(columns, pa.string()))
        write_part(folder, "train", number, pa.table(columns, schema))
    DatasetInfo("text", {"text": "text"}, "notes").save(folder)
    return Dataset(folder)


def task_of(client, dataset, views, pairing=None, seed=0):
    pairs = pairing and pairing.restore(pairing.fit(Training(dataset, seed)), [])
    view = fit_text_view(views, dataset, seed=0)
    return PretextTask(dataset, view, seed, dataset.folder, pairs, LocalBackend(lambda: client))


def fit(task, alphas=ALPHAS):
    return Ridge(alphas=alphas, out_of_core=True).fit(task)


def all_pairs(pairs, size):
    """The pairs of all blocks, as rows of the whole set."""
    return np.hstack([rows[np.stack(own.indices())] for rows, own in pairs.in_blocks(size)])


def test_a_word_that_is_rare_in_each_block_is_kept(tmp_path):
    dataset = write(tmp_path, *({"text": [f"wide local{n} local{n}", None]} for n in range(6)))
    each = Blocks(lambda n: Training(blocks.Block(dataset, np.array([2 * n, 2 * n + 1])), 0), 6)
    views = Sentences(min_count=2, max_words=3)
    state = views.fit(Training(dataset, 0, in_blocks=each))
    assert state.settings["words"] == ["wide", "local0", "local1"]
    assert state == views.fit(Training(dataset, 0))


@pytest.mark.parametrize("solver", ["sums", "partitions"])
def test_the_fit_is_the_one_made_in_memory(client, corpus, solver, monkeypatch):
    monkeypatch.setattr(auto, "choose_for_partitions", lambda *_: solver)
    task, events = task_of(client, corpus, HALVES, seed=3), []
    with listening(events.append):
        state = fit(task)
    rows = corpus.read("train")
    X1, X2 = task.view.split(rows)
    local = PretextRidge(ALPHAS, random_state=3).fit(X1, X2)
    assert state.facts["solver"] == solver
    assert state.facts["alpha"] == local.alpha_ == 1e3
    assert state.facts["pretext_loss"] == pytest.approx(local.holdout_loss_, rel=1e-4)
    assert distance(state.arrays["weights"].T, reference(X1, X2, 1e3)[0]) < 1e-4
    psi = Ridge().restore(state, task.view)(rows)
    assert distance(psi, local.transform(task.view.visible(rows))) < 1e-4
    assert [e.done for e in events if e.label == "Reading partitions"] == list(range(7))


@pytest.mark.slow
def test_hashed_features_too_many_for_sums(client, corpus):
    task = task_of(client, corpus, SentenceHalves(hashing=2**18, target=WordVectors(dimensions=2)))
    state = fit(task, [1e3])
    X1, X2 = task.view.split(corpus.read("train"))
    used, coef = np.unique(X1.indices), state.arrays["weights"].T
    assert (state.facts["solver"], coef.shape) == ("partitions", (2, 2**18))
    assert distance(coef[:, used], reference(X1[:, used], X2, 1e3)[0]) < 1e-4
    assert not np.delete(coef, used, axis=1).any()


def test_groups_are_held_out_whole_across_blocks(client, tmp_path):
    """An author's name predicts a pet word, which helps only if the author is seen in training."""
    authors = [f"author{number}" for number in range(100)]
    parts = [{"text": [f"{name} part{n} pet{name}" for name in authors]} for n in range(6)]
    losses = []
    for name, extra in (("loose", {}), ("grouped", {GROUP: authors})):
        dataset = write(tmp_path / name, *(part | extra for part in parts))
        losses.append(fit(task_of(client, dataset, HALVES), [0.01, 1e3]).facts["pretext_loss"])
    assert losses[0] < 1 < 15 < losses[1]


def test_partners_are_uniform_over_a_small_class():
    left, right = all_pairs(ClassPairs(np.array([0, -1, 1, -1, 1, 0, 0, 0]), 18_002, 0), size=4)
    table = np.zeros((8, 8))
    np.add.at(table, (left, right), 1)
    wanted = np.zeros((8, 8))
    wanted[np.ix_([0, 5, 6, 7], [0, 5, 6, 7])] = 1000 * (1 - np.eye(4))
    wanted[2, 4] = wanted[4, 2] = 3000
    assert table.sum() == 18_002
    np.testing.assert_allclose(table, wanted, rtol=0.1)


@pytest.mark.parametrize("n_classes", [2, 20])
def test_partners_are_no_nearer_in_a_sorted_file_than_in_memory(n_classes):
    """Rows that are adjacent in a file may share more than their class, such as an author."""
    pairs = ClassPairs(np.arange(400_000) * n_classes // 400_000, 100_000, 0)
    in_blocks, in_memory = (
        np.mean(np.abs(left - right) < 1000)
        for left, right in (all_pairs(pairs, 25_000), pairs.indices())
    )
    assert in_blocks == pytest.approx(in_memory, abs=0.01)


@pytest.mark.parametrize("count", [400, 20_000])
def test_the_paired_fit_is_ridge_on_those_pairs_with_any_workers(client, corpus, count):
    views = Sentences(target=WordVectors(dimensions=5))
    task = task_of(client, corpus, views, WithinLatent(pairs=count))
    state = fit(task)
    X1, X2 = task.view.split(corpus.read("train"))
    left, right = all_pairs(task.pairs, 500)
    assert len(left) == count
    wanted = reference(X1[left], X2[right], state.facts["alpha"])[0]
    assert distance(state.arrays["weights"].T, wanted) < 1e-4
    in_memory = Ridge(alphas=ALPHAS, out_of_core=False).fit(task)
    assert state.facts["pretext_loss"] == pytest.approx(in_memory.facts["pretext_loss"], rel=0.15)
    with threaded_cluster(threads_per_worker=1) as other:
        again = fit(replace(task, backend=LocalBackend(lambda: other)))
    assert distance(again.arrays["weights"], state.arrays["weights"]) < 1e-6


def test_what_cannot_be_done_is_refused(client, tmp_path):
    parts = [{"text": ["x", "y"], LABEL: ["a", "odd"]}, {"text": ["z"], LABEL: ["a"]}]
    dataset = write(tmp_path, *parts)
    with pytest.raises(InputError, match="Class 'odd' has only one"):
        task_of(client, dataset, Sentences(), WithinLabel())
    with pytest.raises(InputError, match="no latent"):
        task_of(client, dataset, Sentences(), WithinLatent())
    with pytest.raises(InputError, match="Leave-one-out needs all rows in memory"):
        Ridge(selection="loo", out_of_core=True).fit(task_of(client, dataset, Sentences()))


def test_a_workers_own_failure_is_not_taken_for_a_lost_cluster(client, corpus):
    def full_disk():
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space left"):
        fit(replace(task_of(client, corpus, HALVES), reopen=full_disk))
