"""The Python interface: `run`, `advise`, `load`, `suggest` and the estimators."""
