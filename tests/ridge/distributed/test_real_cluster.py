"""A `dask scheduler` and `dask worker` processes on loopback, and what befalls them."""

from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from ridge_cases import distance, ignore_edges, noisy_linear, process_cluster, small_corpus

from pretextlab.encoders.base import Training
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.linear import Ridge
from pretextlab.encoders.pretext.pairing.within_class import WithinLabel
from pretextlab.encoders.pretext.views.text import SentenceHalves, fit_text_view
from pretextlab.encoders.pretext.views.word_vectors import WordVectors
from pretextlab.errors import InputError, RunError
from pretextlab.execution.local import LocalBackend
from pretextlab.progress import listening
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.ridge.solvers import auto
from pretextlab.sources import blocks

pytestmark = [pytest.mark.slow, ignore_edges]


def killing(process, label):
    """Kills a process of ours once the step of that name is under way."""

    def listener(event):
        if event.label == label and 0 < event.done < event.total and process.poll() is None:
            process.kill()
            process.wait()

    return listening(listener)


def fit_corpus(client, corpus, view, pairs=None, alphas=None):
    task = PretextTask(corpus, view, 0, corpus.folder, pairs, LocalBackend(lambda: client))
    state = Ridge(alphas=alphas, out_of_core=True).fit(task)
    alpha, loss = state.facts["alpha"], state.facts["pretext_loss"]
    return SimpleNamespace(alpha_=alpha, holdout_loss_=loss, coef_=state.arrays["weights"].T)


def test_a_cluster_from_start_to_ruin(tmp_path, monkeypatch):
    """One test, since starting the processes costs more than all that is asked of them."""
    corpus = small_corpus(tmp_path / "corpus")
    view = fit_text_view(SentenceHalves(target=WordVectors(dimensions=20)), corpus, seed=0)
    pairing = WithinLabel(pairs=9000)
    pairs = pairing.restore(pairing.fit(Training(corpus, 0)), [])
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 125)
    with process_cluster(tmp_path, n_workers=2) as (client, scheduler, workers):

        def fit():
            monkeypatch.setattr(auto, "choose_for_partitions", lambda *_: "partitions")
            return fit_corpus(client, corpus, view, pairs, alphas=[100, 1e3, 1e5])

        X, Y = noisy_linear(200, 50, 40, density=0.2)
        ridge = PretextRidge([1, 10], solver="iterative")
        here = ridge.fit(X, Y).coef_
        np.testing.assert_array_equal(ridge.set_params(client=client).fit(X, Y).coef_, here)

        Y[150, 3] = np.nan
        with pytest.raises(InputError, match="Block 1 of X2 contains NaN at row 50, column 3"):
            PretextRidge(client=client).fit(da.from_array(X.toarray(), 100), Y)
        huge = fit_text_view(SentenceHalves(hashing=2**24), corpus, seed=0)
        with pytest.raises(
            InputError, match=r"16,777,216 features .* Give each worker more memory"
        ):
            fit_corpus(client, corpus, huge)

        calm = fit()
        with killing(workers["worker-0"], "Fitting ridge"):
            shaken = fit()
        assert workers["worker-0"].returncode is not None
        assert shaken.alpha_ == calm.alpha_
        assert distance(shaken.coef_, calm.coef_) < 1e-7
        assert shaken.holdout_loss_ == pytest.approx(calm.holdout_loss_, rel=1e-9)

        with killing(scheduler, "Choosing alpha"), pytest.raises(RunError, match="Dask"):
            fit()
