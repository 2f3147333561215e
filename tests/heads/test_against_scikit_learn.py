"""A head predicts from plain arrays what scikit-learn predicts from its own objects."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import dummy, ensemble, linear_model, neighbors, semi_supervised, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.class_weight import compute_sample_weight

from pretextlab.errors import InputError
from pretextlab.heads import forest, matrices
from pretextlab.heads import svm as svm_head
from pretextlab.heads.base import Examples
from pretextlab.heads.least_squares import RELATIVE_ALPHAS
from pretextlab.parts.registry import resolve

pytestmark = pytest.mark.parametrize("form", [np.array, sparse.csr_array])
TREES = {"n_estimators": 7, "random_state": 0}
CLASSIFIERS = [
    ({"kind": "logistic"}, linear_model.LogisticRegression()),
    (
        {"kind": "logistic", "C": 5, "balanced": True},
        linear_model.LogisticRegression(C=5, class_weight="balanced"),
    ),
    ({"kind": "forest", "trees": 7}, ensemble.RandomForestClassifier(**TREES)),
    ({"kind": "forest", "trees": 7, "split": "random"}, ensemble.ExtraTreesClassifier(**TREES)),
    ({"kind": "neighbours", "k": 5, "weights": "uniform"}, neighbors.KNeighborsClassifier()),
    ({"kind": "neighbours", "k": 3}, neighbors.KNeighborsClassifier(3, weights="distance")),
    ({"kind": "constant"}, dummy.DummyClassifier()),
]
DECIDERS = [
    ({"kind": "svm"}, svm.SVC()),
    ({"kind": "svm", "C": 10, "gamma": 0.02}, svm.SVC(C=10, gamma=0.02)),
    ({"kind": "svm", "balanced": True}, svm.SVC(class_weight="balanced")),
    ({"kind": "ridge", "alpha": 1}, linear_model.RidgeClassifier(tol=1e-10)),
    (
        {"kind": "ridge", "alpha": 9, "balanced": True},
        linear_model.RidgeClassifier(9, class_weight="balanced", tol=1e-10),
    ),
    ({"kind": "prototypes"}, neighbors.NearestCentroid()),
]
REGRESSORS = [
    ({"kind": "svm"}, svm.SVR()),
    ({"kind": "forest", "trees": 7}, ensemble.RandomForestRegressor(**TREES)),
    ({"kind": "boosting", "rounds": 7}, ensemble.GradientBoostingRegressor(**TREES)),
    ({"kind": "neighbours"}, neighbors.KNeighborsRegressor(weights="distance")),
    ({"kind": "constant"}, dummy.DummyRegressor()),
]


@pytest.fixture(autouse=True)
def forests_with_scikit_learns_random_numbers(monkeypatch):
    monkeypatch.setattr(forest, "MAX_SMALL_ROWS", 0)


def problem(form, classes, width=12):
    random = np.random.default_rng(classes)
    labels = np.r_[np.arange(classes), random.binomial(classes - 1, 0.35, 260 - classes)]
    rows = random.normal(size=(classes, width))[labels] + random.normal(size=(260, width))
    rows *= random.random(rows.shape) < 0.7
    rows[:60, 3] = 0
    return form(rows[:60]), labels[:60], form(rows[60:])


def predicted(settings, rows, labels, new, classes, unlabelled=None):
    head = resolve("head", settings)
    return head.predict(head.fit(Examples(rows, labels, classes, unlabelled)), new)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("settings", "reference"), CLASSIFIERS)
def test_probabilities(form, settings, reference, classes):
    rows, labels, new = problem(form, classes)
    expected = reference.fit(rows, labels).predict_proba(new)
    np.testing.assert_allclose(predicted(settings, rows, labels, new, classes), expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
@pytest.mark.parametrize(("classes", "width"), [(2, 12), (3, 90), (7, 12)])
@pytest.mark.parametrize(("settings", "reference"), DECIDERS)
def test_decisions(form, settings, reference, classes, width):
    rows, labels, new = problem(form, classes, width)
    found = predicted(settings, rows, labels, new, classes).argmax(axis=1)
    assert found.tolist() == reference.fit(rows, labels).predict(new).tolist()


@pytest.mark.parametrize(("settings", "reference"), REGRESSORS)
def test_numbers(form, settings, reference):
    rows, labels, new = problem(form, 5)
    numbers = (labels - labels.mean()) / labels.std()
    found = predicted(settings, rows, numbers, new, None)[:, 0]
    np.testing.assert_allclose(found, reference.fit(rows, numbers).predict(new), atol=2e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_label_spreading(form):
    rows, labels, others = problem(form, 3)
    everything = np.vstack([sparse.csr_array(part).toarray() for part in (rows, others)])
    joined = neighbors.kneighbors_graph(everything, 7).toarray()
    reference = semi_supervised.LabelSpreading(
        lambda *_: np.maximum(joined, joined.T), alpha=0.9, tol=0
    ).fit(everything, np.r_[labels, np.full(200, -1)])
    new = everything[::9] + 0.01
    _, nearest = neighbors.NearestNeighbors(n_neighbors=7).fit(everything).kneighbors(new)
    found = predicted({"kind": "label_spreading"}, rows, labels, form(new), 3, others)
    np.testing.assert_allclose(found, reference.label_distributions_[nearest].mean(1), atol=1e-9)


def test_an_svm_of_numbers_on_wide_rows(form):
    rows, labels, new = problem(form, 5, 90)
    numbers = (labels - labels.mean()) / labels.std()
    found = predicted({"kind": "svm"}, rows, numbers, new, None)[:, 0]
    np.testing.assert_allclose(found, svm.SVR().fit(rows, numbers).predict(new), atol=2e-3)


def test_the_svm_of_many_classes_is_kernel_ridge(form, monkeypatch):
    monkeypatch.setattr(svm_head, "MAX_PAIRWISE_CLASSES", 3)
    monkeypatch.setattr(matrices, "BATCH_VALUES", 1000)
    rows, labels, new = problem(form, 5)
    # The equations of Suykens and Vandewalle, with the intercept as the first unknown.
    system = np.ones((61, 61))
    system[0, 0], system[1:, 1:] = 0, rbf_kernel(rows, gamma=0.05) + np.eye(60) / 10
    solution = np.linalg.solve(system, np.vstack([np.zeros(5), np.eye(5)[labels]]))
    expected = solution[0] + rbf_kernel(new, rows, gamma=0.05) @ solution[1:]
    found = predicted({"kind": "svm", "C": 10, "gamma": 0.05}, rows, labels, new, 5)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("split", ["best", "random"])
def test_a_forest_on_codes_of_the_classes_is_as_good_as_the_plain_one(form, split, monkeypatch):
    random = np.random.default_rng(0)
    labels = np.arange(1200) % 30
    rows = random.normal(size=(30, 6))[labels] + 0.5 * random.normal(size=(1200, 6))

    def accuracy():
        settings = {"kind": "forest", "trees": 20, "split": split}
        scores = predicted(settings, form(rows[:300]), labels[:300], form(rows[300:]), 30)
        np.testing.assert_allclose(scores.sum(axis=1), 1)
        return (scores.argmax(axis=1) == labels[300:]).mean()

    plain = accuracy()
    monkeypatch.setattr(forest, "MAX_NODE_VALUES", 0)
    assert accuracy() > plain - 0.04 > 0.5


def test_the_balanced_ridge_head_is_tuned_as_ridgecv_with_weights(form):
    rows, labels, new = problem(form, 3)
    plain, weights = sparse.csr_array(rows).toarray(), compute_sample_weight("balanced", labels)
    unit = np.cov(plain.T, aweights=weights, ddof=0).trace()
    reference = linear_model.RidgeCV(RELATIVE_ALPHAS * unit).fit(plain, np.eye(3)[labels], weights)
    found = predicted({"kind": "ridge", "balanced": True}, rows, labels, new, 3)
    np.testing.assert_allclose(found, reference.predict(new), atol=1e-8)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("balanced", [False, True])
def test_boosted_classes(form, classes, balanced):
    """On the fitted rows, since rounding decides between splits that divide those alike."""
    rows, labels, _ = problem(form, classes)
    weights = compute_sample_weight("balanced" if balanced else None, labels)
    reference = ensemble.GradientBoostingClassifier(max_depth=2, **TREES).fit(rows, labels, weights)
    settings = {"kind": "boosting", "rounds": 7, "depth": 2, "balanced": balanced}
    found = predicted(settings, rows, labels, rows, classes)
    np.testing.assert_allclose(found, reference.predict_proba(rows), atol=1e-6)


def test_boosting_names_the_head_for_many_classes(form):
    with pytest.raises(InputError, match=r"at most 200 classes, not 201. Use the forest"):
        predicted({"kind": "boosting"}, form(np.eye(201)), np.arange(201), None, 201)


@pytest.mark.parametrize("split", ["best", "random"])
@pytest.mark.parametrize("classes", [3, None])
def test_a_small_forest_converges_to_scikit_learns(form, split, classes, monkeypatch):
    rows, labels, new = problem(form, 3, width=4)
    settings = {"kind": "forest", "trees": 150, "split": split, "balanced": True}
    given = settings, rows[:40], labels[:40] * (1 if classes else 0.5), new, classes
    reference = predicted(*given)
    monkeypatch.undo()
    assert np.abs(predicted(*given) - reference).mean() < 0.035
