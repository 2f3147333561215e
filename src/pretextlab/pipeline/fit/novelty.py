"""Fits the head that tells a classifier's rows of no known class."""

from pretextlab.heads.novelty import NoveltyHead
from pretextlab.model.novelty import Novelty
from pretextlab.pipeline.fit.trials import Trial, Trials
from pretextlab.pipeline.steps.features import embed
from pretextlab.pipeline.steps.protocols import OutOfFold
from pretextlab.pipeline.steps.scoring import fit_head


def fit_novelty(trials: Trials, first: Trial) -> Novelty:
    """Fit it on all labels, in the features of the model's `first` member."""
    run, data, labels, head = trials.run, trials.data, trials.all_labels, NoveltyHead()
    features = run(embed, data, labels, first.features.encoder)
    fitted = run(fit_head, data, labels, features, head, OutOfFold(trials.seed))
    return Novelty(head, run.workspace.state(fitted.ref))
