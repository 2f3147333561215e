import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from topic_texts import topic_texts

import pretextlab
from pretextlab import FewLabelClassifier, FewLabelRegressor
from pretextlab.errors import InputError

TEXTS, TOPICS = topic_texts(600)
NEW, NEW_TOPICS = topic_texts(200, seed=1)
NAMES = np.array(["=Cat", "cat", "NA"])


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRETEXTLAB_HOME", str(folder := tmp_path_factory.mktemp("home")))
        yield folder


def some(labels, count):
    return [*labels[:count], *[None] * (len(labels) - count)]


@pytest.fixture(scope="module")
def model():
    return FewLabelClassifier().fit(TEXTS, some(NAMES[TOPICS], 15))


def test_unlabelled_texts_beat_scikit_learn_and_the_estimate_holds(model):
    plain = make_pipeline(TfidfVectorizer(), RidgeClassifier()).fit(TEXTS[:15], TOPICS[:15])
    score = model.score(NEW, NAMES[NEW_TOPICS])
    assert score > plain.score(NEW, NEW_TOPICS) + 0.15
    assert model.classes_.tolist() == sorted(NAMES)
    low, high = model.estimate_["interval"]
    assert 1 / 3 < low <= score <= high and model.estimate_["baseline"]["name"].startswith("tfidf")


def test_a_model_saves_without_pickle_and_loads_as_itself(model, tmp_path):
    model.save(tmp_path / "model")
    files = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {".json", ".safetensors"}
    for copy in (pretextlab.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(NEW), model.predict_proba(NEW))
        np.testing.assert_array_equal(copy.transform(NEW), model.transform(NEW))
        assert copy.estimate_ == model.estimate_


def test_a_loaded_model_keeps_what_means_no_label(tmp_path):
    texts, labels = TEXTS[:40], [*NAMES[TOPICS[:15]], *["later"] * 20, *[7] * 5]
    model = FewLabelClassifier(missing_labels=["later", np.int64(7)]).fit(texts, labels)
    model.save(tmp_path / "model")
    loaded = pretextlab.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert loaded.score(texts, labels) == np.mean(model.predict(texts[:15]) == labels[:15])


def test_other_labels_learn_no_encoder_again(model, home):
    fitted = set(home.glob("store/encoder/*"))
    FewLabelClassifier().fit(TEXTS, some(TOPICS, 30))
    pretextlab.suggest(TEXTS, 5)
    assert set(home.glob("store/encoder/*")) == fitted


def test_one_label_a_class_is_enough_and_promises_nothing():
    firsts = np.unique(TOPICS, return_index=True)[1]
    labels = np.where(np.isin(np.arange(600), firsts), TOPICS, np.nan)
    model = FewLabelClassifier().fit(TEXTS, labels)
    assert model.score(NEW, NEW_TOPICS) > 0.8
    assert (model.estimate_["value"], model.estimate_["interval"]) == (None, [0, 1])


def test_suggestions_cover_the_topics_and_then_skip_labelled_rows():
    first = pretextlab.suggest(TEXTS, 6)
    assert set(TOPICS[first]) == {0, 1, 2}
    labels = [topic if row in first else None for row, topic in enumerate(TOPICS)]
    second = pretextlab.suggest(TEXTS, 10, labels)
    assert len({*first, *second}) == 16
    confidence = FewLabelClassifier().fit(TEXTS, labels).predict_proba(TEXTS).max(axis=1)
    assert confidence[second].mean() < np.median(confidence)


def test_a_regressor_takes_a_mixed_table_with_gaps():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=400), "kind": random.choice([*"ab"], 400)})
    truth = 1000 + 10 * frame["x"] + 30 * (frame["kind"] == "a")
    frame.loc[::17, "x"] = np.nan
    model = FewLabelRegressor().fit(frame[:300], truth[:300].where(frame.index[:300] < 50))
    error = np.abs(model.predict(frame[300:]) - truth[300:]).mean()
    assert error < 4 and model.estimate_["interval"][0] < error < model.estimate_["interval"][1]


def skewed(count, seed):
    random = np.random.default_rng(seed)
    labels = (random.random(count) < 0.1).astype(int)
    return random.normal(size=(count, 4)) + 0.8 * labels[:, None], labels


