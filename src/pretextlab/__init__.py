"""Self-supervised learning for many rows and few labels, after Lee et al. (2021).

`FewLabelClassifier`, `FewLabelRegressor` and `FewLabelTagger` predict from few labels, and
`suggest` chooses the rows to label. `advise` says whether self-supervision will help on some data,
`run` measures how much it does, and `load` opens what a run or a fit has learned. `predict` and
`embed` apply that to files of any size.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pretextlab.version import __version__ as __version__

# Each export is imported on first use, so that the command line starts at once and the torch code
# imports on a host without scikit-learn. Editors and type checkers read the imports below instead.
_MODULE_OF = {
    "run": "pretextlab.api.run",
    "RunResult": "pretextlab.api.run",
    "FewLabelClassifier": "pretextlab.api.estimators.classifier",
    "FewLabelRegressor": "pretextlab.api.estimators.regressor",
    "FewLabelTagger": "pretextlab.api.estimators.tagger",
    "suggest": "pretextlab.api.estimators.suggestion",
    "advise": "pretextlab.api.advise",
    "load": "pretextlab.api.load",
    "predict": "pretextlab.api.stream",
    "embed": "pretextlab.api.stream",
    "InputError": "pretextlab.errors",
    "PretextRidge": "pretextlab.ridge.estimator",
    "conditional_dependence": "pretextlab.diagnostics.dependence",
    # For parts of your own.
    "Encoder": "pretextlab.encoders.base",
    "Training": "pretextlab.encoders.base",
    "View": "pretextlab.encoders.pretext.views.base",
    "FittedView": "pretextlab.encoders.pretext.views.base",
    "Learner": "pretextlab.encoders.pretext.learners.base",
    "Head": "pretextlab.heads.base",
    "Examples": "pretextlab.heads.base",
    "Source": "pretextlab.sources.own",
    "State": "pretextlab.store.state",
    "Sizes": "pretextlab.parts.sizes",
    "Width": "pretextlab.parts.sizes",
    "MemoryNeed": "pretextlab.parts.sizes",
    # For networks of your own.
    "Objective": "pretextlab.encoders.networks.objectives.base",
    "Augmentation": "pretextlab.encoders.networks.augmentations.base",
    "Optimizer": "pretextlab.encoders.networks.optimizers.base",
    "Projector": "pretextlab.nn.projector",
    "Teacher": "pretextlab.nn.teacher",
}

if TYPE_CHECKING:
    from pretextlab.api.advise import advise as advise
    from pretextlab.api.estimators.classifier import FewLabelClassifier as FewLabelClassifier
    from pretextlab.api.estimators.regressor import FewLabelRegressor as FewLabelRegressor
    from pretextlab.api.estimators.suggestion import suggest as suggest
    from pretextlab.api.estimators.tagger import FewLabelTagger as FewLabelTagger
    from pretextlab.api.load import load as load
    from pretextlab.api.run import RunResult as RunResult
    from pretextlab.api.run import run as run
    from pretextlab.api.stream import embed as embed
    from pretextlab.api.stream import predict as predict
    from pretextlab.diagnostics.dependence import conditional_dependence as conditional_dependence
    from pretextlab.encoders.base import Encoder as Encoder
    from pretextlab.encoders.base import Training as Training
    from pretextlab.encoders.networks.augmentations.base import Augmentation as Augmentation
    from pretextlab.encoders.networks.objectives.base import Objective as Objective
    from pretextlab.encoders.networks.optimizers.base import Optimizer as Optimizer
    from pretextlab.encoders.pretext.learners.base import Learner as Learner
    from pretextlab.encoders.pretext.views.base import FittedView as FittedView
    from pretextlab.encoders.pretext.views.base import View as View
    from pretextlab.errors import InputError as InputError
    from pretextlab.heads.base import Examples as Examples
    from pretextlab.heads.base import Head as Head
    from pretextlab.nn.projector import Projector as Projector
    from pretextlab.nn.teacher import Teacher as Teacher
    from pretextlab.parts.sizes import MemoryNeed as MemoryNeed
    from pretextlab.parts.sizes import Sizes as Sizes
    from pretextlab.parts.sizes import Width as Width
    from pretextlab.ridge.estimator import PretextRidge as PretextRidge
    from pretextlab.sources.own import Source as Source
    from pretextlab.store.state import State as State
else:
    # Hidden from type checkers, which would otherwise accept any name.
    __all__ = list(_MODULE_OF)

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'pretextlab' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)

    def __dir__():
        return [*globals(), *__all__]
