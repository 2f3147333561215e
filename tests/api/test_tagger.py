import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from topic_texts import tagged_texts

import pretextlab
from pretextlab import FewLabelTagger, InputError

(TEXTS, TAGS), (NEW, NEW_TAGS) = tagged_texts(200), tagged_texts(300, seed=1)
MARKS = MultiLabelBinarizer().fit(TAGS)


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRETEXTLAB_HOME", str(tmp_path_factory.mktemp("home")))
        yield


def some(labels, count=60):
    return [*labels[:count], *[None] * (len(TEXTS) - count)]


@pytest.fixture(scope="module")
def model():
    return FewLabelTagger().fit(TEXTS, some(TAGS))


def test_tags_are_learned_and_the_estimate_holds(model):
    truth, predicted = MARKS.transform(NEW_TAGS), model.predict(NEW)
    assert model.classes_.tolist() == MARKS.classes_.tolist() and [] in predicted
    assert average_precision_score(truth, model.predict_proba(NEW)) > 0.95
    f1, (low, high) = model.score(NEW, NEW_TAGS), model.estimate_["interval"]
    assert f1 == pytest.approx(f1_score(truth, MARKS.transform(predicted), average="micro"))
    assert 0.7 < low <= f1 <= high


def test_a_row_without_a_tag_is_labelled_and_one_with_none_is_not(model):
    held_out = {it.name: it.labels for it in model.reliability_.classes}
    assert held_out == dict(zip(MARKS.classes_, MARKS.transform(TAGS[:60]).sum(0), strict=True))
    all_empty = FewLabelTagger().fit(TEXTS, [it or [] for it in some(TAGS)])
    assert model.predict_proba(NEW).mean() == pytest.approx(0.3, abs=0.05)
    assert all_empty.predict_proba(NEW).mean() < 0.15


def test_a_saved_tagger_loads_as_itself_and_predicts_files(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = pretextlab.load(tmp_path / "model")
    assert type(clone(loaded)) is FewLabelTagger and loaded.predict(NEW) == model.predict(NEW)
    assert (loaded.estimate_, loaded.reliability_) == (model.estimate_, model.reliability_)
    pd.DataFrame({"text": NEW}).to_csv(tmp_path / "new.csv", index=False)
    pretextlab.predict(tmp_path / "model", tmp_path / "new.csv", tmp_path / "out.parquet")
    found = pd.read_parquet(tmp_path / "out.parquet")
    assert list(found) == ["name", "prediction", "confidence"]
    assert found["prediction"].map(list).tolist() == model.predict(NEW)


def test_a_tag_seen_once_is_rarely_given_and_one_of_every_row_always():
    y = some([[*own, "all", *["once"] * (row == 0)] for row, own in enumerate(TAGS)])
    predicted = FewLabelTagger().fit(TEXTS, y).predict(NEW)
    assert all("all" in own for own in predicted)
    assert np.mean(["once" in own for own in predicted]) < 0.05


def test_a_table_takes_its_tags_as_columns_of_zeros_and_ones():
    rows = np.random.default_rng(0).normal(size=(90, 4))
    ticks = (rows[:, :2] > 0).astype(float)
    model = FewLabelTagger().fit(rows, np.where(np.arange(90)[:, None] < 50, ticks, np.nan))
    assert model.classes_.tolist() == [0, 1] and model.score(rows[50:], ticks[50:]) > 0.8


def test_two_labels_give_a_model_without_an_estimate():
    model = FewLabelTagger().fit(TEXTS, some([["a"], []], 2))
    assert model.estimate_["value"] is None and model.reliability_ is None
    assert model.predict(TEXTS[:2]) == [["a"], []]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (some([["b", "a"], ["a", "b"]], 2), "All labelled rows have the tags"),
        (some([[], []], 2), r"have the tags \[\]"),
        (some([], 0), "has no labels"),
        (some([["a"], [1]], 2), "Make them all texts"),
        (some(["a;b", "a"], 2), "no list of tags"),
        ([["a"], []], "2 labels for 200 rows"),
        (None, "requires y"),
    ],
)
def test_bad_labels_get_one_message(y, message):
    with pytest.raises(InputError, match=message):
        FewLabelTagger().fit(TEXTS, y)
