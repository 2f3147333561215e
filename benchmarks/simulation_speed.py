"""The simulation's figures against a plain scikit-learn loop over the same fits.

    python benchmarks/simulation_speed.py [--repeats 100]

The loop is given the same data, the same closed-form risks and the same drawing code, and fits
nothing twice. Only its fitting differs, and the two sets of risks are checked against each other.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from pretextlab.spec.studies import Simulation
from pretextlab.studies.repeats import Measurement, Repeats, run_repeats
from pretextlab.studies.simulation import draw_figures
from pretextlab.studies.sweeps import KERNEL_ALPHA, draws, kernel_gamma, simulate

TARGET = 5


def linear_fits(draw, setting, fitted):
    """The risks of the four linear probes. `fitted` holds what earlier settings have fitted."""
    model, n1, n2, leak = draw.model, setting.n1, setting.n2, setting.leak
    X, Y = draw.labelled[:n2], draw.Y[:n2]

    def once(key, fit):
        if key not in fitted:
            fitted[key] = fit()
        return fitted[key]

    def risk(to_features):
        probe = LinearRegression().fit(X @ to_features, Y)
        return model.population.excess_risk(to_features @ probe.coef_.T, probe.intercept_)

    def fit_psi():
        X1 = draw.unlabelled[:n1]
        return LinearRegression().fit(X1, model.mix(draw.Z[:n1], X1, leak)).coef_.T

    psi = once((n1, leak), fit_psi)
    return {
        "raw": once(("raw", n2), lambda: risk(np.eye(X.shape[1]))),
        "psi": once(("psi", n1, n2, leak), lambda: risk(psi)),
        "psi_pcr": once(
            ("pcr", n1, n2, leak), lambda: risk(psi @ PCA(model.rank).fit(X @ psi).components_.T)
        ),
        "psi_true": once(("true", n2, leak), lambda: risk(model.true_psi(leak))),
    }


def closed_form_fit(draw, setting):
    def psi(X):
        return draw.model.mix(draw.model.posterior(X) @ draw.model.B, X, setting.leak)

    probe = LinearRegression().fit(psi(draw.labelled[: setting.n2]), draw.Y[: setting.n2])
    return draw.nonlinear_risk(probe.predict(psi(draw.test)))


def kernel_fit(draw, n2):
    X, Y = draw.labelled[:n2], draw.Y[:n2]
    ridge = KernelRidge(alpha=KERNEL_ALPHA, kernel="rbf", gamma=kernel_gamma(X))
    return draw.nonlinear_risk(ridge.fit(X, Y - Y.mean(axis=0)).predict(draw.test) + Y.mean(axis=0))


def plain_repeat(spec, seed, repeat):
    results = {}
    for draw in draws(spec, seed, repeat):
        fitted = {}
        baseline = kernel_fit(draw, spec.n2) if draw.model.mixture else None
        for setting in draw.settings:
            found = linear_fits(draw, setting, fitted)
            if draw.model.mixture and setting.sweep in ("k", "leak"):
                found |= {"raw_rbf": baseline, "psi_closed_form": closed_form_fit(draw, setting)}
            if setting.sweep == "leak":
                found["eps_ci_squared"] = draw.model.eps_ci_squared(setting.leak)
            results |= {
                Measurement(draw.name, setting.sweep, setting.value, n): found[n] for n in found
            }
    return results


def plain_loop(spec):
    outcomes = [plain_repeat(spec, 0, repeat) for repeat in range(spec.repeats)]
    return Repeats({point: np.array([each[point] for each in outcomes]) for point in outcomes[0]})


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def faster_blas_threads(spec, cores):
    """Small fits can be slower on several BLAS threads, so the loop gets its better setting."""
    seconds = {}
    for threads in (cores, 1):
        with threadpool_limits(threads):
            seconds[threads] = min(timed(lambda: plain_repeat(spec, 0, 0))[1] for _ in range(2))
    return min(seconds, key=seconds.get)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100)
    spec = Simulation(repeats=parser.parse_args().repeats)
    cores = os.cpu_count()
    threads = faster_blas_threads(spec, cores)
    with threadpool_limits(threads):
        plain, plain_seconds, plain_cpu = timed(lambda: plain_loop(spec))
    ours, seconds, cpu = timed(lambda: run_repeats(partial(simulate, spec, 0), spec.repeats))
    with tempfile.TemporaryDirectory() as folder:
        _, drawing, _ = timed(lambda: draw_figures(spec, ours, Path(folder)))
    difference = max(
        abs(ours.samples[point].mean() / sample.mean() - 1)
        for point, sample in plain.samples.items()
        if sample.mean() > 1e-12
    )
    ratio = (plain_seconds + drawing) / (seconds + drawing)
    print(f"plain loop ({threads} BLAS threads): {plain_seconds:.1f} s, {plain_cpu:.1f} s of CPU")
    print(f"pretextlab (a repeat on each core): {seconds:.1f} s, {cpu:.1f} s of CPU")
    print(f"drawing the figures, added to both: {drawing:.1f} s")
    print(f"{ratio:.1f} times as fast (target {TARGET}); risks differ by at most {difference:.2%}")
    return 0 if ratio >= TARGET and difference < 0.02 else 1


if __name__ == "__main__":
    sys.exit(main())
