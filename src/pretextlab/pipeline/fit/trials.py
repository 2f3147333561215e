"""Takes one method of a fit through the steps: encoder, features, cross-validation and head."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.heads.base import Head
from pretextlab.pipeline.fit.base_rate_sample import predict_unlabelled, unlabelled_in_sample
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.features import embed
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.labelled_rows import store_labels
from pretextlab.pipeline.steps.protocols import OutOfFold
from pretextlab.pipeline.steps.results import Data, Features, LabelledRows, Stored
from pretextlab.pipeline.steps.scoring import evaluate, fit_head
from pretextlab.seeds import sample_rows
from pretextlab.spec.method import Method

# Methods are weighed and scored on at most this many labels. The model is fitted on all.
MAX_CROSS_VALIDATED = 5000


@dataclass(frozen=True)
class Trial:
    """What was found for one method."""

    features: Features
    """Those of the cross-validated labels."""
    head: Head
    fitted_head: Stored | None
    """The head's state. A method that is only compared may need none."""
    held_out: Array
    """(n, outputs) its outputs for the labels that were held out."""
    unlabelled: Array
    """(m, outputs) its outputs for the unlabelled rows that tell the base rates. m may be 0."""


@dataclass(frozen=True)
class Trials:
    """What all methods of one fit are tried on."""

    run: Executor
    data: Data
    all_labels: LabelledRows
    cross_validated: LabelledRows
    """The same, or a sample of them."""
    unlabelled: list[int]
    """From `unlabelled_in_sample`. Empty for numbers, which have no base rates."""
    seed: int

    @classmethod
    def of(cls, run: Executor, data: Data, rows: LabelledRows, labels: Labels, seed: int) -> Self:
        """`labels` are those that `rows` holds."""
        some = rows
        if rows.train > MAX_CROSS_VALIDATED:
            sample = sample_rows(rows.train, MAX_CROSS_VALIDATED, seed, "cross-validated")
            some = store_labels(run.workspace, labels.take(sample))
        unlabelled = run(unlabelled_in_sample, data, seed) if labels.classes else []
        return cls(run, data, rows, some, unlabelled, seed)

    def of_method(self, name: str, method: Method, *, is_blended: bool) -> Trial:
        """Cross-validate `method`, and fit its head on all labels if it is part of the model.

        A method that is only compared never sees more than the cross-validated labels, and its head
        is fitted on those only if there are base rates to estimate.
        """
        run, data, head, protocol = self.run, self.data, method.head, OutOfFold(self.seed)
        encoder = method.features
        if encoder.uses_labels or not encoder.exportable or not isinstance(head, Head):
            raise InputError(
                f"A fit cannot use the method {name}: its encoder must use no labels and apply to "
                "new rows, and its head must be no network. Compare it with `pretextlab run`."
            )
        with run.for_method(name):
            fitted = fit_with_inputs(run, data, encoder, self.seed)
            features = run(embed, data, self.cross_validated, fitted)
            scored = run(evaluate, data, self.cross_validated, features, head, protocol)
            held_out = self._outputs_in(scored)
            state, unlabelled = None, np.zeros((0, held_out.shape[1]), np.float32)
            if is_blended or self.unlabelled:
                labels = self.all_labels if is_blended else self.cross_validated
                known = run(embed, data, labels, fitted)
                state = run(fit_head, data, labels, known, head, protocol)
                if self.unlabelled:
                    arguments = data, labels, features, head, state, self.unlabelled, self.seed
                    unlabelled = self._outputs_in(run(predict_unlabelled, *arguments))
        return Trial(features, head, state, held_out, unlabelled)

    def with_half_the_labels(self, name: str, trial: Trial) -> Array:
        """Return the method's held-out outputs (n, outputs) when each fit has half the labels."""
        labels, protocol = self.cross_validated, OutOfFold(self.seed, halved=True)
        with self.run.for_method(name):
            scored = self.run(evaluate, self.data, labels, trial.features, trial.head, protocol)
        return self._outputs_in(scored)

    def _outputs_in(self, stored: Stored) -> Array:
        return np.asarray(self.run.workspace.state(stored.ref).arrays["outputs"])
