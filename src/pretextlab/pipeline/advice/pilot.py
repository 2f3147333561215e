"""The features of every baseline and candidate, on the pilot's labelled rows."""

from math import inf

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.base import in_batches
from pretextlab.heads.base import Head
from pretextlab.pipeline.advice.candidates import Menu, MethodKeys, PilotCandidate, method_of
from pretextlab.pipeline.advice.miniature import learn_miniature
from pretextlab.pipeline.advice.sample import PilotSample
from pretextlab.pipeline.advice.scoring import Encoded
from pretextlab.pipeline.advice.theory import Theory, measure_theory
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.progress import advance

_LEFT_TO_THE_RUN = "The pilot measures eps_CI and beta for masks only. A run measures them all."


class Pilot:
    """Baselines and neighbour methods are fitted as a run fits them, and masks in miniature."""

    def __init__(self, run: Executor, sample: PilotSample, menu: Menu, seed: int) -> None:
        self.run, self.sample, self.seed = run, sample, seed
        self.warnings: list[str] = []
        self.baselines = {name: self._fitted(keys) for name, keys in menu.baselines.items()}
        self._recipes = {one.name: self._fitted(one.keys) for one in menu.recipes}
        self._psi: dict[str, dict[str, Array]] = {}
        self._theories: dict[str, Theory] = {}
        for name, view in menu.masks.views.items():
            fitted = run.workspace.restore(fit_with_inputs(run, sample.data, view, seed))
            miniature = learn_miniature(fitted, sample, menu.masks.learners, seed)
            self._psi[name] = miniature.psi
            self._theories[name] = measure_theory(miniature, sample, seed)
            advance("Trying masks", len(self._psi), len(menu.masks.views))

    def encoded(self, candidate: PilotCandidate) -> Encoded:
        if not candidate.masks:
            return self._recipes[candidate.name]
        psi = [self._psi[name][candidate.learner] for name in candidate.masks]
        return Encoded(np.hstack(psi), _head_of(candidate.keys))

    def theory(self, candidate: PilotCandidate) -> Theory:
        """For several masks side by side, that of the one with the lowest bound."""
        return min(
            (self._theories[name] for name in candidate.masks),
            key=lambda theory: inf if theory.bound_term is None else theory.bound_term,
            default=Theory(flags=(_LEFT_TO_THE_RUN,)),
        )

    def _fitted(self, keys: MethodKeys) -> Encoded:
        method = method_of(keys)
        encoder = fit_with_inputs(self.run, self.sample.data, method.features, self.seed)
        if (
            method.effective_role == "baseline"
        ):  # These speak of the data, and the others of a trial fit.
            self.warnings += [text for text in encoder.warnings if text not in self.warnings]
        features = in_batches(self.run.workspace.restore(encoder), self.sample.labelled)
        return Encoded(features, _head_of(keys))


def _head_of(keys: MethodKeys) -> Head:
    head = method_of(keys).head
    assert isinstance(head, Head)
    return head
