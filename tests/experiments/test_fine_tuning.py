"""The head `finetune` on any network, and the model that a run saves of it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from tiny_runs import (
    TUNING,
    hub_model,
    image_source,
    measurements,
    network,
    points,
    reviews,
    run,
    slanted,
    table_source,
    trainings_in,
)
from typer.testing import CliRunner

import pretextlab
from pretextlab import InputError
from pretextlab.cli.main import app

IMAGES, SLANTS = slanted(90)
TRAIN, TEST = list(IMAGES[:60]), list(IMAGES[60:])
UNMIRRORED = network(flip=False)
CONTEXT = {"kind": "context_encoder", "bottleneck": 8, "epochs": 1, "output": "decoder"}
METHODS = {
    "scratch": {"encoder": network(epochs=0), "head": TUNING | {"augment": False}},
    "tuned": {"encoder": UNMIRRORED, "head": TUNING},
    "mirrored": {"encoder": network(epochs=0), "head": TUNING},
    "knn": {
        "encoder": UNMIRRORED,
        "head": {"kind": "neighbours", "metric": "cosine", "k": 20, "weights": "uniform"},
    },
    "linear": {"encoder": UNMIRRORED, "head": {"kind": "logistic"}},
    "own": {"encoder": network(backbone="tiny_runs:own_backbone", flip=False), "head": TUNING},
    "nested": {"encoder": {"kind": "svd", "of": UNMIRRORED}, "head": TUNING},
    "context": {
        "views": {"kind": "center"},
        "learner": CONTEXT | {"augment": False},
        "head": TUNING,
    },
}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    source = image_source(tmp_path_factory.mktemp("tuning") / "images.parquet", IMAGES, SLANTS)
    return trainings_in(lambda: run(source, METHODS))


@pytest.fixture
def summary(finished):
    return finished[0]


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_all_heads_share_one_training_and_the_probes_are_the_usual_ones(finished):
    summary, trainings = finished
    assert trainings == 3  # Also those of `own` and `context`.
    psi = pretextlab.load(summary["id"], "knn")
    usual = {"knn": KNeighborsClassifier(20, metric="cosine"), "linear": LogisticRegression()}
    for name, head in usual.items():
        score = make_pipeline(psi, head).fit(TRAIN, SLANTS[:60]).score(TEST, SLANTS[60:])
        assert points(summary, name)[-1]["mean"] == pytest.approx(score)


@pytest.mark.parametrize("name", ["scratch", "tuned", "mirrored", "own", "nested", "context"])
def test_the_saved_network_is_the_one_that_was_scored_with_most_labels(summary, name):
    model = pretextlab.load(summary["id"], name, allow_code=name == "own")
    wanted = (name, "log_loss", 60)
    (loss,) = (
        p for p in summary["curves"] if (p["features"], p["metric"], p["n_labels"]) == wanted
    )
    of_truth = model.predict_proba(TEST)[model.classes_ == SLANTS[60:, None]]
    assert -np.log(of_truth).mean() == pytest.approx(loss["mean"], abs=1e-4)
    assert (model.predict(TEST) == SLANTS[60:]).mean() == pytest.approx(
        points(summary, name)[-1]["mean"]
    )


def test_images_are_mirrored_only_if_both_the_method_and_the_head_allow_it(summary):
    assert min(points(summary, name)[-1]["mean"] for name in ("scratch", "tuned")) > 0.9
    assert points(summary, "context")[-1]["mean"] > 0.7
    mirrored = pretextlab.load(summary["id"], "mirrored")
    flipped = [image[:, ::-1] for image in TEST]
    np.testing.assert_allclose(mirrored.transform(flipped), mirrored.transform(TEST), atol=1e-5)


def test_from_scratch_is_a_baseline_and_a_learned_method_is_the_default(summary):
    roles = [points(summary, name)[0]["role"] for name in ("scratch", "tuned")]
    assert roles == ["baseline", "learned"]
    default, tuned, frozen = (pretextlab.load(summary["id"], n) for n in (None, "tuned", "knn"))
    copy = pickle.loads(pickle.dumps(default))
    np.testing.assert_array_equal(copy.predict_proba(TEST), tuned.predict_proba(TEST))
    assert np.abs(tuned.transform(TEST) - frozen.transform(TEST)).max() > 0.1
    assert not hasattr(frozen, "predict")


def test_the_commands_predict_and_embed_with_it(summary, tmp_path):
    new, out = (
        image_source(tmp_path / "new.parquet", IMAGES[60:], SLANTS[60:]),
        tmp_path / "o.parquet",
    )
    for name, options in (("tuned", []), ("context", ["--method", "context"])):
        assert command("predict", summary["id"], new["path"], "--out", out, *options).exit_code == 0
        expected = pretextlab.load(summary["id"], name).predict(TEST)
        assert list(pd.read_parquet(out)["prediction"]) == list(expected)
    with pytest.raises(InputError, match="Set --method to scratch or tuned"):
        command("predict", summary["id"], new["path"], "--out", out, "--method", "knn")
    command("embed", summary["id"], new["path"], "--out", tmp_path / "features.parquet")
    features = np.stack(pd.read_parquet(tmp_path / "features.parquet")["embedding"])
    np.testing.assert_allclose(features, pretextlab.load(summary["id"]).transform(TEST), atol=1e-5)


def test_a_table_gives_numbers_in_their_own_units(tmp_path):
    rows, head = measurements(), TUNING | {"epochs": 15, "learning_rates": [1e-7, 0.02]}
    method = {"encoder": network(of={"kind": "columns"}, widths=[32]), "head": head}
    summary = run(table_source(tmp_path / "t.csv", rows), {"m": method}, ["all"])
    model = pretextlab.load(summary["id"])
    error = np.abs(model.predict(rows[90:]) - rows["label"][90:]).mean()
    (scored,) = (point["mean"] for point in summary["curves"] if point["metric"] == "mae")
    assert error == pytest.approx(scored, abs=1e-3) and error < 0.3 * rows["label"].std()
    assert not hasattr(model, "predict_proba")


def test_text_is_fine_tuned_from_its_terms_and_from_a_hub_model(tmp_path):
    pytest.importorskip("sentence_transformers")
    rows, hub = reviews(), network(model=hub_model(tmp_path / "hub", "text"), epochs=0)
    methods = {
        "terms": {"encoder": network(of={"kind": "tfidf"}, widths=[16]), "head": TUNING},
        "hub": {"encoder": hub, "head": TUNING | {"epochs": 15, "learning_rates": [0.03]}},
    }
    summary = run(table_source(tmp_path / "t.csv", rows, text="text"), methods, ["all"])
    for name in methods:
        predicted = pretextlab.load(summary["id"], name).predict(list(rows["text"][90:]))
        assert (predicted == rows["label"][90:]).mean() == points(summary, name)[0]["mean"] > 0.9


def test_without_labels_nothing_is_saved_as_fine_tuned(tmp_path):
    source = table_source(tmp_path / "t.csv", measurements().drop(columns="label"))
    encoder = network(of={"kind": "columns"}, widths=[8])
    methods = {"tuned": {"encoder": encoder, "head": TUNING}, "frozen": {"encoder": encoder}}
    summary = run(source, methods, export="tuned")
    assert not hasattr(pretextlab.load(summary["id"]), "predict")
    with pytest.raises(InputError, match="Use frozen"):
        pretextlab.load(summary["id"], "tuned")


@pytest.mark.parametrize(
    ("encoder", "message"),
    [({"kind": "pixels"}, "has none"), ([network(), network(objective="vicreg")], "has 2")],
)
def test_it_takes_exactly_one_network(encoder, message):
    with pytest.raises(InputError, match=message):
        run({"kind": "digits"}, {"m": {"encoder": encoder, "head": TUNING}})
