"""Which solver suits a problem's shape and sparsity, and the memory at hand."""

import logging
from dataclasses import dataclass

from pretextlab.errors import InputError
from pretextlab.execution.memory import in_bytes

logger = logging.getLogger(__name__)

IN_MEMORY = ("iterative", "primal", "dual", "sums")
SOLVERS = (*IN_MEMORY, "partitions")
# Up to this side, factoring a square matrix for each alpha is quicker than iterating.
_SMALL_SQUARE = 768
USABLE_SHARE = 0.7
# The rows or columns that `blocked_dual` converts to float64 at a time.
BLOCK = 2048


@dataclass(frozen=True)
class Shape:
    """The size of a problem: X1 is (n_rows, n_features) and X2 is (n_rows, n_targets)."""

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
    """The bytes that the smallest worker and all workers may take, and the most threads of one."""

    one_worker: float
    all_workers: float
    threads_per_worker: int = 1


def bytes_needed(method: str, shape: Shape) -> float:
    """Estimate the peak memory of a solver, or of "loo", in one process and beyond the input."""
    n, d, k = shape.n_rows, shape.n_features, shape.n_targets
    side = min(n, d)
    dense_copy = 0 if shape.is_sparse else 3 * n * d
    doubles = {
        "iterative": 4 * shape.n_stored + d * k + 40 * n + 200 * d,
        "primal": 2 * n * d + 2 * d * d + 2 * (n + d) * k,
        "dual": 2 * n * d + 3 * n * n + 2 * (n + d) * k,
        # It counts the rows too, in float32, since it may have to gather them.
        "blocked_dual": 2 * n * n + n * k + (n * (d + k) + d * k) / 2 + 3 * min(n, BLOCK) * (n + d),
        "sums": 6 * d * (d + k),
        "partitions": 6 * d * k,
        "loo": 4 * side * side + dense_copy + 3 * n * k,
    }
    return 8.0 * doubles[method]


def rows_kept(shape: Shape) -> float:
    """The bytes that the solver over partitions leaves on the workers."""
    return 8.0 * shape.n_stored + 20 * shape.n_rows


def fits(method: str, shape: Shape, memory: Memory) -> bool:
    return bytes_needed(method, shape) <= USABLE_SHARE * memory.one_worker


def tasks_at_once(method: str, shape: Shape, memory: Memory) -> int:
    """How many threads of a worker can sum partitions, each into matrices of its own."""
    # `bytes_needed` is the peak of merging two tasks' sums.
    return int(2 * USABLE_SHARE * memory.one_worker / bytes_needed(method, shape))


def direct_solver(shape: Shape) -> str:
    return "primal" if shape.n_rows >= shape.n_features else "dual"


def preferred_in_memory(shape: Shape) -> tuple[list[str], str]:
    """List the solvers to try, in order, and give the reason for the first."""
    n, d = shape.n_rows, shape.n_features
    small = min(n, d) <= _SMALL_SQUARE and n * d <= 2**22
    if shape.is_sparse and not small and d > _SMALL_SQUARE:
        return ["iterative"], "sparse and wide"
    if n >= 10 * d and not small:
        return ["sums", "iterative"], "tall"
    return [direct_solver(shape), "sums", "blocked_dual", "iterative"], "dense or small"


def bytes_to_solve(shape: Shape, memory: float) -> float:
    """Estimate what a fit in memory takes beyond its input, in a process of `memory` bytes.

    If no solver fits, it is the memory that the process would need for the smallest one.
    """
    solvers = preferred_in_memory(shape)[0]
    needs = {solver: bytes_needed(solver, shape) for solver in solvers}
    if "blocked_dual" in needs:
        needs["blocked_dual"] -= 4 * shape.n_rows * (shape.n_features + shape.n_targets)
    fitting = [solver for solver in solvers if fits(solver, shape, Memory(memory, memory))]
    return needs[fitting[0]] if fitting else min(needs.values()) / USABLE_SHARE


def choose_in_memory(asked: str, shape: Shape, memory: Memory) -> str:
    """Return the solver for rows in one process, or raise InputError if none fits in memory."""
    preferred, why = preferred_in_memory(shape) if asked == "auto" else ([asked], "as asked")
    for solver in preferred:
        if fits(solver, shape, memory):
            return _announce(solver, why if solver == preferred[0] else "short of memory", shape)
    raise too_large(preferred[-1], shape, memory)


def choose_for_partitions(asked: str, shape: Shape, memory: Memory) -> str:
    """Return the solver for rows on a cluster, or raise InputError if none fits in memory."""
    if asked not in ("auto", "sums", "partitions"):
        raise InputError(
            f"solver {asked!r} needs all rows in one process. "
            "For partitioned data use 'auto', 'sums' or 'partitions'."
        )
    n, d = shape.n_rows, shape.n_features
    on_every_thread = tasks_at_once("sums", shape, memory) >= memory.threads_per_worker
    # Sums cost a factorisation for each alpha; iteration costs some tens of passes over the rows.
    cheap = d <= _SMALL_SQUARE or d**3 <= 100 * shape.n_stored * shape.n_targets
    if asked != "auto":
        preferred = [asked]
    elif shape.is_sparse:
        preferred = ["sums", "partitions"] if cheap and on_every_thread else ["partitions"]
    elif d > max(n, _SMALL_SQUARE) or (n < 2 * d and not on_every_thread):
        preferred = ["blocked_dual", "sums", "partitions"]
    else:
        preferred = ["sums", "blocked_dual", "partitions"]
    solver = next((solver for solver in preferred if fits(solver, shape, memory)), None)
    if solver is None:
        raise too_large(min(preferred, key=lambda one: bytes_needed(one, shape)), shape, memory)
    if solver != "partitions":
        why = "X'X fits" if solver == "sums" else "dense and wide"
        return _announce(solver, why if asked == "auto" else "as asked", shape)
    kept = rows_kept(shape)
    if kept > USABLE_SHARE * memory.all_workers:
        raise InputError(
            f"Ridge on {shape} keeps {in_bytes(kept)} of rows on the workers, which can spare "
            f"{in_bytes(USABLE_SHARE * memory.all_workers)} in all. Add workers or memory, or "
            "use so few features that one pass of sums will do."
        )
    return _announce("partitions", "as asked" if asked != "auto" else "X'X is too large", shape)


def too_large(method: str, shape: Shape, memory: Memory) -> InputError:
    name = "selection='loo'" if method == "loo" else f"the {method!r} solver"
    other = "selection='holdout'" if method == "loo" else "fewer features or targets"
    return InputError(
        f"Ridge on {shape} needs about {in_bytes(bytes_needed(method, shape))} of memory in one "
        f"process with {name}, and a worker can spare "
        f"{in_bytes(USABLE_SHARE * memory.one_worker)}. "
        f"Give each worker more memory, or use {other}."
    )


def _announce(solver: str, why: str, shape: Shape) -> str:
    logger.info("Ridge on %s: solver %r (%s).", shape, solver, why)
    return solver
