"""conditional_dependence against the truth, on generated data. Nothing here is timed.

python benchmarks/diagnostics_calibration.py [--draws 300]
"""

import argparse
import sys

import numpy as np
from scipy import sparse

from pretextlab.diagnostics.dependence import conditional_dependence
from pretextlab.seeds import generator
from pretextlab.studies.two_views import TwoViewModel


def mixture(rows, leak, d1=50, d2=40):
    def draw(rng):
        model = TwoViewModel.gaussian_mixture(5, d1, d2, 10, rng)
        X1, X2, Y = model.draw(rows, leak, rng)
        return X1, X2, {"y": Y.argmax(axis=1)}, model.eps_ci_squared(leak)

    return draw


def gaussian(rows, leak):
    def draw(rng):
        model = TwoViewModel.jointly_gaussian(2, 3, 50, 40, rng)
        X1, X2, ybar = model.draw(rows, leak, rng)
        return X1, X2, {"y": ybar[:, :2], "latent": ybar[:, 2:]}, model.eps_ci_squared(leak)

    return draw


def word_counts(rng, rows=1000, words=3000):
    """Zipfian counts, and heavy-tailed targets whose spread depends on the class."""
    y = rng.integers(2, size=rows)
    ranks = np.minimum(rng.zipf(1.2, (rows, 12)) + y[:, None], words) - 1
    X1 = sparse.csr_array((np.ones(ranks.size), (np.repeat(np.arange(rows), 12), ranks.ravel())))
    return X1, (1 + y[:, None]) * rng.standard_t(5, (rows, 40)) + y[:, None], {"y": y}, 0.0


CASES = {
    "5 classes, 4000 rows, exact CI": mixture(4000, 0),
    "5 classes, 4000 rows, leak 0.05": mixture(4000, 0.05),
    "5 classes, 4000 rows, leak 0.2": mixture(4000, 0.2),
    "5 classes, 4000 rows, leak 0.5": mixture(4000, 0.5),
    "5 classes, 4000 rows, leak 0.9": mixture(4000, 0.9),
    "5 classes, 200 rows, exact CI": mixture(200, 0),
    "5 classes, 200 rows, leak 0.5": mixture(200, 0.5),
    "5 classes, 200 rows of 1000 columns, exact CI": mixture(200, 0, d1=1000),
    "numbers and latents, 1000 rows, exact CI": gaussian(1000, 0),
    "numbers and latents, 1000 rows, leak 0.2": gaussian(1000, 0.2),
    "sparse counts, 1000 rows of 3000 columns, exact CI": word_counts,
}
# Given numbers the test is only approximate, so its level is measured more closely.
DRAW_FACTORS = {"numbers and latents, 1000 rows, exact CI": 5}


def one_draw(name, number):
    X1, X2, given, truth = CASES[name](generator(0, name, number))
    # Rejections are only a question under CI, and the permutations are most of the cost.
    found = conditional_dependence(X1, X2, **given, permutations=19 if truth else 99, seed=number)
    covered = found.interval[0] <= truth <= found.interval[1]
    return truth, found.plug_in**2, found.eps_ci_squared, covered, found.p_value <= 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=300)
    usual_draws, met = parser.parse_args().draws, True
    print("| Data | Truth | Plug-in² | `eps_ci_squared` | Interval covers | Rejects at 5% |")
    print("|---|---|---|---|---|---|")
    for name in CASES:
        draws = usual_draws * DRAW_FACTORS.get(name, 1)
        outcomes = np.array([one_draw(name, number) for number in range(draws)])
        truth, plug_in, estimate, covered, rejected = outcomes.mean(axis=0)
        stderr = (outcomes[:, 2] - outcomes[:, 0]).std(ddof=1) / np.sqrt(draws)
        print(
            f"| {name} | {truth:.3f} | {plug_in:.3f} | {estimate:.3f} ± {stderr:.3f} "
            f"| {covered:.1%} | {rejected:.1%} |",
            flush=True,
        )
        # With few rows, the mean of these draws is itself too noisy for the plain tolerance.
        tolerance = max(0.03 * truth if truth else 0.02, 3 * stderr)
        met &= abs(estimate - truth) <= tolerance and covered >= 0.9
        met &= truth > 0 or 0.02 <= rejected <= 0.08
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
