"""X and y in Python: what is a label, what is an input, and what stays on the disk."""

import os
import time

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pretextlab
from pretextlab import FewLabelClassifier, FewLabelRegressor
from pretextlab.cli.main import app
from pretextlab.errors import InputError
from pretextlab.sources.given_labels import which_are_labels
from pretextlab.sources.in_memory import stored_source
from pretextlab.store.drafts import DRAFTS, draft_folder

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(2, size=150)
X = pd.DataFrame(RANDOM.normal(size=(150, 3)) + 4 * TRUTH[:, None], columns=[*"abc"])
KNOWN = np.arange(150) < 20


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    return tmp_path


@pytest.mark.slow
def test_minus_one_is_no_label_unless_it_is_said_to_be_a_class(home):
    y = np.where(KNOWN, TRUTH, -1)
    with pytest.warns(match="-1 counts as no label"):
        model = FewLabelClassifier().fit(X, y)
    assert model.classes_.tolist() == [0, 1] and np.mean(model.predict(X) == TRUTH) > 0.95
    with pytest.warns(match="-1 counts as no label"):
        assert not KNOWN[pretextlab.suggest(X, 5, y)].any()
    assert FewLabelClassifier(missing_labels=[]).fit(X, y).classes_.tolist() == [-1, 0, 1]
    assert not list(home.glob("given/*"))


def test_a_placeholder_among_numbers_is_not_learned():
    with pytest.warns(match="-200 counts as no label"):
        model = FewLabelRegressor().fit(X, X.mean(axis=1).where(KNOWN, -200))
    assert np.abs(model.predict(X) - X.mean(axis=1)).mean() < 1


def test_a_doubtful_word_is_a_question_in_pythons_terms():
    y = np.where(KNOWN, np.array(["a", "b"])[TRUTH], "unknown")
    with pytest.raises(InputError, match=r"missing_labels=\['unknown'\].*missing_labels=\[\]"):
        FewLabelClassifier().fit(X, y)
    assert np.array_equal(which_are_labels(y, missing=["unknown"]), KNOWN)
    assert which_are_labels(y, missing=[]).all()


def test_a_models_classes_say_what_a_placeholder_is():
    assert which_are_labels([-1, 0, 1, 2, None], classes=[0, 1]).tolist() == [0, 1, 1, 1, 0]
    assert which_are_labels([-1.0] * 50 + [0, 1], classes=[-1, 0, 1]).all()


@pytest.mark.parametrize("name", ["Label", "split", "id"])
def test_a_column_is_an_input_whatever_its_name(name):
    frame = pd.DataFrame({name: X["a"], "noise": RANDOM.normal(size=150)})
    model = FewLabelClassifier().fit(frame, np.where(KNOWN, TRUTH, None))
    assert list(model.predictor_.info.inputs) == [name, "noise"]
    assert np.mean(model.predict(frame) == TRUTH) > 0.9


def test_a_column_of_an_array_that_only_labelled_rows_have_is_left_out():
    values = np.column_stack([X, np.where(KNOWN, TRUTH, np.nan)])
    with pytest.warns(match="rows without a label"):
        model = FewLabelClassifier().fit(values, np.where(KNOWN, TRUTH, None))
    assert list(model.predictor_.info.inputs) == ["0", "1", "2"]
    assert np.mean(model.predict(values) == TRUTH) > 0.95


@pytest.mark.parametrize(
    "call",
    [FewLabelClassifier().fit, FewLabelRegressor().fit, lambda X, y: pretextlab.suggest(X, 3, y)],
)
@pytest.mark.parametrize("rows", [X, X["a"].astype(str)], ids=["frame", "series"])
def test_different_indexes_are_refused(call, rows):
    with pytest.raises(InputError, match=r"different indexes.*reindex.*to_numpy"):
        call(rows, pd.Series(TRUTH)[::-1])


def test_clean_removes_the_copies_that_no_run_names(home):
    spec = {"views": {"kind": "columns"}, "evaluation": {"budgets": [10], "draws": 2}}
    folder = pretextlab.run(spec, X.assign(label=TRUTH)).summary["folder"]
    named = set(home.glob("given/*"))
    stored_source(X)
    (old,) = set(home.glob("given/*")) - named
    os.utime(old, (time.time() - 3 * 86400,) * 2)
    stored_source(2 * X)
    for options, left in [(["--dry-run"], 3), (["--keep-days", "1"], 2), ([], 1)]:
        assert CliRunner().invoke(app, ["clean", *options]).exit_code == 0
        assert len(list(home.glob("given/*"))) == left and old.exists() == (left == 3)
    assert set(home.glob("given/*")) == named
    assert pretextlab.run(f"{folder}/spec.yaml").summary["curves"]


def test_clean_removes_what_a_killed_process_left(home):
    for parent in (home / "given", home / "runs" / DRAFTS, home / "store" / DRAFTS):
        with draft_folder(parent) as folder:
            lock = folder.with_suffix(".lock")
        folder.mkdir()
        lock.touch()
    assert CliRunner().invoke(app, ["clean"]).exit_code == 0
    assert not list(home.rglob(".pretextlab-*"))
