"""Sweeps without Prefect, on a small generated table."""

import numpy as np
import pandas as pd
import yaml

from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.pipeline.steps.executor import Executor, run_directly
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.spec.sweep import load_sweep

FOURIER = {"kind": "fourier", "of": {"kind": "columns"}, "components": 32}
BANDWIDTH = "methods.psi.encoder.bandwidth"


def rings(train=240, validation=0, test=80, seed=0):
    """Generated: the class is whether a row lies near the origin, which no linear head finds."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(train + validation + test, 2)), columns=[*"ab"])
    near = np.hypot(rows["a"], rows["b"]) + random.normal(0, 0.2, len(rows)) < 1.2
    split = np.repeat(["train", "validation", "test"], [train, validation, test])
    return rows.round(4).assign(label=np.where(near, "near", "far"), split=split)


def with_shuffled_test_labels(rows):
    labels, tested = rows["label"].to_numpy(copy=True), (rows["split"] == "test").to_numpy()
    labels[tested] = np.random.default_rng(1).permutation(labels[tested])
    return rows.assign(label=labels)


def spec_on(rows, folder, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(folder / "rows.csv", index=False)
    methods = {
        "raw": {"encoder": {"kind": "columns"}},
        "psi": {"encoder": FOURIER, "role": "learned"},
    }
    return {
        "source": {"kind": "table", "path": str(folder / "rows.csv"), "split": "split"},
        "head": {"kind": "ridge", "alpha": 0.1},
        "methods": methods,
        "evaluation": {"budgets": [40, "all"], "draws": 2},
    } | keys


def swept(folder, spec, wrapper=run_directly, recorder=None, **keys):
    """The summary of a sweep with these `keys`."""
    (folder / "swept.yaml").write_text(yaml.safe_dump({"spec": spec, **keys}, sort_keys=False))
    return sweep_of(folder / "swept.yaml", wrapper, recorder)


def sweep_of(file, wrapper=run_directly, recorder=None, **options):
    with open_workspace() as workspace:
        return run_sweep(Executor(workspace, wrapper), *load_sweep(str(file), **options), recorder)
