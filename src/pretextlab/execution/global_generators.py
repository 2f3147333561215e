"""The global random generators of torch, NumPy and Python, for code from outside the package.

All threads share them, so such code takes turns, and each turn starts from a seed.
"""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from pretextlab.execution.imports import importing
from pretextlab.execution.stopping import check_stops
from pretextlab.seeds import seed_sequence

_turn = threading.Lock()
# Of the thread whose turn it is: `undo` puts back the states from before the turn.
_holder = threading.local()


def torch_seed(seed: int, purpose: str) -> int:
    return int(seed_sequence(seed, purpose).generate_state(1)[0])


@contextmanager
def global_stream(seed: int, purpose: str) -> Iterator[None]:
    """Within this, the global generators follow from `seed`. Then they go on as before."""
    with importing:
        import torch

    is_nested = _has_turn()
    end = _saved_states() if is_nested else _end_turn
    if not is_nested:
        _take_turn()
    try:
        number = torch_seed(seed, purpose)
        for reseed in (torch.manual_seed, np.random.seed, random.seed):
            reseed(number)
        yield
    finally:
        if _has_turn():  # It has none if it was stopped between turns.
            end()


@contextmanager
def between_turns() -> Iterator[None]:
    """For waiting on other threads, which may need a turn. This one's stream goes on afterwards."""
    if not _has_turn():
        yield
        return
    resume = _saved_states()
    _end_turn()
    try:
        yield
    finally:
        _take_turn()
        resume()


def _has_turn() -> bool:
    return getattr(_holder, "undo", None) is not None


def _take_turn() -> None:
    while not _turn.acquire(timeout=0.2):
        check_stops()
    _holder.undo = _saved_states()


def _end_turn() -> None:
    undo, _holder.undo = _holder.undo, None
    try:
        undo()
    finally:
        _turn.release()


def _saved_states() -> Callable[[], None]:
    """A function that puts every generator back to where it is now."""
    with importing:
        import torch

    setters = [
        partial(random.setstate, random.getstate()),
        partial(np.random.set_state, np.random.get_state(legacy=False)),  # noqa: NPY002
        partial(torch.set_rng_state, torch.get_rng_state()),
    ]
    if torch.cuda.is_initialized():
        setters.append(partial(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()))
    if torch.backends.mps.is_available():
        setters.append(partial(torch.mps.set_rng_state, torch.mps.get_rng_state()))

    def put_back() -> None:
        for setter in setters:
            setter()

    return put_back
