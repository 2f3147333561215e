"""The errors that reach users as one message, without a traceback."""

from typing import Any


class InputError(ValueError):
    """Bad data or settings. The message names the place, the cause and the remedy."""


class RunError(RuntimeError):
    """A failure with a known cause outside the input, such as an unreachable server."""


class TransientError(RunError):
    """A failure that may pass, and so is worth a retry."""


class PointsFailedError(RunError):
    """Some points of a sweep failed. The others are in `summary`, and in MLflow."""

    summary: dict[str, Any]


def message_of(error: Exception) -> str:
    """For a failure that is listed, and not raised. One that was not foreseen names its class."""
    return str(error) if isinstance(error, InputError | RunError) else repr(error)
