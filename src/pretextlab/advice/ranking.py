"""Tries each candidate with a pilot, and ranks them by their gain over the whole input."""

from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np

from pretextlab.advice.candidates import Candidate, Menu
from pretextlab.advice.pilot import DENSE_ROWS, TEXT_ROWS, run_pilot, whole_features
from pretextlab.advice.sample import PilotSample, draw_sample
from pretextlab.advice.theory import Theory, measure_theory
from pretextlab.advice.trials import Trials
from pretextlab.advice.uncertainty import compare, mean_merit
from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.progress import advance
from pretextlab.sources.dataset import Dataset
from pretextlab.views.registry import fit_view

MAX_LABELS = 1000
USUAL_BUDGET = 50
TRIALS = 40
# A gain that is not worth a run: one point of accuracy, or one per cent of the error.
SMALL_GAIN = 0.01

Verdict = Literal["helps", "unclear", "none"]


@dataclass(frozen=True)
class Gain:
    """More accuracy, or less absolute error, than the whole input gives with `budget` labels."""

    budget: int
    score: float
    value: float
    stderr: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    gain: Gain
    chance_best: float
    beats_guessing: bool
    theory: Theory
    """For several pretexts side by side, that of the one with the lowest bound."""


@dataclass(frozen=True)
class Advice:
    verdict: Verdict
    metric: Literal["accuracy", "mae"]
    ranked: list[Ranked]
    sure: Ranked | None
    """The best one whose interval lies above zero. The first may be larger and less certain."""
    whole: float
    guessing: float
    with_more_labels: Gain | None
    """The winner's gain when most of the pilot's labels are fitted on."""
    labels_used: int
    labels_available: int
    pretext_rows: int


def advise(
    dataset: Dataset,
    menu: Menu,
    *,
    max_labels: int | None = None,
    budget: int | None = None,
    seed: int = 0,
) -> Advice:
    """Rank the menu's candidates for a probe on `budget` labels. Reads training rows only."""
    rows = TEXT_ROWS if dataset.info.modality == "text" else DENSE_ROWS
    sample = draw_sample(dataset, max_labels or MAX_LABELS, rows, seed)
    labels, most = sample.labels, 4 * len(sample.labelled) // 5
    budget = _budget(budget, sample, most)
    trials = Trials.draw(labels, sample.groups, budget, TRIALS, seed)
    candidates = menu.candidates()
    steps = len(menu.pretexts) + len(candidates)

    psi: dict[str, dict[str, Array]] = {}
    theories: dict[str, Theory] = {}
    for name, spec in menu.pretexts.items():
        pilot = run_pilot(fit_view(spec, dataset, seed), sample, menu.learners, seed)
        psi[name], theories[name] = pilot.psi, measure_theory(pilot, sample, seed)
        advance("Trying pretexts", len(psi), steps)

    def features(candidate: Candidate) -> Array:
        return np.hstack([psi[name][candidate.learner] for name in candidate.pretexts])

    scored = []
    for candidate in candidates:
        scored.append(trials.merits(features(candidate)))
        advance("Trying pretexts", len(psi) + len(scored), steps)
    whole = whole_features(fit_view(menu.baseline, dataset, seed), sample, seed)
    merits, whole_merits, guessing = np.stack(scored), trials.merits(whole), trials.guessing()
    gains, chances = _gains(merits, whole_merits, budget, sample, seed)
    above_guessing = compare(merits, guessing, sample.groups, seed).low > 0
    ranked = [
        Ranked(candidate, gain, float(chance), bool(above), _best_theory(candidate, theories))
        for candidate, gain, chance, above in zip(
            candidates, gains, chances, above_guessing, strict=True
        )
    ]
    whole_score = abs(float(mean_merit(whole_merits)))
    small = SMALL_GAIN * (1 if labels.classes else whole_score)
    ranked.sort(key=lambda entry: -entry.gain.value)
    sure = next((entry for entry in ranked if _verdict(entry, small) == "helps"), None)
    verdict = "helps" if sure else _verdict(ranked[0], small)
    later = None
    if verdict != "none" and most >= 2 * budget:
        later = _gain_at(most, features(ranked[0].candidate), whole, sample, seed)
    return Advice(
        verdict,
        "accuracy" if labels.classes else "mae",
        ranked,
        sure,
        whole_score,
        abs(float(mean_merit(guessing))),
        later,
        len(sample.labelled),
        sample.available,
        len(sample.unlabelled),
    )


def _budget(asked: int | None, sample: PilotSample, most: int) -> int:
    if asked is None:
        classes = len(sample.labels.classes or ())
        return min(max(USUAL_BUDGET, 3 * classes), len(sample.labelled) // 2)
    if not 2 <= asked <= most:
        raise InputError(
            f"The budget is {asked} labels, but the pilot has {len(sample.labelled)} and must "
            f"test on a fifth of them. Give --budget 2 to {most}."
        )
    return asked


def _gains(
    merits: Array, whole: Array, budget: int, sample: PilotSample, seed: int
) -> tuple[list[Gain], Array]:
    found = compare(merits, whole, sample.groups, seed)
    table = np.column_stack([np.abs(mean_merit(merits)), found.mean, found.stderr, found.margin])
    gains = [
        Gain(budget, score, mean, stderr, (mean - margin, mean + margin))
        for score, mean, stderr, margin in table.tolist()
    ]
    return gains, found.chance_best


def _gain_at(budget: int, psi: Array, whole: Matrix, sample: PilotSample, seed: int) -> Gain:
    trials = Trials.draw(sample.labels, sample.groups, budget, TRIALS // 4, seed)
    return _gains(trials.merits(psi)[None], trials.merits(whole), budget, sample, seed)[0][0]


def _best_theory(candidate: Candidate, theories: dict[str, Theory]) -> Theory:
    own = [theories[name] for name in candidate.pretexts]
    return min(own, key=lambda theory: inf if theory.bound_term is None else theory.bound_term)


def _verdict(best: Ranked, small: float) -> Verdict:
    # On labels that carry no signal, features that merely overfit less show a real "gain".
    if not best.beats_guessing or best.gain.value < small:
        return "none"
    return "helps" if best.gain.interval[0] > 0 else "unclear"
