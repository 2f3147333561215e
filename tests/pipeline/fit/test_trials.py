"""The work that a fit does for each of its methods. Generated data."""

import logging
from typing import Literal

import numpy as np
import pandas as pd
import pytest

from pretextlab import Head, State
from pretextlab.pipeline.fit import trials
from pretextlab.pipeline.fit.fitting import Candidate, fit_model
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.tables.source import Table
from pretextlab.spec.method import Method
from pretextlab.store.store import Store


class Counting(Head):
    """Predicts the mean target, and notes how many labelled and other rows each fit was given."""

    kind: Literal["counting"] = "counting"
    name: str
    sees_unlabelled = True

    def fit(self, examples):
        # Not in a global, which is replaced when an edit to any test makes this module reload.
        sizes = len(examples.labels), len(examples.unlabelled)
        logging.getLogger(self.name).warning("%d labelled, %d unlabelled", *sizes)
        return State(arrays={"mean": examples.targets().mean(axis=0)})

    def predict(self, state, features):
        return np.tile(state.arrays["mean"], (len(features), 1))


def fits_of(tmp_path, caplog, labels, rows):
    """The sizes of all fits of a blended method and of one that is only compared, sorted."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), columns=[*"ab"])
    frame.assign(label=pd.Series(labels)).to_csv(path := tmp_path / "rows.csv", index=False)
    run = Executor(Workspace(Store(str(tmp_path / "store"))))
    data = run(ingest, Table(path=str(path), test_fraction=0), 0)
    candidates = {
        name: Candidate(Method(encoder={"kind": "columns"}, head=Counting(name=name)), prior)
        for name, prior in {"blended": 1, "compared": 0}.items()
    }
    fit = fit_model(run, data, candidates, 0)
    assert [member.name for member in fit.predictor.members] == ["blended"]
    return [sorted(one.args for one in caplog.records if one.name == name) for name in candidates]


CLASSES, NUMBERS = ["up", "down"] * 25, np.random.default_rng(1).normal(size=50)


@pytest.mark.parametrize(
    ("labels", "rows", "for_base_rates"),
    [(NUMBERS, 200, []), (CLASSES, 120, []), (CLASSES, 200, [(50, 150)])],
)
def test_a_compared_method_is_fitted_on_all_labels_only_to_estimate_base_rates(
    tmp_path, caplog, labels, rows, for_base_rates
):
    blended, compared = fits_of(tmp_path, caplog, labels, rows)
    # A fold's ten rows are neither fitted on nor shown. With half the labels, two folds are shown.
    folds, halves = [(40, rows - 50)] * 5, [(20, rows - 30)] * 5
    assert blended == [*halves, *folds, (50, rows - 50)]
    assert compared == folds + for_base_rates


def test_of_many_labels_a_sample_is_cross_validated_and_the_model_gets_all(
    tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(trials, "MAX_CROSS_VALIDATED", 25)
    blended, compared = fits_of(tmp_path, caplog, CLASSES, 200)
    assert [labels for labels, _ in blended[-6:]] == [20] * 5 + [50]
    assert [labels for labels, _ in compared] == [20] * 5 + [25]
