"""The `loader_module` in the MLmodel file of a run that release 0.1 or 0.2 logged."""

from pretextlab.tracking.mlflow_model import _load_pyfunc

__all__ = ["_load_pyfunc"]
