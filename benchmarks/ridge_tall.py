"""1,000,000 distinct generated documents in memory, 13848 -> 300, beside scikit-learn.

    python benchmarks/ridge_tall.py [--rows N] [--peer-targets K]

The first half of a document predicts the second. scikit-learn's iterative solvers treat the
targets one after another, so they are timed on a few and the time is scaled up to all 300.
"""

import argparse

import numpy as np
import pyarrow as pa
from generated_text import TextGenerator
from measure import hardware, measure_call, print_table, relative_error
from scipy import sparse
from sklearn.linear_model import Ridge

from pretextlab.encoders.pretext.views.text import SentenceHalves, TextView
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.words.vocabulary import count_words, merge_counts, most_frequent

ROWS_IN_A_PART = 100_000


def generate(n_rows):
    parts = [
        TextGenerator().part("train", number, ROWS_IN_A_PART)
        for number in range(n_rows // ROWS_IN_A_PART)
    ]
    assert len(pa.concat_tables(parts)["text"].unique()) == n_rows
    tally = most_frequent(merge_counts(count_words(part, ["text"]) for part in parts), 50_000)
    view = TextView(SentenceHalves(), ["text"], tally["word"].to_pylist(), seed=0)
    X1, X2 = zip(*map(view.split, parts), strict=True)
    return sparse.vstack(X1, "csr"), np.concatenate(X2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="a multiple of 100,000")
    parser.add_argument("--peer-targets", type=int, default=10)
    arguments = parser.parse_args()
    X, Y = generate(arguments.rows)
    print(f"{hardware()}; X1 {X.shape} with {X.nnz:,} entries, X2 {Y.shape}")
    PretextRidge([1.0], solver="iterative").fit(X[:1000], Y[:1000])

    ours = measure_call(PretextRidge().fit, X, Y)
    ridge, some = ours.result, arguments.peer_targets
    scored = np.isfinite(ridge.losses_).sum()
    name = f"PretextRidge, {scored} alphas scored ({ridge.solver_}, alpha {ridge.alpha_:g})"
    rows = [[name, f"{ours.seconds:.1f}", "1.0", ""]]

    def add(name, seconds, peer):
        error = relative_error(peer.coef_, ridge.coef_[: len(peer.coef_)])
        rows.append([name, f"{seconds:.1f}", f"{seconds / ours.seconds:.1f}", f"{error:.0e}"])

    for solver in ("sparse_cg", "lsqr"):
        # Two sizes separate the cost of setting up from the cost of a target.
        few, more = (
            measure_call(Ridge(ridge.alpha_, solver=solver).fit, X, Y[:, :k]) for k in (2, some)
        )
        each = (more.seconds - few.seconds) / (some - 2)
        seconds = more.seconds + each * (Y.shape[1] - some)
        add(f"{solver}, one alpha, scaled up from {some} targets", seconds, more.result)
    direct = measure_call(Ridge(ridge.alpha_, solver="cholesky", fit_intercept=False).fit, X, Y)
    add("cholesky, one alpha, without an intercept (another model)", direct.seconds, direct.result)
    print_table(["", "Seconds", "Time / ours", "Coefficients' distance from ours"], rows)


if __name__ == "__main__":
    main()
