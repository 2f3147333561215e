import numpy as np
import pyarrow as pa
import pytest
from encoding import fit
from rare_words import rare_word_texts, text_dataset
from stepping import Stepper, mean_of
from table_files import noisy_classes, numeric_table, saved

import pretextlab
from pretextlab.encoders.neighbour_psi import NeighbourPsi
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.pairing.base import ListedPairs, Pairing
from pretextlab.encoders.pretext.pairing.neighbours import Neighbours
from pretextlab.encoders.tfidf import Tfidf
from pretextlab.errors import InputError
from pretextlab.spec.loading import load_spec
from pretextlab.store.state import State

TFIDF = {"kind": "tfidf", "prefix": None}
VIEWS = {"kind": "features", "x1": TFIDF, "x2": {"kind": "svd", "of": TFIDF, "components": 30}}
PSI = {"views": VIEWS, "pairing": {"given": "neighbours"}, "learner": {"kind": "ridge"}}
TWO_ROUNDS = {"kind": "neighbour_psi", "of": TFIDF, "components": 16}
NEW = pa.table({"text": rare_word_texts(20, seed=9)[0]})


def run_on(folder, rows, methods=None, **source):
    """In a store of its own, so that nothing comes from a cache."""
    spec = {
        "name": "topics",
        "source": {"kind": "table", "path": str(saved(folder, rows)), **source},
        "methods": methods or {"psi": {"encoder": TWO_ROUNDS}},
        "evaluation": {"budgets": [6], "draws": 5},
    }
    return Stepper(load_spec(spec), folder / "store")


def table(train, test):
    splits = ["train"] * len(train[0]) + ["test"] * len(test[0])
    cells = zip(train[0] + test[0], train[1] + test[1], splits, strict=True)
    return [["text", "label", "split"], *cells]


def psi_of(run, rows=NEW):
    return run.workspace.restore(run.outcomes["psi"].encoder)(rows)


@pytest.mark.slow
def test_psi_owes_nothing_to_the_labels_or_to_the_test_rows(tmp_path):
    (texts, labels), test = rare_word_texts(300), rare_word_texts(60, seed=1)
    shuffled = list(np.random.default_rng(0).permutation(labels))
    variants = {
        "plain": table((texts, labels), test),
        "shuffled": table((texts, shuffled), (test[0], test[1][::-1])),
        "other test rows": table((texts, labels), rare_word_texts(90, seed=2, topics=2)),
        "no labels": [[row[0], row[2]] for row in table((texts, labels), test)],
        "one training row fewer": table((texts[1:], labels[1:]), test),
    }
    plain, *same, other = (
        psi_of(
            run_on(
                tmp_path / name,
                rows,
                text="text",
                split="split",
                label=None if name == "no labels" else "label",
            )
        )
        for name, rows in variants.items()
    )
    assert [np.array_equal(plain, psi) for psi in same] == [True] * 3
    assert not np.allclose(plain, other, atol=1e-3)


@pytest.mark.slow
def test_psi_saves_labels_is_diagnosed_and_exports(tmp_path):
    rows = table(rare_word_texts(600), rare_word_texts(200, seed=1))
    run = run_on(
        tmp_path, rows, {"tfidf": {"encoder": TFIDF}, "psi": PSI}, text="text", split="split"
    )
    assert mean_of(run.summary, "psi", 6) > mean_of(run.summary, "tfidf", 6) + 0.25
    (found,) = run.summary["diagnostics"]
    assert not found["uses_labels"] and found["beta"] > 0
    assert found["same_class"] > 0.5 and found["same_class_by_chance"] == pytest.approx(1 / 3, 0.05)
    run.publish(tmp_path / "run")
    exported = pretextlab.load(tmp_path / "run").transform(NEW["text"].to_pylist())
    assert np.allclose(exported, psi_of(run), atol=1e-6)


@pytest.mark.slow
def test_both_rounds_are_diagnosed_and_exported(tmp_path):
    rows = table(rare_word_texts(600), rare_word_texts(200, seed=1))
    run = run_on(tmp_path, rows, text="text", split="split")
    first, second = run.summary["diagnostics"]
    assert second["same_class"] > first["same_class"] + 0.2
    run.publish(tmp_path / "run")
    exported = pretextlab.load(tmp_path / "run").transform(NEW["text"].to_pylist())
    assert exported.shape == (20, 32) and np.allclose(exported, psi_of(run), atol=1e-6)


@pytest.mark.slow
def test_a_longer_walk_trades_beta_for_independence(tmp_path):
    dropped = [f"methods.steps_{steps}=null" for steps in (1, 16, 256)]
    settings = [*dropped, "learner.landmarks=200", "evaluation={budgets: [2], draws: 5}"]
    run = Stepper(load_spec("walk", overrides=settings), tmp_path / "store")
    own, short, long, exact = run.summary["diagnostics"]
    for term in ("eps_ci_squared", "beta"):
        assert own[term] > short[term] > long[term]
    assert own["same_row"] == 1 and short["same_class"] > long["same_class"]
    assert exact["interval"][0] < 0 < short["interval"][0]
    assert own["beta"] == pytest.approx(exact["beta"])
    assert mean_of(run.summary, "steps_4", 20) > mean_of(run.summary, "raw", 20) + 0.1
    assert "walk.png" in run.publish(tmp_path / "run")["figures"]


