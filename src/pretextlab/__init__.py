"""Self-supervised learning experiments after Lee et al. (2021)."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that the torch code imports on a host without scikit-learn.
_PUBLIC = {
    "InputError": "pretextlab.errors",
    "PretextRidge": "pretextlab.ridge.estimator",
    "conditional_dependence": "pretextlab.diagnostics.dependence",
    "load": "pretextlab.export.transformer",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'pretextlab' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
