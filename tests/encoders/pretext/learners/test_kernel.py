import numpy as np
import pytest
from image_sets import image_dataset, shaded_images
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge, RidgeClassifierCV
from sklearn.metrics.pairwise import rbf_kernel

from pretextlab.encoders.pretext.learners.ace import Ace
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.kernel import KernelRidge, Rbf
from pretextlab.encoders.pretext.pairing.base import ListedPairs
from pretextlab.encoders.pretext.pairing.within_class import draw_pairs
from pretextlab.encoders.pretext.views.image import Half, fit_image_view
from pretextlab.errors import InputError
from pretextlab.ridge.kernel_ridge import KernelModel, fit_exact_ridge, fit_nystroem_ridge
from pretextlab.ridge.nystroem import fit_kernel
from pretextlab.seeds import generator
from pretextlab.store.state import State


def fit_rbf(X, *arguments, landmarks=1000, **named):
    kernel = fit_kernel(X, landmarks, generator(0, "landmarks"))
    return fit_nystroem_ridge(kernel, X, *arguments, **named)


def fit_kernel_ridge(X, *arguments, **named):
    kernel = fit_kernel(X, X.shape[0], generator(0, "landmarks"))
    return fit_exact_ridge(kernel, *arguments, **named)


def curved(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, np.sin(X[:, :2]) + 3 + rng.normal(0, 0.1, (rows, 2)), rng.uniform(0.5, 3, rows)


def reference(X, targets, weights, new, gamma, alpha):
    """Kernel ridge with a free intercept, from its bordered linear system."""
    ones = np.ones((len(X), 1))
    system = np.block([[rbf_kernel(X, gamma=gamma) + np.diag(alpha / weights), ones], [ones.T, 0]])
    solution = np.linalg.solve(system, np.vstack([targets, np.zeros(targets.shape[1])]))
    return rbf_kernel(new, X, gamma=gamma) @ solution[:-1] + solution[-1]


def shaded_pretext(folder, rows=120, pairs=None):
    dataset = image_dataset(folder, shaded_images(rows, (4, 4, 1))[0])
    view = fit_image_view(Half(), dataset, 0)
    return PretextTask(dataset, view, 0, folder, pairs)


@pytest.mark.parametrize("solve", [fit_rbf, fit_kernel_ridge])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_fit_loss_and_alpha_match_brute_force(solve, form, tmp_path):
    (X, targets, weights), new = curved(40), curved(10, seed=1)[0]
    alphas = [1e-4, 0.03, 30]
    fit = solve(form(X), targets, weights, alphas=alphas)
    gamma = fit.model.kernel.gamma

    def left_out(alpha, row):
        rest = np.arange(40) != row
        predicted = reference(X[rest], targets[rest], weights[rest], X[[row]], gamma, alpha)
        return ((predicted - targets[row]) ** 2).sum()

    losses = [np.average([left_out(a, row) for row in range(40)], weights=weights) for a in alphas]
    assert (fit.alpha, fit.loss) == (alphas[np.argmin(losses)], pytest.approx(min(losses), 1e-4))
    State(arrays=fit.model.arrays()).save(tmp_path)
    restored = KernelModel.from_arrays(State.load(tmp_path).arrays)
    expected = reference(X, targets, weights, new, gamma, fit.alpha)
    assert restored.predict(form(new)) == pytest.approx(expected, abs=1e-4)


def test_slack_takes_the_largest_alpha_that_is_about_as_good():
    X, targets, weights = curved(200)
    alphas = list(np.logspace(-4, 2, 25))
    best, smooth = (fit_rbf(X, targets, weights, alphas=alphas, slack=slack) for slack in (0, 1))
    assert smooth.alpha > best.alpha
    assert best.loss < smooth.loss < 1.2 * best.loss


def test_few_landmarks_give_ridge_on_nystroem_features():
    X, targets, weights = curved(200)
    psi = fit_rbf(X + 1e6, targets, weights, landmarks=15, alphas=[0.1]).model
    landmarks, gamma = psi.kernel.landmarks - 1e6, psi.kernel.gamma
    factor = np.linalg.cholesky(rbf_kernel(landmarks, gamma=gamma))
    features = np.linalg.solve(factor, rbf_kernel(landmarks, X, gamma=gamma)).T
    expected = Ridge(0.1).fit(features, targets, weights).predict(features)
    assert psi.predict(X + 1e6) == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solve", [fit_rbf, fit_kernel_ridge])
def test_identical_rows_predict_the_mean(solve):
    targets = curved(20)[1]
    psi = solve(np.ones((20, 3)), targets).model
    assert psi.predict(np.zeros((1, 3)))[0] == pytest.approx(targets.mean(axis=0))


def test_pairs_give_the_fit_of_their_explicit_rows(tmp_path):
    left, right = draw_pairs(np.arange(120) % 3, 400, seed=0)
    pretext = shaded_pretext(tmp_path, pairs=ListedPairs(left, right))
    learner = KernelRidge(alphas=[0.5])
    learned = learner.fit(pretext)
    rows = pretext.dataset.read("train")
    X1, X2 = (view.astype(float) for view in pretext.view.split(rows))
    gamma = learned.facts["gamma"]
    expected = reference(X1[left], X2[right], np.ones(400), X1, gamma, 0.5)
    assert learner.restore(learned, pretext.view)(rows) == pytest.approx(expected, abs=1e-4)
    errors = [
        reference(
            X1[left[left != row]],
            X2[right[left != row]],
            np.ones((left != row).sum()),
            X1[[row]],
            gamma,
            0.5,
        )
        - X2[right[left == row]]
        for row in range(120)
    ]
    loss = (np.vstack(errors) ** 2).sum(axis=1).mean()
    assert learned.facts["pretext_loss"] == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize(
    "learner",
    [
        Rbf(max_rows=60),
        KernelRidge(max_rows=60),
        Ace(max_rows=60),
        Ace(max_rows=60, features="linear"),
    ],
)
def test_a_sampled_fit_says_so_and_survives_storage(learner, tmp_path):
    pretext = shaded_pretext(tmp_path / "data")
    state = learner.fit(pretext)
    assert "60 of 120 training rows" in state.warnings[0]
    state.save(tmp_path / "psi")
    rows = pretext.dataset.read("train")
    psi = learner.restore(State.load(tmp_path / "psi"), pretext.view)(rows)
    assert psi.dtype == np.float32
    assert psi == pytest.approx(learner.restore(state, pretext.view)(rows), abs=1e-6)
    assert abs(np.corrcoef(psi[:, 0], shaded_images(120, (4, 4, 1))[1])[0, 1]) > 0.9


def test_an_alpha_at_the_edge_and_too_few_rows_are_reported(tmp_path):
    state = Rbf(alphas=[1, 1000]).fit(shaded_pretext(tmp_path / "many"))
    assert "The best alpha, 1, is the smallest" in state.warnings[0]
    with pytest.raises(InputError, match="2 training rows"):
        Rbf().fit(shaded_pretext(tmp_path / "few", rows=2))


def test_rbf_psi_beats_the_top_half_of_a_digit_with_few_labels():
    X, y = load_digits(return_X_y=True)
    top, rng = X[:, :32] / 16, np.random.default_rng(0)
    psi = fit_rbf(top[:1200], X[:1200, 32:] / 16, landmarks=300).model.predict(top)
    draws = [rng.choice(1200, 100, replace=False) for _ in range(8)]

    def accuracy(F):
        probe = RidgeClassifierCV(np.logspace(-2, 2, 5))
        return np.mean([probe.fit(F[rows], y[rows]).score(F[1200:], y[1200:]) for rows in draws])

    assert accuracy(psi) > accuracy(top) + 0.02
