"""Makes a user's part repeatable, even if it draws from the global random generators.

Its methods are wrapped, so that each call has the generators of torch, NumPy and Python to itself.
"""

import inspect
from collections.abc import Callable
from functools import partial, wraps

from pretextlab.execution.global_generators import global_stream

_PART_METHODS = ("read", "fit", "fit_and_predict", "restore", "predict", "probabilities")
_FITTED_VIEW_METHODS = ("split", "visible", "whole", "samples")


def seed_methods(owner: type, names: tuple[str, ...] = _PART_METHODS) -> None:
    """Wrap those of `owner`'s methods that a user wrote, in that class or in a base of it."""
    for name in names:
        method = inspect.getattr_static(owner, name, None)
        if (
            inspect.isfunction(method)
            and str(method.__module__).partition(".")[0] != "pretextlab"
            and not hasattr(method, "is_seeded")
        ):
            setattr(owner, name, _seeded(name, method))


def _seeded(name: str, method: Callable[..., object]) -> Callable[..., object]:
    @wraps(method)
    def seeded(*arguments: object, **named: object) -> object:
        result = _call_seeded(name, method, *arguments, **named)
        if name != "restore":
            return result
        # What `restore` returns is the user's code too: a transform or a fitted view.
        if callable(result):
            return partial(_call_seeded, "transform", result)
        seed_methods(type(result), _FITTED_VIEW_METHODS)
        return result

    vars(seeded)["is_seeded"] = True
    return seeded


def _call_seeded(
    name: str, function: Callable[..., object], /, *arguments: object, **named: object
) -> object:
    """A fit starts from the run's seed, which its last argument holds.

    Every other call starts from 0, so that a saved model does what the run did.
    """
    seed = getattr([*arguments, *named.values()][-1], "seed", 0) if name.startswith("fit") else 0
    with global_stream(seed, name):
        return function(*arguments, **named)
