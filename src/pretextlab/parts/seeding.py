"""Runs the methods of a part from outside the package with the global generators to itself."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from pretextlab.execution.global_generators import global_stream

_OF_PARTS = ("read", "fit", "fit_and_predict", "restore", "predict", "probabilities")
_OF_FITTED_VIEWS = ("split", "visible", "whole", "samples")


def seed_methods(owner: type, names: tuple[str, ...] = _OF_PARTS) -> None:
    """Replaces those that were written outside the package, whether by `owner` or by a base."""
    for name in names:
        method = inspect.getattr_static(owner, name, None)
        if (
            inspect.isfunction(method)
            and str(method.__module__).partition(".")[0] != "pretextlab"
            and not hasattr(method, "is_seeded")
        ):
            setattr(owner, name, _seeded(name, method))


def _seeded(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def seeded(*arguments: Any, **named: Any) -> Any:
        result = _in_turn(name, method, *arguments, **named)
        if name != "restore":
            return result
        if callable(result):
            return partial(_in_turn, "transform", result)
        seed_methods(type(result), _OF_FITTED_VIEWS)
        return result

    vars(seeded)["is_seeded"] = True
    return seeded


def _in_turn(name: str, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """A fit starts from the run's seed. All else starts from 0, so a saved model does the same."""
    seed = getattr([*arguments, *named.values()][-1], "seed", 0) if name.startswith("fit") else 0
    with global_stream(seed, name):
        return function(*arguments, **named)
