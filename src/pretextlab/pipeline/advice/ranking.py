"""Tries each candidate on the pilot's sample, and ranks them by their gain over the baselines."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from pretextlab.errors import InputError
from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import Metric
from pretextlab.pipeline.advice.bound_terms import BoundTerms
from pretextlab.pipeline.advice.candidates import PilotCandidate, PilotMethods
from pretextlab.pipeline.advice.gains import PilotComparison, PilotGain
from pretextlab.pipeline.advice.pilot import Pilot
from pretextlab.pipeline.advice.sample import draw_sample
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.progress import advance
from pretextlab.reporting.advice import AdviceVerdict

MAX_LABELS = 1000
MAX_ROWS = 20_000
MAX_COSTLY_ROWS = 5000
USUAL_BUDGET = 50
FITS = 20
# A gain that is not worth a run: one point of a share, or one per cent of an error.
SMALL_GAIN = 0.01


@dataclass(frozen=True)
class Ranked:
    """A candidate, and what the pilot found of it."""

    candidate: PilotCandidate
    gain: PilotGain
    chance_best: float
    """How often it comes first when all scores are redrawn within their errors."""
    beats_guessing: bool
    """Whether it is clearly better than the constant guess."""
    bound_terms: BoundTerms


@dataclass(frozen=True)
class Ranking:
    """The result of a pilot."""

    verdict: AdviceVerdict
    metric: Metric
    ranked: list[Ranked]
    """The largest gain comes first."""
    sure: Ranked | None
    """The best one whose interval lies above zero. The first may be larger and less certain."""
    baselines: dict[str, float]
    """Their scores, the strongest first. The constant guess is among them."""
    with_more_labels: PilotGain | None
    """The winner's gain when most of the pilot's labels are fitted on."""
    labels_used: int
    labels_available: int
    pretext_rows: int
    """The number of rows that the encoders were fitted on."""
    warnings: list[str]


def rank(
    run: Executor,
    data: Data,
    methods: PilotMethods,
    *,
    max_labels: int | None = None,
    budget: int | None = None,
    seed: int = 0,
) -> Ranking:
    """Rank the candidates of `methods` for a head on `budget` labels, from training rows only."""
    rows = MAX_COSTLY_ROWS if methods.is_costly else MAX_ROWS
    sample = draw_sample(run, data, max_labels or MAX_LABELS, rows, seed)
    labels, most = run.workspace.labels(sample.labels), 4 * len(sample.labelled) // 5
    metric, budget = methods.metric, _budget(budget, labels, most)

    pilot = Pilot(run, sample, methods, seed)
    comparison = PilotComparison(pilot, metric, budget, FITS)
    families = [methods.recipes, methods.mask_candidates()]
    candidates = {one.title: one for family in families for one in family}
    for done, (title, candidate) in enumerate(candidates.items(), 1):
        comparison.add(title, pilot.embedded(candidate))
        advance("Scoring candidates", done, len(candidates))
    chances = dict(zip(candidates, comparison.chances_best(list(candidates)), strict=True))
    ranked = []
    # Intervals widen with the size of their family. The many masks are a family of their own,
    # so that they do not widen those of the few neighbour methods.
    for family in filter(None, families):
        titles = [candidate.title for candidate in family]
        gains = zip(comparison.gains(titles), comparison.gains(titles, CONSTANT), strict=True)
        ranked += [
            Ranked(one, gain, chances[one.title], above.interval[0] > 0, pilot.bound_terms(one))
            for one, (gain, above) in zip(family, gains, strict=True)
        ]
    ranked.sort(key=lambda entry: -entry.gain.value)
    sure = next((entry for entry in ranked if _verdict(entry, metric) == "helps"), None)
    verdict = "helps" if sure else _verdict(ranked[0], metric)
    later = None
    if verdict != "none" and most >= 1.5 * budget:
        with_more = PilotComparison(pilot, metric, most, FITS // 4)
        winner = ranked[0].candidate
        with_more.add(winner.title, pilot.embedded(winner))
        (later,) = with_more.gains([winner.title])
    return Ranking(
        verdict,
        metric,
        ranked,
        sure,
        comparison.baselines(),
        later,
        len(sample.labelled),
        sample.available,
        len(sample.unlabelled),
        pilot.warnings,
    )


def _budget(asked: int | None, labels: Labels, most: int) -> int:
    """Return the labels of one fit: by default enough for a few rows of the smaller classes."""
    count = len(labels.train)
    if asked is None:
        enough = USUAL_BUDGET
        if labels.classes:
            outside_commonest = count - np.bincount(labels.train).max()
            enough = max(enough, 3 * len(labels.classes), ceil(3 * count / outside_commonest))
        return min(enough, count // 2)
    if not 2 <= asked <= most:
        raise InputError(
            f"The budget is {asked} labels, but the pilot has {count} and must "
            f"test on a fifth of them. Give --budget 2 to {most}."
        )
    return asked


def _verdict(entry: Ranked, metric: Metric) -> AdviceVerdict:
    gain = entry.gain
    small = SMALL_GAIN * (1 if metric.is_share else gain.baseline)
    # On labels that carry no signal, features that merely overfit less show a real "gain".
    if not entry.beats_guessing or gain.value < small:
        return "none"
    return "helps" if gain.interval[0] > 0 else "unclear"
