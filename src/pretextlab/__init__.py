"""Self-supervised learning experiments after Lee et al. (2021)."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Resolved on first use, so that the torch code imports on a host without scikit-learn.
_PUBLIC = {
    "run": "pretextlab.api.run",
    "FewLabelClassifier": "pretextlab.api.estimators",
    "FewLabelRegressor": "pretextlab.api.estimators",
    "suggest": "pretextlab.api.estimators",
    "advise": "pretextlab.api.advise",
    "load": "pretextlab.api.load",
    "InputError": "pretextlab.errors",
    "PretextRidge": "pretextlab.ridge.estimator",
    "conditional_dependence": "pretextlab.diagnostics.dependence",
    # For parts of your own.
    "Encoder": "pretextlab.encoders.base",
    "View": "pretextlab.encoders.pretext.views.base",
    "FittedView": "pretextlab.encoders.pretext.views.base",
    "Learner": "pretextlab.encoders.pretext.learners.base",
    "Head": "pretextlab.heads.base",
    "Source": "pretextlab.sources.own",
    "State": "pretextlab.store.state",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'pretextlab' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
