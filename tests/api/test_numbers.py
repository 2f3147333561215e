"""Skewed targets, their floor and their intervals, in the estimator and in `predict`."""

import numpy as np
import pandas as pd
import pytest

import pretextlab
from pretextlab import FewLabelRegressor
from pretextlab.errors import InputError

pytestmark = pytest.mark.slow
random = np.random.default_rng(0)
ROWS = pd.DataFrame(random.normal(size=(690, 3)), columns=["size", "age", "noise"])
PRICES = 100 * np.exp(ROWS["size"] - ROWS["age"] / 2 + random.normal(size=690) / 5).to_numpy()
KNOWN, NEW = ROWS[:90], ROWS[90:]
FAR_OUT = pd.DataFrame({"size": [-4.0, -3.0], "age": [4.0, 3.0], "noise": [0.0, 1.0]})


def first(count, values=PRICES):
    return np.where(np.arange(90) < count, values[:90], np.nan)


@pytest.fixture(scope="module")
def model():
    return FewLabelRegressor(allow_shift=True).fit(KNOWN, first(80))


def written(model, folder, rows):
    model.save(folder / "model")
    rows.to_csv(folder / "new.csv", index=False)
    pretextlab.predict(folder / "model", folder / "new.csv", folder / "out.csv")
    return pd.read_csv(folder / "out.csv")


def test_a_skewed_target_is_predicted_nearly_as_well_as_by_its_formula(model):
    formula = 100 * np.exp(NEW["size"] - NEW["age"] / 2)
    ours, least = (np.abs(one - PRICES[90:]).mean() for one in (model.predict(NEW), formula))
    assert ours < 1.4 * least


def test_nothing_is_negative_unless_a_label_is(model):
    assert model.predict(FAR_OUT).min() >= 0 and model.predict_interval(FAR_OUT).min() >= 0
    gains = FewLabelRegressor(allow_shift=True).fit(KNOWN, first(30, np.log(PRICES / 50)))
    assert gains.predict(FAR_OUT).max() < 0


def test_intervals_cover_and_widen_with_the_errors_and_the_level(model):
    low, high = model.predict_interval(NEW).T
    assert 0.82 < np.mean((low <= PRICES[90:]) & (PRICES[90:] <= high)) < 0.97
    is_dear = PRICES[90:] > np.median(PRICES)
    assert np.median((high - low)[is_dear]) > 1.3 * np.median((high - low)[~is_dear])
    assert (model.predict_interval(NEW, 0.5)[:, 1] < high).all()
    for level, message in {0.99: "needs 99 labels", 90: "between 0 and 1"}.items():
        with pytest.raises(InputError, match=message):
            model.predict_interval(NEW, level)


def test_predict_and_a_loaded_model_give_the_same_intervals(model, tmp_path):
    found, ends = written(model, tmp_path, NEW), model.predict_interval(NEW)
    assert list(found) == ["name", "prediction", "low", "high"]
    np.testing.assert_allclose(found[["low", "high"]], ends, rtol=1e-4, atol=1e-3)
    np.testing.assert_array_equal(pretextlab.load(tmp_path / "model").predict_interval(NEW), ends)


def test_too_few_labels_give_predictions_without_intervals(tmp_path):
    found = written(FewLabelRegressor().fit(KNOWN, first(8)), tmp_path, NEW[:50])
    assert found["prediction"].notna().all() and found[["low", "high"]].isna().all(axis=None)


def test_a_constant_target_gets_one_message():
    with pytest.raises(InputError, match=r"are 2\.5, and from 1 value there is nothing to learn"):
        FewLabelRegressor().fit(KNOWN, first(20, np.full(90, 2.5)))
