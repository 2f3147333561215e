"""The `loader_module` in the MLmodel file of a fit that release 0.2 logged."""

from pretextlab.model.serving import _load_pyfunc

__all__ = ["_load_pyfunc"]
