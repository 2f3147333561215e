import numpy as np
import pytest
from encoding import fit
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from table_files import ingested, people, saved

from pretextlab.encoders.moments import ColumnMoments
from pretextlab.encoders.pretext.views.table import Columns
from pretextlab.encoders.pretext.views.two_views import TwoViews, TwoViewsView, fit_two_views
from pretextlab.errors import InputError
from pretextlab.sources.tables import read
from pretextlab.sources.tables.objects import table_rows
from pretextlab.store.state import State


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "BATCH_ROWS", 9)
    rows = people(60)
    for row in rows[5::7]:
        row[1] = ""
    return ingested(saved(tmp_path, rows))


def test_features_match_scikit_learn_fitted_on_the_training_rows(dataset):
    view, _ = fit(Columns(hide=["City"]), dataset)
    train, test = dataset.read("train").to_pandas(), dataset.read("test").to_pandas()
    numbers = ["age", "income"]
    scaled = np.nan_to_num(StandardScaler().fit(train[numbers]).transform(test[numbers]))
    levels = view.encodings[2].levels
    x1, x2 = view.split(dataset.read("test"))
    np.testing.assert_allclose(x1, np.insert(scaled, 1, test["age"].isna(), axis=1), atol=1e-6)
    hot = OneHotEncoder(categories=[levels], sparse_output=False).fit_transform(test[["city"]])
    np.testing.assert_array_equal(x2, hot)
    assert sorted(levels) == ["köln", "lyon", "new york"]


def test_unseen_missing_and_wild_values_stay_bounded(dataset):
    view, _ = fit(Columns(), dataset)
    rows = table_rows([[None, 1e300, "Oslo"]], dataset.info)
    assert view.whole(rows).tolist() == [[0, 1, 0, 0, 0, 0]]


def test_a_restored_view_gives_the_same_features(dataset):
    part, rows = Columns(part="odd", max_categories=2), dataset.read("test")
    restored, state = fit(part, dataset)
    view = part.restore(state, [])
    assert (restored.hidden, restored.visible(rows).shape[1]) == (["income"], 4)
    np.testing.assert_array_equal(np.hstack(restored.split(rows)), np.hstack(view.split(rows)))
    assert restored.samples(rows)[0][1] == f"income: {rows['income'][0].as_py()}"


@pytest.mark.parametrize(
    ("hide", "message"),
    [(["label"], "is no input"), ([1, 2, 3], "every input"), (["height"], "no column 'height'")],
)
def test_impossible_groups_are_refused(dataset, hide, message):
    with pytest.raises(InputError, match=message):
        fit(Columns(hide=hide), dataset)


@pytest.mark.parametrize("keys", [{}, {"part": "first_half"}, {"part": "odd"}, {"hide": ["age"]}])
def test_one_column_cannot_be_cut_into_two_views(tmp_path, keys):
    dataset = ingested(saved(tmp_path, people(60)), ignore=["income", "city"])
    with pytest.raises(InputError, match="only one of numbers or categories, 'age'"):
        fit(Columns(**keys), dataset)


@pytest.mark.parametrize("hide", ["when", 0, "when (weekday)"])
def test_a_date_is_hidden_whole_or_by_one_of_its_features(tmp_path, hide):
    random = np.random.default_rng(0)
    days = np.datetime64("2020-01-01") + random.integers(900, size=200)
    rows = [[str(day), random.normal(), random.normal(), random.choice([*"ab"])] for day in days]
    dataset = ingested(saved(tmp_path, [["when", "height", "weight", "label"], *rows]))
    calendar = [name for name in dataset.info.inputs if name.startswith("when")]
    view, _ = fit(Columns(hide=[hide]), dataset)
    assert len(calendar) > 1
    assert view.hidden == ([hide] if hide in calendar else calendar)


def test_moments_survive_a_large_offset_and_a_constant():
    values = np.column_stack([1e9 + np.random.default_rng(0).random(90), np.full(90, 0.1)])
    moments = ColumnMoments(2)
    for batch in np.split(values, 9):
        moments.update(batch)
    np.testing.assert_allclose(moments.scale, [values[:, 0].std(), 1], rtol=1e-5)


def test_two_views_are_centred_and_keep_their_geometry(tmp_path):
    random = np.random.default_rng(0)
    x1, x2 = random.random((40, 3)) * [1, 10, 100], random.random((40, 2))
    np.savez(tmp_path / "views.npz", x1=x1, x2=x2, y=np.arange(40) % 2)
    dataset = ingested(tmp_path / "views.npz")
    fit_two_views(TwoViews(swap=True), dataset, 0).state().save(tmp_path / "view")
    rows = dataset.read("train")
    given, predicted = TwoViewsView.from_state(State.load(tmp_path / "view")).split(rows)
    centred = np.array(rows["x1"].to_pylist())
    centred -= centred.mean(axis=0)
    assert given.shape == (30, 2)
    np.testing.assert_allclose(predicted, centred / centred.std(), atol=1e-5)
