import csv
import json
from functools import partial

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError
from sklearn.kernel_ridge import KernelRidge

from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.connection import connect
from pretextlab.execution.local import LOCAL
from pretextlab.spec.studies import Simulation, Topics
from pretextlab.studies.repeats import Measurement, run_repeats
from pretextlab.studies.run import run_study
from pretextlab.studies.sweeps import KERNEL_ALPHA, draws, kernel_gamma, simulate
from pretextlab.studies.topic_model import TopicModel

SMALL = Simulation(
    d1=20,
    d2=12,
    n1=1000,
    n2=150,
    n1_values=[100, 1000],
    n2_values=[50, 100, 400, 1600],
    k_values=[2, 6],
    leaks=[0, 0.5],
)


def checked(spec, folder):
    result = json.loads(json.dumps(run_study(spec, 0, folder, LOCAL), allow_nan=False))
    for name in result["figures"]:
        assert np.asarray(Image.open(folder / name)).std() > 0
    with (folder / "risks.csv").open() as file:
        risks = {
            (row["model"], row["sweep"], float(row["value"]), row["quantity"]): float(row["mean"])
            for row in csv.DictReader(file)
        }
    return result, risks


@pytest.mark.slow
def test_the_simulation_bears_out_the_theory(tmp_path):
    result, risks = checked(SMALL, tmp_path)
    findings = result["findings"]
    for model in ("mixture", "gaussian"):
        assert findings[f"{model}_true_psi_slope_in_n2"] == pytest.approx(-1, abs=0.15)
        at_few_labels = [risks[model, "n2", 50, name] for name in ("psi_pcr", "psi", "raw")]
        assert at_few_labels == sorted(at_few_labels)
        assert risks[model, "n1", 1000, "psi"] < risks[model, "n1", 100, "psi"]
        assert risks[model, "k", 2, "psi"] < risks[model, "k", 6, "psi"]
        assert risks[model, "leak", 0, "psi"] < risks[model, "leak", 0.5, "psi"]
    assert risks["mixture", "k", 2, "psi_closed_form"] < risks["mixture", "k", 2, "raw_rbf"]
    assert findings["approximation_error_with_latents"] < 1e-18
    assert findings["approximation_error_missed_direction"] > 0.1
    leaky = result["diagnostics"][1]
    assert leaky["eps_ci_squared"] == pytest.approx(leaky["true_eps_ci_squared"], rel=0.1)
    first = result["curves"][0]
    assert (first["features"], first["mean"]) == ("raw", risks["mixture", "n2", 50, "raw"])
    assert f"{first['mean']:.2g} on X1" in result["conclusion"]


def test_dask_gives_the_results_of_a_plain_loop():
    one = partial(simulate, SMALL, 3)
    with connect(None) as client:
        on_dask = run_repeats(one, 4, DaskBackend(lambda: client)).samples
    for point, sample in run_repeats(one, 4).samples.items():
        assert on_dask[point] == pytest.approx(sample, rel=1e-9)
    assert len(set(on_dask[Measurement("mixture", "n2", 50, "raw")])) == 4


def test_the_single_precision_baseline_is_kernel_ridge():
    draw = next(draws(SMALL, 0, 0))
    X, Y = draw.labelled[: SMALL.n2], draw.Y[: SMALL.n2]
    ridge = KernelRidge(KERNEL_ALPHA, kernel="rbf", gamma=kernel_gamma(X)).fit(
        X, Y - Y.mean(axis=0)
    )
    expected = draw.nonlinear_risk(ridge.predict(draw.test) + Y.mean(axis=0))
    found = simulate(SMALL, 0, 0)[Measurement("mixture", "k", 2, "raw_rbf")]
    assert found == pytest.approx(expected, rel=0.01)


@pytest.mark.slow
def test_the_topic_model_meets_its_bound_and_is_independent_given_the_mixture(tmp_path):
    spec = Topics(repeats=10, topics=3, vocabulary=40, n1=3000, n2_values=[15, 200])
    result, risks = checked(spec, tmp_path)
    assert result["findings"]["repeats_within_beta_bound"] == 10
    assert 0 < result["findings"]["largest_share_of_beta_bound"] <= 1
    given_mixture, given_label = result["diagnostics"]
    assert given_mixture["interval"][0] < 0 < given_mixture["interval"][1]
    assert given_label["interval"][0] > 0
    assert risks["topics", "n2", 15, "psi_pcr"] < risks["topics", "n2", 15, "raw"]


def test_the_topic_posterior_is_the_conditional_mean():
    rng = np.random.default_rng(0)
    model = TopicModel.draw(Topics(topics=3, vocabulary=12, words=5), rng)
    mu = model.draw_mixtures(50_000, rng)
    X1 = model.draw_half(mu, rng)
    assert X1.sum(axis=1) == pytest.approx(1)
    posterior = model.posterior_mean(X1)
    functions = np.hstack([X1, posterior])
    assert np.abs(functions.T @ (mu - posterior) / len(mu)).max() < 0.002


@pytest.mark.parametrize(
    ("study", "settings", "words"),
    [
        (Simulation, {"n2_values": [20, 100]}, "at least 53"),
        (Simulation, {"k_values": [3, 3]}, "two different values"),
        (Topics, {"vocabulary": 5}, "larger than topics"),
    ],
)
def test_settings_that_cannot_work_are_refused(study, settings, words):
    with pytest.raises(ValidationError, match=words):
        study(**settings)
