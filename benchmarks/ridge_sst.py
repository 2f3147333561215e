"""Choosing alpha and fitting 13848 -> 300 on SST, beside scikit-learn and himalaya.

    python benchmarks/ridge_sst.py [PATH OF SST]

Needs the extra `pretextlab[bench]`. Each peer runs once; ours is the median of seven calls.
"""

import argparse
import os
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from measure import (
    hardware,
    measure_call,
    measure_command,
    median_call,
    print_table,
    relative_error,
)
from sklearn.linear_model import Ridge, RidgeCV

from pretextlab.ridge import iterative, selection
from pretextlab.ridge.estimator import AlphaAtEdgeWarning, PretextRidge
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.sst import ingest_sst
from pretextlab.spec.text import Sentences
from pretextlab.views.pairing import draw_pairs
from pretextlab.views.text import fit_text_view

ALPHAS = [0.001, 0.1, 10, 1000]


def load(path):
    with tempfile.TemporaryDirectory() as folder:
        ingest_sst(path, Path(folder))
        dataset = Dataset(Path(folder))
        rows, view = dataset.read("train"), fit_text_view(Sentences(), dataset, seed=0)
    return *view.split(rows), np.unique(rows[LABEL].to_numpy(), return_inverse=True)[1]


def first_calls(path):
    """Seconds of the first fit in a new process: with no compiled kernels, and then with them."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, str(path), "--one-fit"]
        variables = os.environ | {"NUMBA_CACHE_DIR": cache}
        return [float(measure_command(command, env=variables).result) for _ in range(2)]


def fit_himalaya(X, Y):
    from himalaya.kernel_ridge import KernelRidgeCV

    model = KernelRidgeCV(ALPHAS, cv=5, fit_intercept=True, solver_params={"local_alpha": False})
    return model.fit(X, Y)


def score_every_alpha(X, Y):
    with (
        mock.patch.object(selection, "OVERFITTED", np.inf),
        mock.patch.object(iterative, "MOST_STEPS_PAST_THE_BEST", iterative.MOST_STEPS),
    ):
        return PretextRidge(ALPHAS).fit(X, Y)


def compare(path):
    X1, X2, classes = load(path)
    left, right = draw_pairs(classes, len(classes), seed=0)
    X, Y, million = X1[left], X2[right], draw_pairs(classes, 1_000_000, seed=0)
    PretextRidge(ALPHAS).fit(X, Y)
    ours = {
        "PretextRidge, 6,920 pairs": median_call(lambda: PretextRidge(ALPHAS).fit(X, Y), 7),
        "the same, made to score all four alphas": measure_call(score_every_alpha, X, Y),
        "PretextRidge, 1,000,000 pairs": median_call(
            lambda: PretextRidge(ALPHAS).fit_pairs(X1, X2, *million), 7
        ),
    }
    ours['PretextRidge, selection="loo", 6,920 pairs'] = measure_call(
        PretextRidge(ALPHAS, selection="loo").fit, X, Y
    )
    fitted = ours["PretextRidge, 6,920 pairs"].result
    one_alpha = measure_call(Ridge(fitted.alpha_, solver="sparse_cg").fit, X, Y)
    ridge_cv = measure_call(RidgeCV(ALPHAS).fit, X, Y)
    himalaya = measure_call(fit_himalaya, X, Y)
    runs = ours | {
        "scikit-learn RidgeCV, 6,920 pairs": ridge_cv,
        "himalaya KernelRidgeCV, 6,920 pairs": himalaya,
        "scikit-learn sparse_cg, one alpha given, 6,920 pairs": one_alpha,
    }
    print_table(
        ["", "Seconds", "Peak GB", "RidgeCV's time / this", "himalaya's time / this"],
        [
            [name, f"{run.seconds:.2f}", f"{run.peak_gb:.1f}"]
            + [f"{peer.seconds / run.seconds:.1f}" for peer in (ridge_cv, himalaya)]
            for name, run in runs.items()
        ],
    )
    for name, run in ours.items():
        print(f"{name}: alpha {run.result.alpha_:g}, held-out losses {run.result.losses_.round(3)}")
    print(
        f"Alpha of RidgeCV {ridge_cv.result.alpha_:g}, himalaya {himalaya.result.best_alphas_[0]:g}"
    )
    exact = Ridge(fitted.alpha_, solver="cholesky").fit(X.toarray().astype(float), Y.astype(float))
    for name, model in (("PretextRidge", fitted), ("sparse_cg", one_alpha.result)):
        print(f"{name} against exact Ridge: {relative_error(model.coef_, exact.coef_):.1e}")
    print(
        "First fit of a process: {:.1f} s compiling, {:.1f} s from the cache".format(
            *first_calls(path)
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        default=Path(os.environ.get("PRETEXTLAB_TEST_DATA", "data")) / "sst",
    )
    parser.add_argument("--one-fit", action="store_true", help="print the seconds of one fit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", AlphaAtEdgeWarning)
    if arguments.one_fit:
        X1, X2, classes = load(arguments.path)
        pairs = draw_pairs(classes, len(classes), seed=0)
        print(measure_call(PretextRidge(ALPHAS).fit_pairs, X1, X2, *pairs).seconds)
    else:
        print(hardware())
        compare(arguments.path)


if __name__ == "__main__":
    main()
