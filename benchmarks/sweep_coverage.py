"""How often do the 95% intervals of a sweep hold the truth?

python benchmarks/sweep_coverage.py [--cases 200]

Each case is a whole sweep on a new generated table of two Gaussian classes. Its encoder is a random
projection, so the seed matters, and much where the projection is narrow. The truth is the mean
accuracy over all tables, projections and draws. scikit-learn finds it, with no code of ours.
"""

import argparse
import os
from collections import defaultdict
from functools import cache
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from measure import print_table
from scipy.stats import norm
from sklearn.linear_model import RidgeClassifier

import pretextlab
from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.spec.sweep import load_sweep

COLUMNS, BUDGET, TRAINING_ROWS, WIDTHS = 12, 40, 1000, (4, 10)
CENTRE = np.full(COLUMNS, 0.35)
TEST_ROWS, SEEDS = (100, 2000), (2, 3, 5)


class Projection(pretextlab.Encoder):
    width: int = 4

    def fit(self, training):
        axes = np.random.default_rng(training.seed).normal(size=(COLUMNS, self.width))
        return pretextlab.State(arrays={"axes": axes})

    def restore(self, state, inputs):
        names = [f"x{at}" for at in range(COLUMNS)]
        return lambda rows: rows.select(names).to_pandas().to_numpy() @ state.arrays["axes"]


def rows_of(signs, random):
    return signs[:, None] * CENTRE + random.normal(size=(len(signs), COLUMNS))


@cache
def truth(width, repeats=4000):
    random, signs, found = np.random.default_rng(width), np.resize([-1, 1], BUDGET), []
    for _ in range(repeats):
        axes = random.normal(size=(COLUMNS, width))
        model = RidgeClassifier(alpha=1).fit(rows_of(signs, random) @ axes, signs)
        direction = axes @ model.coef_.ravel()
        margins = direction @ CENTRE + np.array([-1, 1]) * model.intercept_
        found.append(norm.cdf(margins / np.linalg.norm(direction)).mean())
    return np.mean(found)


def one_sweep(case, test_rows, seeds, folder):
    random = np.random.default_rng([1, case])
    signs = random.choice([-1, 1], TRAINING_ROWS + test_rows)
    rows = pd.DataFrame(rows_of(signs, random)).add_prefix("x")
    split = np.repeat(["train", "test"], [TRAINING_ROWS, test_rows])
    rows.assign(label=np.where(signs > 0, "a", "b"), split=split).to_parquet(folder / "t.parquet")
    spec = {
        "source": {"kind": "table", "path": "t.parquet", "split": "split"},
        "head": {"kind": "ridge", "alpha": 1},
        "methods": {"psi": {"encoder": {"kind": "sweep_coverage:Projection"}}},
        "evaluation": {"budgets": [BUDGET], "draws": 5, "metric": "accuracy"},
    }
    grid = {"methods.psi.encoder.width": [*WIDTHS]}
    keys = {"spec": spec, "grid": grid, "seeds": [10 * case + at for at in range(seeds)]}
    (folder / "sweep.yaml").write_text(yaml.safe_dump(keys))
    with open_workspace() as workspace:
        return run_sweep(Executor(workspace), *load_sweep(str(folder / "sweep.yaml")), None)


def intervals_of(summary):
    """Each interval by its column in the table, with the width whose truth it should hold."""
    yield "best.test", summary.best.test, *summary.best.settings.values()
    for row in summary.compared:
        (width,) = row.settings.values()
        yield f"validation, width {width}", row.validation, width


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    cases = zip(range(parser.parse_args().cases), cycle(product(TEST_ROWS, SEEDS)))
    found = defaultdict(lambda: defaultdict(list))
    for case, (test_rows, seeds) in cases:
        with TemporaryDirectory() as scratch:
            os.environ["PRETEXTLAB_HOME"] = f"{scratch}/home"
            summary = one_sweep(case, test_rows, seeds, Path(scratch))
        for column, score, width in intervals_of(summary):
            outcome = score.low <= truth(width) <= score.high, (score.high - score.low) / 2
            for row in (f"{test_rows} test rows, {seeds} seeds", "all"):
                found[row][column].append(outcome)

    def cell(outcomes):
        covered, half = np.transpose(outcomes)
        return f"{covered.mean():.1%} ({100 * np.median(half):.1f})"

    found["all"] = found.pop("all")
    rows = [[name, len(own["best.test"]), *map(cell, own.values())] for name, own in found.items()]
    print_table(["Sweep", "Cases", *found["all"]], rows)
    print("Truth:", ", ".join(f"{truth(width):.2%} at width {width}" for width in WIDTHS))


if __name__ == "__main__":
    main()
