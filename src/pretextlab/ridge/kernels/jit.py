"""The one way that kernels are compiled, and whether a little work is worth loading them."""

import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar, cast

from pretextlab.execution.imports import importing

Function = TypeVar("Function", bound=Callable[..., object])

# About half of what loading Numba and a first kernel takes.
_SECONDS_WITHOUT = 0.3
_seconds_spent = 0.0


def kernel(function: Function) -> Function:
    """Compile `function` to run without the GIL, cached on disk if Numba finds a folder for it."""
    return cast(Function, _compiled(function))


@cache
def _compiled(function: Callable[..., object]) -> object:
    with importing:
        from numba import njit

    try:
        return njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:
        return njit(nogil=True, error_model="numpy")(function)


def is_worth_loading(seconds_without: float) -> bool:
    """Whether to use a kernel for work that takes so long without. Both must give one result.

    A prediction for a few rows is over before Numba would have loaded.
    """
    global _seconds_spent
    _seconds_spent += seconds_without
    return _seconds_spent > _SECONDS_WITHOUT or "numba" in sys.modules
