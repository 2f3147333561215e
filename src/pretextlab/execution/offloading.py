"""Pieces that may be too quick to be worth a task of Dask's."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from pretextlab import progress
from pretextlab.execution.backend import Backend, Piece, Result

SECONDS_IN_PLACE = 2.0
MOST_BUNDLES = 32


def offload_if_slow(
    backend: Backend,
    function: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    label: str,
    in_place: Callable[[Callable[[Piece], Result], Sequence[Piece]], Iterable[Result]] = map,
) -> list[Result]:
    """`list(in_place(function, pieces))`, but a cluster takes what is left after two seconds."""
    results: list[Result] = []
    deadline = time.monotonic() + SECONDS_IN_PLACE
    for result in in_place(function, pieces):
        results.append(result)
        progress.advance(label, len(results), len(pieces))
        if backend.is_cluster and time.monotonic() >= deadline:
            break
    rest = pieces[len(results) :]
    if count := min(len(rest), MOST_BUNDLES):
        # Every count-th piece, since neighbours tend to take equally long.
        bundles = [rest[start::count] for start in range(count)]
        # After the steps that wait: these bundles can fill the end of a run, and a step cannot.
        work, there = partial(_each, function), f"{label}, on the workers"
        done = list(backend.map(work, bundles, there, priority=-1))
        results += [done[at % count][at // count] for at in range(len(rest))]
        progress.advance(label, len(pieces), len(pieces))
    return results


def _each(function: Callable[[Piece], Result], bundle: Sequence[Piece]) -> list[Result]:
    results = []
    for piece in bundle:
        results.append(function(piece))
        # Lets a bundle that is no longer wanted stop.
        progress.advance("", len(results), len(bundle))
    return results