@pytest.mark.slow
def test_each_metric_gets_its_own_decisions_from_the_same_probabilities(tmp_path):
    (X, y), (new, truth) = skewed(900, 0), skewed(5000, 1)
    names = ["balanced_accuracy", "accuracy", "f1"]
    models = [FewLabelClassifier(metric=name).fit(X, some(y, 300)) for name in names]
    scores = np.array(
        [
            [balanced_accuracy_score(truth, own), np.mean(truth == own), f1_score(truth, own)]
            for own in (model.predict(new) for model in models)
        ]
    )
    assert scores.argmax(axis=0).tolist() == [0, 1, 2]
    # No rule can have more than 78.8%.
    assert scores[0, 0] > 0.74
    for name, model, own in zip(names, models, np.diag(scores), strict=True):
        low, high = model.estimate_["interval"]
        assert model.estimate_["metric"] == name and low < own < high
        np.testing.assert_array_equal(model.predict_proba(new), models[0].predict_proba(new))
        model.save(tmp_path / name)
        loaded = pretextlab.load(tmp_path / name)
        assert loaded.get_params() == model.get_params()
        np.testing.assert_array_equal(loaded.predict(new), model.predict(new))
    assert models[0].predict_proba(new)[:, 1].mean() == pytest.approx(0.1, abs=0.03)
    with pytest.raises(InputError, match="balanced_accuracy, accuracy, f1"):
        FewLabelClassifier(metric="auc").fit(X, y)


@pytest.mark.parametrize("missing", [None, np.nan, "", -1])
def test_only_labelled_rows_are_scored(model, missing):
    labels = np.array([*NAMES[NEW_TOPICS[:40]], *[missing] * 160], object)
    weights, hits = np.arange(200), model.predict(NEW[:40]) == labels[:40]
    assert model.score(NEW, labels) == hits.mean()
    assert model.score(NEW, labels, weights) == np.average(hits, weights=weights[:40])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The label can be read off")
def test_scikit_learn_cross_validates_and_searches_partly_labelled_rows():
    X = np.random.default_rng(0).normal(size=(90, 2))
    numbers, folds = np.array(some(X[:, 0], 45), float), KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(FewLabelRegressor(), X, numbers, cv=folds).min() > 0.8
    search = GridSearchCV(FewLabelClassifier(), {"metric": ["accuracy", "f1"]}, cv=folds)
    assert search.fit(X, some(np.where(X[:, 0] > 0, "up", "down"), 45)).best_score_ > 0.8
    model = FewLabelRegressor().fit(X, numbers)
    assert model.score(X, numbers) == r2_score(X[:45, 0], model.predict(X[:45]))


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (-3e15, 1e6)])
@pytest.mark.slow
def test_targets_keep_their_precision(offset, unit):
    X = np.random.default_rng(0).normal(size=(190, 2))
    targets = 10 * np.sign(X[:, 0]) + X[:, 1]
    plain = FewLabelRegressor().fit(X[:90], targets[:90])
    moved = FewLabelRegressor().fit(X[:90], offset + unit * targets[:90])
    errors = [plain.predict(X[90:]), (moved.predict(X[90:]) - offset) / unit] - targets[90:]
    assert np.abs(errors[1]).mean() == pytest.approx(np.abs(errors[0]).mean(), rel=0.25)
    assert moved.estimate_["value"] / unit == pytest.approx(plain.estimate_["value"], rel=0.25)


def test_the_interval_of_an_error_starts_above_zero():
    X = np.random.default_rng(0).normal(size=(12, 2))
    found = FewLabelRegressor().fit(X, np.r_[X[:11, 0], 1000]).estimate_
    assert 0 < found["interval"][0] < found["value"] < found["interval"][1]


@pytest.mark.slow
def test_images_in_any_form_give_the_same_predictions(tmp_path):
    digits = load_digits(n_class=3)
    images = list(np.uint8(15 * digits.images))
    model = FewLabelClassifier().fit(images[:400], some(digits.target[:400], 15))
    assert model.score(images[400:], digits.target[400:]) > 0.85
    Image.fromarray(images[-1]).save(path := tmp_path / "digit.png")
    forms = [images[-1], Image.open(path), path.read_bytes(), path]
    assert np.ptp(model.predict_proba(forms), axis=0).max() < 1e-5


@pytest.mark.parametrize(
    ("labels", "message"),
    [([None] * 600, "has no labels"), (some(["a"] * 600, 9), "1 class"), ([1, 2], "2 labels for")],
)
def test_labels_that_cannot_teach_are_explained(labels, message):
    with pytest.raises(InputError, match=message):
        FewLabelClassifier().fit(TEXTS, labels)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([FewLabelClassifier(), FewLabelRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