def test_a_table_needs_only_the_pairing(tmp_path):
    X, y = noisy_classes(400, columns=30)
    methods = {"psi": {"views": {"kind": "columns"}, "pairing": {"given": "neighbours"}}}
    (found,) = run_on(tmp_path, numeric_table(X, y), methods).summary["diagnostics"]
    assert found["same_class"] > found["same_class_by_chance"] + 0.1


@pytest.mark.parametrize(
    "learner",
    [
        {"kind": "ridge", "alphas": [1]},
        {"kind": "rbf", "landmarks": 200, "max_rows": 300},
        {"kind": "kernel_ridge"},
        {"kind": "ace", "features": "linear", "rank": 2, "shrinkage": 0.01},
        pytest.param({"kind": "mlp", "hidden": [32], "epochs": 10}, marks=pytest.mark.slow),
    ],
    ids=lambda learner: learner["kind"],
)
def test_every_learner_brings_a_topics_texts_together(tmp_path, learner):
    pairing = {"given": "neighbours", "pairs": 50_000, "stop": 0}
    part = Pretext.model_validate({"views": VIEWS, "pairing": pairing, "learner": learner})
    texts, labels = rare_word_texts(150, seed=1)
    psi = fit(part, text_dataset(tmp_path, text=rare_word_texts(400)[0]))[0](
        pa.table({"text": texts})
    )
    between = sum(
        np.mean(np.equal(labels, topic)) * np.square(own.mean(axis=0) - psi.mean(axis=0)).sum()
        for topic in set(labels)
        for own in [psi[np.equal(labels, topic)]]
    )
    assert between > 0.5 * psi.var(axis=0).sum()


@pytest.mark.parametrize(
    "texts",
    [
        ["red fox", "red den"],
        ["same text"] * 30,
        ["one", "two", "three", "four"],
        ["red fox", "red den", "blue sea", "blue sky", "", None] * 20,
    ],
    ids=["two rows", "all equal", "all isolated", "pieces, copies and empty texts"],
)
def test_awkward_texts_give_a_finite_psi(tmp_path, texts):
    part = NeighbourPsi()
    rows = pa.table({"text": [*texts, "unseen", None]})
    assert np.isfinite(fit(part, text_dataset(tmp_path, text=texts))[0](rows)).all()


def test_many_rows_without_a_neighbour_are_reported(tmp_path):
    dataset = text_dataset(tmp_path, text=["red fox", "red den", "red", "", "sky"])
    state = fit(Neighbours(features=Tfidf()), dataset)[1]
    assert "5 of 5" in state.warnings[0]  # With "red" alone known, the first three are equal.
    state = fit(Neighbours(features=Tfidf(min_texts=1)), dataset)[1]
    assert "2 of 5 training rows have no neighbour" in state.warnings[0]


def test_targets_too_wide_to_hold_are_refused_with_the_remedy(tmp_path):
    dataset = text_dataset(tmp_path, text=[" ".join(map(str, range(5000)))] * 2)
    part = Pretext.model_validate({"views": {"kind": "features", "x1": TFIDF}})
    with pytest.raises(InputError, match=r"set views.x2 to \{kind: svd"):
        fit(part, dataset)


def test_a_numeric_label_is_diagnosed_without_a_share_of_classes(tmp_path):
    X, _ = noisy_classes(200, columns=4)
    views = {"kind": "features", "x1": {"kind": "columns"}}
    methods = {"psi": {"views": views, "pairing": {"given": "neighbours"}}}
    (found,) = run_on(tmp_path, numeric_table(X, X.sum(axis=1)), methods).summary["diagnostics"]
    assert found["same_class"] is None and found["beta"] > 0 and found["eps_ci_squared"] > 0


class EvenRowsWithTheNext(Pairing):
    def fit(self, training):
        return State({"rows": training.dataset.count("train")})

    def restore(self, state, inputs):
        left = np.arange(0, state.settings["rows"] - 1, 2)
        return ListedPairs(left, left + 1)


def test_pairs_of_ones_own_are_diagnosed_as_they_were_drawn(tmp_path):
    X, y = noisy_classes(600, columns=10)
    views = {"kind": "features", "x1": {"kind": "columns"}}
    methods = {"psi": {"views": views, "pairing": EvenRowsWithTheNext()}}
    run = run_on(tmp_path, numeric_table(X, y), methods)
    (found,), labels = run.summary["diagnostics"], np.array(run.rows("train")["@label"])
    pairs = len(labels) // 2
    assert found["rows"] == pairs
    assert found["same_class"] == np.mean(labels[: 2 * pairs : 2] == labels[1::2])
