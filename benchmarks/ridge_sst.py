"""Choosing alpha and fitting 13848 -> 300 on SST, beside scikit-learn and himalaya.

    python benchmarks/ridge_sst.py [PATH OF SST]

Needs the extra `pretextlab[bench]`. Each peer runs once; ours is the median of several calls.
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

from pretextlab.encoders.pretext.pairing.within_class import draw_pairs
from pretextlab.encoders.pretext.views.text import Sentences, fit_text_view
from pretextlab.ridge.alpha_grid import AlphaAtEdgeWarning
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.ridge.solvers import cross_validation, iterative
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.sst import ingest_sst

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
        mock.patch.object(cross_validation, "OVERFITTED", np.inf),
        mock.patch.object(iterative, "MAX_STEPS_PAST_THE_BEST", iterative.MAX_STEPS),
    ):
        return PretextRidge(ALPHAS).fit(X, Y)


def compare(path, loo):
    X1, X2, classes = load(path)
    left, right = draw_pairs(classes, len(classes), seed=0)
    X, Y, million = X1[left], X2[right], draw_pairs(classes, 1_000_000, seed=0)
    fitted, runs = PretextRidge(ALPHAS).fit(X, Y), {}

    def timed(name, call, repeats=1):
        runs[name] = run = median_call(call, repeats)
        facts = ("alpha_", "losses_")
        found = [
            f"{fact} {getattr(run.result, fact)}" for fact in facts if hasattr(run.result, fact)
        ]
        print(f"{name}: {run.seconds:.3f} s, {run.peak_gb:.1f} GB", *found, sep="; ", flush=True)
        return run

    timed("PretextRidge", lambda: PretextRidge(ALPHAS).fit(X, Y), 7)
    timed("PretextRidge, made to score all four alphas", lambda: score_every_alpha(X, Y))
    timed(
        "PretextRidge, 1,000,000 pairs", lambda: PretextRidge(ALPHAS).fit_pairs(X1, X2, *million), 3
    )
    timed("sparse_cg, alpha given", lambda: Ridge(fitted.alpha_, solver="sparse_cg").fit(X, Y))
    # himalaya is three times as slow on float32 here, and RidgeCV converts it anyway.
    doubles = X.astype(float), Y.astype(float)
    ridge_cv = timed("RidgeCV", lambda: RidgeCV(ALPHAS).fit(*doubles))
    if ridge_cv.result.alpha_ == fitted.alpha_:
        error = relative_error(fitted.coef_, ridge_cv.result.coef_)
        print(f"Our coefficients differ from RidgeCV's by {error:.1e}")
    cold, warm = first_calls(path)
    print(
        f"First fit of a process: {cold:.1f} s compiling, {warm:.1f} s from the cache", flush=True
    )
    himalaya = timed("himalaya KernelRidgeCV", lambda: fit_himalaya(*doubles))
    if loo:
        timed(
            "PretextRidge, leave-one-out", lambda: PretextRidge(ALPHAS, selection="loo").fit(X, Y)
        )
    print_table(
        ["6,920 pairs unless stated", "Seconds", "RidgeCV's time / this", "himalaya's time / this"],
        [
            [name, f"{run.seconds:.2f}"]
            + [f"{peer.seconds / run.seconds:.1f}" for peer in (ridge_cv, himalaya)]
            for name, run in runs.items()
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        default=Path(os.environ.get("PRETEXTLAB_TEST_DATA", "data")) / "sst",
    )
    parser.add_argument("--loo", action="store_true", help="also time selection='loo'")
    parser.add_argument("--one-fit", action="store_true", help="print the seconds of one fit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", AlphaAtEdgeWarning)
    if arguments.one_fit:
        X1, X2, classes = load(arguments.path)
        pairs = draw_pairs(classes, len(classes), seed=0)
        print(measure_call(PretextRidge(ALPHAS).fit_pairs, X1, X2, *pairs).seconds)
    else:
        print(hardware())
        compare(arguments.path, arguments.loo)


if __name__ == "__main__":
    main()
