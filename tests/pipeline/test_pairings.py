"""The share of right pairs and eps_CI of each pairing, on generated rows with a known truth."""

import numpy as np
import pytest
from stepping import Stepper
from table_files import numeric_table, saved

from pretextlab.diagnostics.pair_dependence import pair_dependence
from pretextlab.encoders.pretext.pairing.base import ListedPairs, Pairing
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.reporting.opening import open_summary
from pretextlab.sources import blocks
from pretextlab.spec.loading import load_spec
from pretextlab.store.state import State

COLUMNS = {"kind": "columns"}
VIEWS = {"kind": "features", "x1": COLUMNS}
CORRELATION, SAME_CLASS = 0.6, 0.7
# Of the 8 directions of `twins`, one holds the class, and 7 hold noise.
OF_THE_SAME_ROW = np.sqrt(7 / 8)


def twins(count):
    """Row i and row i + count / 2 have correlated noise, and mostly the same of two classes."""
    random = np.random.default_rng(0)
    y, (noise, other) = random.integers(2, size=count // 2), random.normal(size=(2, count // 2, 8))
    y = np.concatenate([y, y ^ (random.random(len(y)) > SAME_CLASS)])
    X = np.vstack([noise, CORRELATION * noise + np.sqrt(1 - CORRELATION**2) * other])
    X[:, 0] += 40 * y
    # No measure may depend on the units of the columns.
    return X * random.uniform(0.1, 10, 8), y


class WithTheTwin(Pairing):
    def fit(self, training):
        return State({"half": training.dataset.count("train") // 2})

    def restore(self, state, inputs):
        left = np.arange(state.settings["half"])
        return ListedPairs(left, left + state.settings["half"])


def network(**pairing):
    settings = {"of": COLUMNS, "epochs": 1, "widths": [4], "projector": [4], "batch_size": 1000}
    return {"encoder": {"kind": "joint_embedding", "pairing": pairing, **settings}}


def run_on(folder, X, y, methods, **diagnostics):
    """All of X are training rows. The test rows are others."""
    rows = numeric_table(np.vstack([X, X[:20] + 1]), [*y, *y[:20]])
    splits = ["split", *["train"] * len(X), *["test"] * 20]
    rows = [[*row, split] for row, split in zip(rows, splits, strict=True)]
    spec = {
        "source": {"kind": "table", "path": str(saved(folder, rows)), "split": "split"},
        "methods": methods,
        "evaluation": {"budgets": [6], "draws": 2},
        "diagnostics": {"enabled": False, "pairs": True} | diagnostics,
    }
    return Stepper(load_spec(spec), folder / "store")


def test_pairs_of_a_known_dependence_are_measured_as_such(tmp_path):
    pairings = {"own": {}, "twin": WithTheTwin(), "exact": {"given": "label", "pairs": 100}}
    methods = {name: {"views": VIEWS, "pairing": one} for name, one in pairings.items()}
    own, twin, exact = run_on(tmp_path, *twins(2000), methods).summary["pairings"]
    assert own["eps_ci"] == pytest.approx(OF_THE_SAME_ROW, abs=0.02)
    assert twin["eps_ci_low"] < CORRELATION * OF_THE_SAME_ROW < twin["eps_ci_high"]
    assert twin["eps_ci_high"] - twin["eps_ci_low"] < 0.1
    assert exact["eps_ci_low"] == 0 and exact["eps_ci_high"] < 0.1
    assert twin["same_class"] == pytest.approx(SAME_CLASS, abs=0.04)
    assert own["same_class"] == exact["same_class"] == 1
    assert twin["same_class_by_chance"] == pytest.approx(0.5, abs=0.01)
    assert [one["uses_labels"] for one in (own, twin, exact)] == [False, False, True]
    assert twin["measured_in"] == "8 principal components of columns"


@pytest.mark.slow
def test_networks_and_pretexts_are_reported_alike_and_shown(tmp_path):
    near = {"given": "neighbours", "features": COLUMNS}
    methods = {
        "alone": network(),
        "near": network(**near),
        "psi": {"views": VIEWS, "pairing": near},
        "untrained": {"encoder": network(**near)["encoder"] | {"epochs": 0}},
    }
    run = run_on(tmp_path, *twins(400), methods)
    alone, of_network, of_psi = run.summary["pairings"]
    assert of_network | {"features": "psi"} == of_psi
    assert 0.1 < of_psi["eps_ci"] < alone["eps_ci_low"] and of_psi["same_class"] > 0.7
    run.publish(tmp_path / "run")
    page = (tmp_path / "run" / "report.html").read_text()
    printed = open_summary(tmp_path / "run").overview().markdown()
    for text in ("neighbours (near, psi)", f"{of_psi['same_class']:.1%}", "same row (alone)"):
        assert text in page and text in printed
    # Those that are not asked for, and pretexts within one row, get no table.
    off = run.spec.diagnostics.model_copy(update={"pairs": None})
    unpaired = run_on(tmp_path, *twins(400), {"psi": {"views": VIEWS}}).spec
    for spec in (run.spec.model_copy(update={"diagnostics": off}), unpaired):
        assert run_methods(run.run, spec, run.data).summary.pairings == []


@pytest.mark.slow
def test_blocks_and_few_labels_give_nearly_the_figures_of_all_rows(tmp_path, monkeypatch):
    (X, y), methods = twins(1200), {"psi": {"views": VIEWS, "pairing": {"given": "neighbours"}}}

    def measured(name, labelled):
        labels = [label if row < labelled else "" for row, label in enumerate(y)]
        (found,) = run_on(tmp_path / name, X, labels, methods).summary["pairings"]
        return found

    whole, few, too_few = measured("all", 1200), measured("few", 100), measured("too few", 8)
    assert few["rows"] == 100 and few["eps_ci_low"] < whole["eps_ci"] < few["eps_ci_high"]
    assert few["same_class"] == pytest.approx(whole["same_class"], abs=0.1)
    assert too_few["same_class"] is None and "eps_ci" not in too_few
    assert "Too few rows" in too_few["flags"][0]
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 400)
    in_blocks = measured("blocks", 1200)
    assert in_blocks["rows"] == 1200 and in_blocks["eps_ci"] != whole["eps_ci"]
    for key in ("eps_ci", "same_class"):
        assert in_blocks[key] == pytest.approx(whole[key], abs=0.15)


def test_a_number_as_the_label_has_no_right_pairs(tmp_path):
    X, _ = twins(400)
    run = run_on(tmp_path, X, X[:, 0], {"twin": {"views": VIEWS, "pairing": WithTheTwin()}})
    (found,) = run.summary["pairings"]
    assert found["same_class"] is None
    assert found["eps_ci_low"] < CORRELATION * OF_THE_SAME_ROW < found["eps_ci_high"]


def test_rows_that_share_only_a_curve_of_their_number_are_independent():
    random = np.random.default_rng(0)
    y = random.uniform(-1, 1, 2000)
    both = np.abs(y)[:, None] + 0.2 * random.normal(size=(2, 2000, 1))
    rows, partners = (both - both.mean()) / both.std()
    # With a straight line alone it would be their correlation of 0.68, squared.
    assert pair_dependence(rows, partners, y, classes=False, whitened_on=2000).interval[1] < 0.01
