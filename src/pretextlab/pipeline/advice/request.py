"""The former place of `pipeline.user_source`, until its users have moved."""

from pretextlab.pipeline.user_source import OwnSource, source_for

__all__ = ["OwnSource", "source_for"]
