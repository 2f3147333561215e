"""The former place of `ridge.nystroem`, until its last importer has moved."""

from pretextlab.ridge.nystroem import BANDWIDTH_ROWS, fit_kernel

__all__ = ["BANDWIDTH_ROWS", "fit_kernel"]
