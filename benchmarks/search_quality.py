"""Does a search of 20 trials choose as well as a grid of 40 points?

python benchmarks/search_quality.py SUITE [--seeds 3]

Both tune the length of the walk to a row's partner and the head's penalty, within the same ends,
on the same validation rows. The test rows score the two choices.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml
from measure import print_table

from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.spec.sweep import load_sweep

FOR_TABLES = {
    "views": {"kind": "features", "x1": {"kind": "columns", "numbers": "quantile"}},
    "pairing": {"given": "neighbours", "k": 10},
    "learner": {"kind": "rbf", "alphas": [0.01]},
}
FOR_TEXT = {"encoder": {"kind": "neighbour_psi", "components": 128, "rounds": 1}}
SETS = ("table/optdigits", "table/letter", "text/search_snippets")
STEPS, ALPHAS = [1, 2, 6, 14, 32], np.logspace(-4, 3, 8).tolist()


def sweeps_of(suite, name, seed):
    is_text = name.startswith("text")
    source = {"kind": "table", "path": str(suite / f"{name}.parquet"), "split": "split"}
    spec = {
        "seed": seed,
        "source": source | ({"text": "text"} if is_text else {"task": "classes", "text": []}),
        "methods": {"psi": FOR_TEXT if is_text else FOR_TABLES},
        "evaluation": {"metric": "balanced_accuracy", "budgets": [5, 20], "per_class": True},
        "diagnostics": {"enabled": False},
    }
    steps = f"methods.psi.{'encoder' if is_text else 'pairing'}.steps"
    grid = {steps: STEPS, "head.alpha": ALPHAS}
    space = {key: {"log": [values[0], values[-1]]} for key, values in grid.items()}
    shared = {"spec": spec, "set": {"evaluation.draws": 5}}
    return shared | {"grid": grid}, shared | {"search": {"trials": 20, "space": space}}


def summary_of(keys, folder):
    (folder / "sweep.yaml").write_text(yaml.safe_dump(keys))
    with open_workspace() as workspace:
        summary = run_sweep(Executor(workspace), *load_sweep(str(folder / "sweep.yaml")), None)
    if summary.failures:
        raise SystemExit(summary.failures[0])
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options, scores = parser.parse_args(), {}
    for name in SETS:
        for seed in range(options.seeds):
            with TemporaryDirectory() as scratch:
                os.environ["PRETEXTLAB_HOME"] = f"{scratch}/home"
                both = sweeps_of(options.suite.resolve(), name, seed)
                grid, search = (summary_of(keys, Path(scratch)) for keys in both)
            typical = np.median([row.validation.mean for row in grid.compared])
            found = grid.best.test.mean, search.best.test.mean, grid.best.validation.mean - typical
            scores.setdefault(Path(name).name, []).append(100 * np.array(found))
            print(name, seed, grid.best.settings, search.best.settings, found, flush=True)
    scores["Mean"] = np.mean(list(scores.values()), axis=0)
    rows = []
    for name, own in scores.items():
        grid, search, at_stake = np.transpose(own)
        gaps = ", ".join(f"{gap:+.1f}" for gap in search - grid)
        means = f"{grid.mean():.1f}", f"{search.mean():.1f}", f"{(search - grid).mean():+.2f}"
        rows.append([name, *means, gaps, f"{at_stake.mean():.1f}"])
    print_table(["Set", "Grid", "Search", "Difference", "By seed", "At stake"], rows)


if __name__ == "__main__":
    main()
