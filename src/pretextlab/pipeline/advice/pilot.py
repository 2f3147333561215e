"""The features of every baseline and candidate, on the pilot's labelled rows."""

from dataclasses import dataclass
from hashlib import sha256
from math import inf

from pretextlab.arrays import Array
from pretextlab.heads.base import Head
from pretextlab.parts.overlay import Document
from pretextlab.pipeline.advice.bound_terms import BoundTerms, measure_bound_terms
from pretextlab.pipeline.advice.candidates import (
    PilotCandidate,
    PilotMethods,
    method_of,
)
from pretextlab.pipeline.advice.reduced_psi import learn_reduced_psi
from pretextlab.pipeline.advice.sample import PilotSample
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.features import FeaturesInMemory, embed
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.results import Features
from pretextlab.progress import advance

_LEFT_TO_THE_RUN = "The pilot measures eps_CI and beta for masks only. A run measures them all."


@dataclass(frozen=True)
class EmbeddedMethod:
    """A method's features of the pilot's labelled rows, and the head to fit on them."""

    features: Features | FeaturesInMemory
    head: Head


class Pilot:
    """Fits baselines and neighbour methods as a run does, and each mask at a reduced size.

    Attributes:
        labels: The labels of the sample.
        baselines: By name.
        warnings: What the baselines' encoders found wrong with the data.
    """

    def __init__(
        self, run: Executor, sample: PilotSample, methods: PilotMethods, seed: int
    ) -> None:
        self.run, self.sample, self.seed = run, sample, seed
        self.labels = run.workspace.labels(sample.labels)
        self.warnings: list[str] = []
        self.baselines = {name: self._embed(keys) for name, keys in methods.baselines.items()}
        self._recipes = {one.name: self._embed(one.keys) for one in methods.recipes}
        self._psi: dict[str, dict[str, Array]] = {}
        self._terms: dict[str, BoundTerms] = {}
        for name, view in methods.masks.views.items():
            fitted = run.workspace.restore(fit_with_inputs(run, sample.fitting_data, view, seed))
            reduced = learn_reduced_psi(fitted, sample, methods.masks.learners, seed)
            self._psi[name] = reduced.psi
            self._terms[name] = measure_bound_terms(reduced, self.labels, sample.latent, seed)
            advance("Trying masks", len(self._psi), len(methods.masks.views))

    def embedded(self, candidate: PilotCandidate) -> EmbeddedMethod:
        if not candidate.masks:
            return self._recipes[candidate.name]
        psi, digest = [self._psi[name][candidate.learner] for name in candidate.masks], sha256()
        for columns in psi:
            digest.update(columns.tobytes())
        return EmbeddedMethod(FeaturesInMemory(digest.hexdigest(), psi), _head_of(candidate.keys))

    def bound_terms(self, candidate: PilotCandidate) -> BoundTerms:
        """Return the candidate's terms. Of several masks, the one with the lowest bound counts."""
        return min(
            (self._terms[name] for name in candidate.masks),
            key=lambda terms: inf if terms.bound_term is None else terms.bound_term,
            default=BoundTerms(flags=(_LEFT_TO_THE_RUN,)),
        )

    def _embed(self, keys: Document) -> EmbeddedMethod:
        method, run, sample = method_of(keys), self.run, self.sample
        encoder = fit_with_inputs(run, sample.fitting_data, method.features, self.seed)
        # The warnings of other methods are about a fit on a sample, and may not hold for a run.
        if method.effective_role == "baseline":
            self.warnings += [text for text in encoder.warnings if text not in self.warnings]
        features = run(embed, sample.scoring_data, sample.labels, encoder)
        return EmbeddedMethod(features, _head_of(keys))


def _head_of(keys: Document) -> Head:
    head = method_of(keys).head
    assert isinstance(head, Head)
    return head
