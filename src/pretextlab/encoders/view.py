"""Moved to `pretext.view_features`."""

from pretextlab.encoders.pretext.view_features import ViewFeatures

__all__ = ["ViewFeatures"]
