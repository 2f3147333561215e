import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.tree import DecisionTreeRegressor

from pretextlab.heads.base import Examples
from pretextlab.parts.registry import resolve

BOOSTED = {"n_estimators": 30, "random_state": 0}
HEADS = [
    ({"kind": "forest", "trees": 30}, ensemble.RandomForestRegressor(30, random_state=0)),
    (
        {"kind": "forest", "trees": 30, "split": "random"},
        ensemble.ExtraTreesRegressor(30, random_state=0),
    ),
    ({"kind": "boosting", "rounds": 30}, ensemble.GradientBoostingRegressor(**BOOSTED)),
]


def predicted(settings, rows, labels, new, classes=None):
    head = resolve("head", settings)
    return head.predict(head.fit(Examples(rows, labels, classes)), new)


@pytest.mark.parametrize(("settings", "reference"), HEADS)
def test_few_columns_a_tree_do_as_well_as_all_where_two_of_them_matter(settings, reference):
    width = 600 if settings["kind"] == "boosting" else 200
    rows = np.random.default_rng(0).uniform(-1, 1, (700, width)).astype(np.float32)
    # The second has no correlation with the label.
    labels = rows[:, 150] + 2.0 * np.abs(rows[:, 70])
    found = predicted(settings, rows[:200], labels[:200], rows[200:])[:, 0]
    expected = reference.fit(rows[:200], labels[:200]).predict(rows[200:])
    assert np.abs(found - labels[200:]).mean() < 1.2 * np.abs(expected - labels[200:]).mean()


@pytest.mark.parametrize(("form", "factor"), [(np.array, 1), (sparse.csr_array, 8)])
@pytest.mark.parametrize(
    ("settings", "classes"),
    [
        ({"kind": "forest", "trees": 5}, None),
        ({"kind": "boosting", "rounds": 5, "learning_rate": 1}, None),
        ({"kind": "boosting", "rounds": 5, "learning_rate": 1}, 2),
    ],
)
def test_the_work_of_a_tree_does_not_grow_with_the_width(
    settings, classes, form, factor, monkeypatch
):
    rows, widths = (np.random.default_rng(0).random((200, 5000)) < 0.3).astype(np.float32), []
    labels, fit = rows[:, 2500].astype(int), DecisionTreeRegressor.fit

    def noting(tree, given, *others, **named):
        widths.append(given.shape[1])
        return fit(tree, given, *others, **named)

    monkeypatch.setattr(DecisionTreeRegressor, "fit", noting)
    found = predicted(settings, form(rows[:100]), labels[:100], form(rows[100:]), classes)
    assert widths == [{"forest": 64, "boosting": 256}[settings["kind"]] * factor] * 5
    np.testing.assert_allclose(found[:, -1], labels[100:], atol=0.05)


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_wide_rows_that_are_all_the_same_give_the_mean(kind):
    rows = np.ones((4, 600), np.float32)
    np.testing.assert_allclose(predicted({"kind": kind}, rows, np.arange(4.0), rows), 1.5, atol=0.2)
