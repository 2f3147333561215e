"""A `dask scheduler` and `dask worker` processes on loopback, and what befalls them."""

import dask.array as da
import numpy as np
import pytest
from ridge_cases import distance, ignore_edges, noisy_linear, process_cluster, small_corpus

from pretextlab.encoders.pretext.views.text import SentenceHalves, fit_text_view
from pretextlab.encoders.pretext.views.word_vectors import WordVectors
from pretextlab.errors import InputError, RunError
from pretextlab.progress import listening
from pretextlab.ridge.distributed.corpus.fit import fit_corpus
from pretextlab.ridge.estimator import PretextRidge

pytestmark = [pytest.mark.slow, ignore_edges]


def killing(process, label):
    """Kills a process of ours once the step of that name is under way."""

    def listener(event):
        if event.label == label and 0 < event.done < event.total and process.poll() is None:
            process.kill()
            process.wait()

    return listening(listener)


def test_a_cluster_from_start_to_ruin(tmp_path):
    """One test, since starting the processes costs more than all that is asked of them."""
    corpus = small_corpus(tmp_path / "corpus")
    view = fit_text_view(SentenceHalves(target=WordVectors(dimensions=20)), corpus, seed=0)
    with process_cluster(tmp_path, n_workers=2) as (client, scheduler, workers):

        def fit():
            options = {"given": "label", "pairs": 9000, "solver": "partitions"}
            return fit_corpus(client, corpus, view, alphas=[100, 1e3, 1e5], **options)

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
