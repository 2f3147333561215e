"""The simulation study: its figures, its diagnoses and what it finds."""

from functools import partial
from pathlib import Path

from pretextlab.diagnostics.bound import diagnose
from pretextlab.execution.backend import Backend
from pretextlab.seeds import generator
from pretextlab.spec.studies import Simulation
from pretextlab.studies.figures import LINEAR, NONLINEAR, Panel, draw_panels
from pretextlab.studies.moments import sample_moments
from pretextlab.studies.repeats import Repeats, run_repeats
from pretextlab.studies.result import DiagnosisWithTruth, StudyResult, StudySizes, measured
from pretextlab.studies.sweeps import models, simulate


def run_simulation(spec: Simulation, seed: int, folder: Path, backend: Backend) -> StudyResult:
    """Run the repeats, and write their tables and the figures to `folder`."""
    results = run_repeats(partial(simulate, spec, seed), spec.repeats, backend)
    results.write(folder)
    findings = _slopes_and_crossings(results) | _from_population(spec, seed)
    return StudyResult(
        data=StudySizes(train=spec.n1, features=spec.d1, repeats=spec.repeats),
        curves=[
            point
            for model, suffix in (("mixture", ""), ("gaussian", "_gaussian"))
            for features in LINEAR
            for point in results.learning_curve(model, features, features + suffix)
        ],
        diagnostics=[_diagnosis(spec, leak, seed) for leak in spec.leaks],
        figures=draw_figures(spec, results, folder),
        conclusion=_conclusion(results),
        findings=measured(findings),
    )


def draw_figures(spec: Simulation, results: Repeats, folder: Path) -> list[str]:
    """Draw the paper's figures 1 and 3 and the jointly Gaussian case. Returns the files' names."""
    sizes = f"$d_1$ = {spec.d1}, $d_2$ = {spec.d2}; {spec.repeats} repeats, ± 1 standard error"
    n1, n2, k = f"$n_1$ = {spec.n1}", f"$n_2$ = {spec.n2}", f"$k$ = {spec.k}"
    first = [
        Panel("mixture", "k", "Over the best linear predictor"),
        Panel("mixture", "leak", f"Over the best linear predictor, {k}"),
        Panel("mixture", "k", "Over the class posterior", NONLINEAR),
        Panel("mixture", "leak", f"Over the class posterior, {k}", NONLINEAR),
    ]
    third = [Panel("mixture", "n1", n2), Panel("mixture", "n2", n1)]
    gaussian = [
        Panel("gaussian", "n1", f"{n2}, {k}"),
        Panel("gaussian", "n2", f"{n1}, {k}"),
        Panel("gaussian", "k", f"{n1}, {n2}"),
        Panel("gaussian", "leak", f"{n1}, {n2}, {k}"),
    ]
    figures = {
        "figure1.png": (first, f"Gaussian mixture, {n1}, {n2}, {sizes}"),
        "figure3.png": (third, f"Gaussian mixture under exact CI, {k}, {sizes}"),
        "gaussian.png": (gaussian, f"Jointly Gaussian with {spec.latents} latents, {sizes}"),
    }
    return [draw_panels(results, *figure, folder / name) for name, figure in figures.items()]


def _slopes_and_crossings(results: Repeats) -> dict[str, float | None]:
    findings: dict[str, float | None] = {}
    for model in ("mixture", "gaussian"):
        curve = partial(results.curve, model)
        findings[f"{model}_true_psi_slope_in_n2"] = curve("n2", "psi_true").slope()
        findings[f"{model}_eps_pre_squared_slope_in_n1"] = curve("n1", "eps_pre_squared").slope()
        findings[f"{model}_psi_slope_in_k"] = curve("k", "psi").slope()
        findings[f"{model}_n2_where_raw_labels_to_catch_up"] = _labels_to_catch_up(results, model)
    return findings


def _labels_to_catch_up(results: Repeats, model: str) -> float | None:
    """The fewest labels at which a probe on X1 is as good as one on psi, if there is such."""
    raw, psi = (results.curve(model, "n2", features) for features in ("raw", "psi"))
    level = raw.values[raw.means <= psi.means]
    return float(level[0]) if len(level) else None


def _from_population(spec: Simulation, seed: int) -> dict[str, float]:
    """The errors that remain with unlimited data, computed from the models' own moments."""
    rng = generator(seed, "population")
    mixture, with_latents = models(spec, spec.k, rng).values()
    plain = models(spec.model_copy(update={"latents": 0}), spec.k, rng)["gaussian"]
    return {
        "approximation_error_mixture": mixture.approximation_error(0),
        "approximation_error_gaussian": plain.approximation_error(0),
        "approximation_error_with_latents": with_latents.approximation_error(0),
        "approximation_error_missed_direction": plain.blind_to_first_label().approximation_error(0),
    }


def _diagnosis(spec: Simulation, leak: float, seed: int) -> DiagnosisWithTruth:
    """The diagnostics of one draw of the mixture, beside the truth."""
    rng = generator(seed, "diagnosis")
    model = models(spec, spec.k, rng)["mixture"]
    X1, X2, Y = model.draw(spec.n1, leak, rng)
    psi = sample_moments(X1, X2).slopes
    found = diagnose(
        X1,
        X2,
        Y.argmax(axis=1),
        classes=True,
        n_labels=spec.n2,
        psi=X1 @ psi,
        eps_pre_squared=model.population.variance_of(psi - model.true_psi(leak)),
        seed=seed,
    )
    return {
        "features": f"psi_leak_{leak:g}" if leak else "psi",
        **found,
        "true_eps_ci_squared": model.eps_ci_squared(leak),
        "true_beta": model.beta(leak),
    }


def _conclusion(results: Repeats) -> str:
    level = _labels_to_catch_up(results, "mixture")
    ending = f"X1 is as good as psi at {level:g} labels" if level else "psi leads at every n2"
    return f"In the mixture with {results.risks_at_fewest_labels('mixture')}; {ending}."
