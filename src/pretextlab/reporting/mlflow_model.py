"""The `loader_module` in the MLmodel file of a run that release 0.1 or 0.2 logged."""

from pretextlab.model.serving import _load_pyfunc

__all__ = ["_load_pyfunc"]
