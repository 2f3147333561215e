"""Which solver suits a problem's shape and sparsity, and the memory at hand."""

import logging
from dataclasses import dataclass

from pretextlab.errors import InputError

logger = logging.getLogger(__name__)

IN_MEMORY = ("iterative", "primal", "dual", "sums")
SOLVERS = (*IN_MEMORY, "partitions")
# Up to this side, factoring a square matrix for each alpha is quicker than iterating.
_SMALL_SQUARE = 768
_USABLE_SHARE = 0.7


@dataclass(frozen=True)
class Shape:
    n_rows: int
    n_features: int
    n_targets: int
    n_stored: int
    """Entries of X1 that a sparse matrix would store."""

    @property
    def is_sparse(self) -> bool:
        return self.n_stored < 0.1 * self.n_rows * self.n_features

    def __str__(self) -> str:
        density = self.n_stored / (self.n_rows * self.n_features)
        return (
            f"{self.n_rows:,} rows, {self.n_features:,} features ({density:.2%} non-zero) "
            f"and {self.n_targets:,} targets"
        )


@dataclass(frozen=True)
class Memory:
    """Bytes."""

    one_worker: float
    all_workers: float
    threads_per_worker: int = 1


def bytes_needed(method: str, shape: Shape) -> float:
    """The peak that one process needs, beyond the input."""
    n, d, k = shape.n_rows, shape.n_features, shape.n_targets
    side = min(n, d)
    dense_copy = 0 if shape.is_sparse else 3 * n * d
    doubles = {
        "iterative": 4 * shape.n_stored + d * k + 40 * n + 200 * d,
        "primal": 2 * n * d + 2 * d * d + 2 * (n + d) * k,
        "dual": 2 * n * d + 3 * n * n + 2 * (n + d) * k,
        "sums": 6 * d * (d + k),
        "partitions": 6 * d * k,
        "loo": 4 * side * side + dense_copy + 3 * n * k,
    }
    return 8.0 * doubles[method]


def fits(method: str, shape: Shape, memory: Memory) -> bool:
    return bytes_needed(method, shape) <= _USABLE_SHARE * memory.one_worker


def direct_solver(shape: Shape) -> str:
    return "primal" if shape.n_rows >= shape.n_features else "dual"


def choose_in_memory(asked: str, shape: Shape, memory: Memory) -> str:
    n, d = shape.n_rows, shape.n_features
    small = min(n, d) <= _SMALL_SQUARE and n * d <= 2**22
    if asked != "auto":
        preferred, why = [asked], "as asked"
    elif shape.is_sparse and not small and d > _SMALL_SQUARE:
        preferred, why = ["iterative"], "sparse and wide"
    elif n >= 10 * d and not small:
        preferred, why = ["sums", "iterative"], "tall"
    else:
        preferred, why = [direct_solver(shape), "sums", "iterative"], "dense or small"
    for solver in preferred:
        if fits(solver, shape, memory):
            return _announce(solver, why if solver == preferred[0] else "short of memory", shape)
    raise too_large(preferred[-1], shape, memory)


def choose_for_partitions(asked: str, shape: Shape, memory: Memory) -> str:
    if asked not in ("auto", "sums", "partitions"):
        raise InputError(
            f"solver {asked!r} needs all rows in one process. "
            "For partitioned data use 'auto', 'sums' or 'partitions'."
        )
    # Every thread of a worker sums at once, each into matrices of its own.
    per_thread = Memory(
        memory.one_worker / max(memory.threads_per_worker / 2, 1), memory.all_workers
    )
    # Sums cost a factorisation for each alpha; iteration costs some tens of passes over the rows.
    cheap = shape.n_features**3 <= 100 * shape.n_stored * shape.n_targets
    suits_sums = not shape.is_sparse or shape.n_features <= _SMALL_SQUARE or cheap
    if asked == "sums" or (asked == "auto" and suits_sums and fits("sums", shape, per_thread)):
        if not fits("sums", shape, per_thread):
            raise too_large("sums", shape, per_thread)
        return _announce("sums", "as asked" if asked == "sums" else "X'X fits", shape)
    if not fits("partitions", shape, per_thread):
        raise too_large("partitions", shape, per_thread)
    kept = 8 * shape.n_stored + 20 * shape.n_rows
    if kept > _USABLE_SHARE * memory.all_workers:
        raise InputError(
            f"Ridge on {shape} keeps {_size(kept)} of rows on the workers, which can spare "
            f"{_size(_USABLE_SHARE * memory.all_workers)} in all. Add workers or memory, or use "
            "so few features that one pass of sums will do."
        )
    return _announce("partitions", "as asked" if asked != "auto" else "X'X is too large", shape)


def too_large(method: str, shape: Shape, memory: Memory) -> InputError:
    name = "selection='loo'" if method == "loo" else f"the {method!r} solver"
    other = "selection='holdout'" if method == "loo" else "fewer features or targets"
    return InputError(
        f"Ridge on {shape} needs about {_size(bytes_needed(method, shape))} of memory in one "
        f"process with {name}, and a worker can spare {_size(_USABLE_SHARE * memory.one_worker)}. "
        f"Give each worker more memory, or use {other}."
    )


def _announce(solver: str, why: str, shape: Shape) -> str:
    logger.info("Ridge on %s: solver %r (%s).", shape, solver, why)
    return solver


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.3g} MB"
