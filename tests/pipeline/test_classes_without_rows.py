"""The steps, on classes that are only named."""

import pandas as pd
import pytest

from pretextlab.parts.registry import resolve
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.features import embed
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.labelled_rows import select_labelled_rows
from pretextlab.pipeline.steps.protocols import OutOfFold
from pretextlab.pipeline.steps.scoring import evaluate, fit_head
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.store import Store


@pytest.mark.parametrize("label", [None, "label"])
def test_named_classes_join_those_that_have_rows(label, tmp_path):
    rows = pd.DataFrame({"x": range(12), "label": ["b", "d"] * 3 + [None] * 6})
    rows[["x", label] if label else ["x"]].to_csv(tmp_path / "rows.csv", index=False)
    source = {"kind": "table", "path": str(tmp_path / "rows.csv"), "label": label}
    run = Executor(Workspace(Store(str(tmp_path / "store"))))
    data = run(ingest, resolve("source", source | {"test_fraction": 0}), 0)

    stored = run(select_labelled_rows, data, classes=["d", "a", "c"])
    labels = run.workspace.labels(stored)
    assert labels.classes == ([*"abcd"] if label else [*"acd"])
    assert labels.train.tolist() == ([1, 3] * 3 if label else [])

    encoder = fit_with_inputs(run, data, resolve("encoder", {"kind": "columns"}), 0)
    arguments = run(embed, data, stored, encoder), resolve("head", {"kind": "ridge"}), OutOfFold(0)
    held_out = run.workspace.state(run(evaluate, data, stored, *arguments).ref).arrays["outputs"]
    assert held_out.shape == ((6, 4) if label else (0, 3))
    state = run.workspace.state(run(fit_head, data, stored, *arguments).ref)
    assert state.settings["n_classes"] == len(labels.classes)
