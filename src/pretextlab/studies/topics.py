"""The topic-model study: the bound on beta, and risk against the number of labels."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV

from pretextlab.arrays import Array
from pretextlab.diagnostics.bound import diagnose
from pretextlab.execution.backend import Backend
from pretextlab.seeds import generator
from pretextlab.spec.studies import Topics
from pretextlab.studies.figures import LINEAR, Panel, draw_beta_bound, draw_panels
from pretextlab.studies.moments import sample_moments
from pretextlab.studies.repeats import Measurement, run_repeats
from pretextlab.studies.result import StudyDiagnosis, StudyResult, StudySizes, measured
from pretextlab.studies.topic_model import TopicModel

TEST_ROWS = 2000


def run_topics(spec: Topics, seed: int, folder: Path, backend: Backend) -> StudyResult:
    """Run the repeats, and write their tables and the figures to `folder`."""
    results = run_repeats(partial(_repeat, spec, seed), spec.repeats, backend)
    results.write(folder)
    found, bound = (
        results.samples[Measurement("topics", "k", spec.topics, quantity)]
        for quantity in ("inverse_beta", "inverse_beta_bound")
    )
    met = int((found <= bound).sum())
    panel = Panel("topics", "n2", f"$n_1$ = {spec.n1}; {spec.repeats} repeats, ± 1 standard error")
    title = f"{spec.topics} topics, {spec.vocabulary} words, {spec.words} in each half"
    findings = {
        "repeats_within_beta_bound": met,
        "largest_share_of_beta_bound": float((found / bound).max()),
        "true_psi_slope_in_n2": results.curve("topics", "n2", "psi_true").slope(),
    }
    return StudyResult(
        data=StudySizes(train=spec.n1, features=spec.vocabulary, repeats=spec.repeats),
        curves=[row for name in LINEAR for row in results.learning_curve("topics", name, name)],
        diagnostics=_diagnoses(spec, seed),
        figures=[
            draw_panels(results, [panel], title, folder / "topics.png"),
            draw_beta_bound(results, folder / "beta.png"),
        ],
        conclusion=(
            f"1/beta is within its bound in {met} of {spec.repeats} topic models. "
            f"With {results.risks_at_fewest_labels('topics')}."
        ),
        findings=measured(findings),
    )


def _repeat(spec: Topics, seed: int, repeat: int) -> dict[Measurement, float]:
    """Draw one topic model, and measure its beta and the risk of each probe at each n2."""
    rng = generator(seed, "topics", repeat)
    model = TopicModel.draw(spec, rng)
    mu = model.draw_mixtures(spec.n1, rng)
    psi = _linear_psi(model.draw_half(mu, rng), model.draw_half(mu, rng))
    mu = model.draw_mixtures(max(spec.n2_values), rng)
    X1, y = model.draw_half(mu, rng), model.draw_labels(mu, rng)
    test = model.draw_half(model.draw_mixtures(TEST_ROWS, rng), rng)
    posterior, test_posterior = model.posterior_mean(X1), model.posterior_mean(test)
    # The true psi is A E[mu | X1]. Its coordinates in the span of A give the same probe, faster.
    in_span = model.A.T @ np.linalg.qr(model.A)[0]
    results = {
        Measurement("topics", "k", spec.topics, "inverse_beta"): 1 / max(model.beta(), 1e-300),
        Measurement("topics", "k", spec.topics, "inverse_beta_bound"): model.inverse_beta_bound(),
    }
    embedded, test_embedded = X1 @ psi, test @ psi
    for n2 in spec.n2_values:
        predictions = (
            _ridge(X1[:n2], y[:n2], test),
            _ridge(embedded[:n2], y[:n2], test_embedded),
            _pcr(embedded[:n2], y[:n2], test_embedded, spec.topics - 1),
            _pcr(posterior[:n2] @ in_span, y[:n2], test_posterior @ in_span, spec.topics - 1),
        )
        for features, predicted in zip(LINEAR, predictions, strict=True):
            risk = np.mean((predicted - test_posterior @ model.w) ** 2)
            results[Measurement("topics", "n2", n2, features)] = float(risk)
    return results


def _linear_psi(X1: Array, X2: Array) -> Array:
    """The least-squares map (vocabulary, vocabulary) from one half to the other."""
    moments = sample_moments(X1, X2)
    # Frequencies sum to one, so their covariance is singular.
    return np.asarray(np.linalg.pinv(moments.covariance, 1e-10, hermitian=True) @ moments.cross)


def _ridge(X: Array, y: Array, test: Array) -> Array:
    """Ridge's predictions for `test`. It needs a penalty, as there are fewer labels than words."""
    alphas = max(X.var(axis=0).sum(), 1e-12) * np.logspace(-3, 3, 13)
    return np.asarray(RidgeCV(alphas, gcv_mode="svd").fit(X, y).predict(test))


def _pcr(X: Array, y: Array, test: Array, rank: int) -> Array:
    """The predictions for `test` of a regression on the top `rank` principal components."""
    return sample_moments(X, y[:, None]).predict(test, rank)[:, 0]


def _diagnoses(spec: Topics, seed: int) -> list[StudyDiagnosis]:
    """Diagnose the halves of a document given its topic mixture, and given its label alone."""
    rng = generator(seed, "diagnosis")
    model = TopicModel.draw(spec, rng)
    mu = model.draw_mixtures(spec.n1, rng)
    X1, X2, y = model.draw_half(mu, rng), model.draw_half(mu, rng), model.draw_labels(mu, rng)
    psi = X1 @ _linear_psi(X1, X2)
    measure = partial(diagnose, X1, X2, y, classes=False, n_labels=spec.n2_values[0], psi=psi)
    # A label with noise has a direction that X2 cannot depend on, so Ybar is the mixture alone.
    return [
        {"features": "psi", **measure(latent=mu, given="latent", seed=seed)},
        {"features": "psi_given_label_only", **measure(seed=seed)},
    ]
