"""`fit --check`: a model's score on a further file of labels. Generated data."""

import numpy as np
import pandas as pd
import pytest

from pretextlab.pipeline.fit.checking import check_model
from pretextlab.pipeline.fit.fitting import fit_model
from pretextlab.pipeline.fit.request import Request, prepare
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.user_source import with_other_labels
from pretextlab.store.store import Store


@pytest.mark.parametrize("test_fraction", [0, 0.25])
def test_every_further_label_is_scored_against_its_own_row(tmp_path, test_fraction):
    random = np.random.default_rng(0)
    sides = random.choice([-1, 1], 90)
    rows = pd.DataFrame(random.normal(size=(90, 2)) + 4 * sides[:, None], columns=[*"ab"])
    rows.to_csv(data := tmp_path / "rows.csv", index=False)
    labels = pd.DataFrame({"source_row_id": range(90), "label": np.where(sides > 0, "up", "down")})
    labels[:40].to_csv(given := tmp_path / "given.csv", index=False)
    labels[60:].to_csv(further := tmp_path / "further.csv", index=False)

    run = Executor(Workspace(Store(str(tmp_path / "store"))))
    settings = [f"test_fraction={test_fraction}"]
    prepared = prepare(
        run, Request.of_files(str(data), "label", (), [str(given)], settings, None, 0)
    )
    dataset = run.workspace.dataset(prepared.data)
    source = with_other_labels(prepared.spec.source, [str(further)], dataset)
    candidates = {"columns_pooled": prepared.candidates["columns_pooled"]}
    fit = fit_model(run, prepared.data, candidates, 0)
    check = check_model(fit, dataset, run.workspace.dataset(read_source(run, source, 0)), 0)
    assert (check.rows, check.value) == (30 + 40 * test_fraction, 1)
