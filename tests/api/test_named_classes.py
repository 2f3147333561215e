"""Class names in place of labels: in the estimator, `suggest` and a run."""

import numpy as np
import pandas as pd
import pytest
from topic_texts import topic_texts

import pretextlab
from pretextlab import FewLabelClassifier
from pretextlab.errors import InputError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::UserWarning")]
TEXTS, TOPICS = topic_texts(300)
NEW, NEW_TOPICS = topic_texts(90, seed=1)
# Each description has two of its topic's forty words.
CLASSES = {"=sum": "t0w1 t0w2", "Straße": "t1w1 t1w2", "art": "t2w1 t2w2"}
NAMES = np.array([*CLASSES])


@pytest.fixture(scope="module")
def model():
    return FewLabelClassifier(classes=CLASSES).fit(TEXTS)


def test_names_alone_give_a_model_and_no_estimate(model):
    assert model.score(NEW, NAMES[NEW_TOPICS]) > 0.9
    assert model.estimate_["value"] is None and model.reliability_ is None
    assert model.novelty(["words never seen"]) == 1 and np.median(model.novelty(NEW)) < 0.8


def test_a_saved_model_keeps_the_names(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = pretextlab.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert sorted(loaded.classes) == sorted(CLASSES)


def test_labels_of_one_class_leave_the_others_known():
    labels = np.where((np.arange(300) < 12) & (TOPICS == 0), NAMES[0], None)
    model = FewLabelClassifier(classes=CLASSES).fit(TEXTS, labels)
    assert model.score(NEW, NAMES[NEW_TOPICS]) > 0.9


def test_labels_take_over_from_wrong_names():
    shifted = np.roll(NAMES, 1)
    labels = np.where(np.arange(300) < 24, shifted[TOPICS], None)
    model = FewLabelClassifier(classes=CLASSES).fit(TEXTS, labels)
    assert model.score(NEW, shifted[NEW_TOPICS]) > 0.9 and model.estimate_["value"] > 0.8


def test_suggest_asks_about_every_class():
    rows = pretextlab.suggest(TEXTS, 3, classes=CLASSES)
    assert set(TOPICS[rows]) == {0, 1, 2}
    labels = np.where(np.isin(np.arange(300), rows[:2]), NAMES[TOPICS], None)
    more, reasons = pretextlab.suggest(TEXTS, 4, labels, classes=CLASSES, return_reasons=True)
    assert "uncertain" in reasons and not set(more) & set(rows[:2])


@pytest.mark.parametrize(
    ("rows", "labels", "classes", "message"),
    [
        (TEXTS, ["sport", *[None] * 299], CLASSES, "not among the named classes: 'sport'"),
        (TEXTS, None, ["sport", "Sport"], "repeats"),
        (TEXTS, None, ["sport", ""], "is empty"),
        (TEXTS, None, ["sport", "weather"], "no word of any class's name"),
        (np.random.default_rng(0).normal(size=(30, 3)), None, CLASSES, "this data has neither"),
        (list(np.zeros((3, 8, 8), np.uint8)), None, CLASSES, "model of images and text"),
    ],
)
def test_names_that_cannot_serve_get_one_message(rows, labels, classes, message):
    with pytest.raises(InputError, match=message):
        FewLabelClassifier(classes=classes).fit(rows, labels)


def test_a_name_that_no_text_has_is_a_warning():
    with pytest.warns(match="no word of these classes' names.*'weather'"):
        FewLabelClassifier(classes={**CLASSES, "weather": None}).fit(TEXTS)


def test_a_curve_starts_at_no_label(no_figures):
    split = ["train"] * 300 + ["test"] * 90
    labels = NAMES[np.append(TOPICS, NEW_TOPICS)]
    spec = {
        "methods": {"named": {"use": "fit", "classes": CLASSES}},
        "evaluation": {"budgets": [0, 2], "per_class": True, "draws": 2, "metric": "accuracy"},
    }
    rows = pd.DataFrame({"text": TEXTS + NEW, "label": labels, "split": split})
    curves = pretextlab.run(spec, data=rows).curves.query("metric == 'accuracy'")
    own = curves.query("features == 'named'")
    assert own["n_labels"].tolist() == [0, 6] and (own["mean"] > 0.9).all()
