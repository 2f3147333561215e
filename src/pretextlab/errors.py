"""The errors that reach users as one message, without a traceback."""

from pathlib import Path


class InputError(ValueError):
    """Bad data or settings. The message names the place, the cause and the remedy.

    Every function and estimator of pretextlab raises it for a mistake that the caller can mend.
    It is a `ValueError`. The command line prints its message and exits with 2. A part of your own
    can raise it to the same effect.

    Example:
        >>> import pretextlab
        >>> try:
        ...     pretextlab.run("digits", overrides=["evaluation.budgets=[-5]"])
        ... except pretextlab.InputError as error:
        ...     print(error)  # doctest: +ELLIPSIS
        digits, at evaluation.budgets: -5 is no budget. Use numbers from 2 up, or all...
    """


class RunError(RuntimeError):
    """A failure with a known cause outside the input, such as an unreachable server."""


class DivergedError(RunError):
    """A training's loss became NaN or infinite."""


class TransientError(RunError):
    """A failure that may pass, and so is worth a retry."""


class GridFailedError(RunError):
    """Some points of a sweep or sets of a benchmark failed. The others are in `folder`."""

    folder: Path


def message_of(error: Exception) -> str:
    """The text for a failure that is listed, and not raised. An unforeseen one names its class."""
    return str(error) if isinstance(error, InputError | RunError) else repr(error)
