"""The memory of each step's arrays, roughly. Libraries, and a GPU's own memory, are not counted."""

import math
from dataclasses import dataclass

from pretextlab.encoders.base import BATCH_ROWS, Encoder, FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.learners.kernel import MOST_LEFT_OUT_ROWS
from pretextlab.encoders.pretext.pairing.neighbours import Neighbours
from pretextlab.encoders.pretext.pairing.within_class import WithinClass
from pretextlab.heads.base import HeadPart
from pretextlab.heads.least_squares import MAX_EXACT
from pretextlab.parts.base import Part
from pretextlab.parts.code import is_built_in
from pretextlab.pipeline.planning.widths import Size, Width, width_of, widths_of_view
from pretextlab.ridge.solvers import auto
from pretextlab.sources.dataset import MAX_BYTES_IN_MEMORY, MAX_ROWS_IN_MEMORY

# In training, each weight has a gradient and Adam's two moments, and is copied for checkpoints.
BYTES_A_WEIGHT = 24
# The weights of a network, and the bytes of its activations for each pixel of a batch.
NETWORKS = {"small": (5e6, 300), "reference": (75e6, 600), "other": (12e6, 1000)}
FEWER_FEATURES = "use smaller images (source.size) or fewer features"


@dataclass(frozen=True)
class Need:
    own: float
    """Bytes in one process."""
    remedy: str = FEWER_FEATURES
    shared: float = 0.0
    """Bytes that all workers hold between them."""


def need_to_fit(part: FittedOnRows, size: Size, memory: float) -> Need | None:
    """None for a part from outside. `memory` decides which solver a ridge takes."""
    if not is_built_in(type(part.learner if isinstance(part, Pretext) else part)):
        return None
    settings = vars(part)
    if isinstance(part, Pretext):
        return _to_learn(part, size, memory)
    if isinstance(part, WithinClass):
        large = size.rows > MAX_ROWS_IN_MEMORY
        return Need(0 if large else 32 * part.pairs, "lower pairing.pairs")
    if isinstance(part, Neighbours):
        row = width_of(part.features, size).row_bytes if part.features else size.row_bytes
        return Need(size.held * (3 * row + 60 * part.k), "lower pairing.k, or " + FEWER_FEATURES)
    match settings.get("kind"), part.inputs():
        case "svd", [of]:
            x, rank = width_of(of, size), settings["components"]
            squares = 24 * min(x.columns, rank) * (x.columns + size.held)
            return Need(2 * size.held * x.row_bytes + squares, "lower components")
        case "joint_embedding", inputs:
            held = sum(2 * size.rows * width_of(one, size).row_bytes for one in inputs)
            network = need_to_train(part, size, views=2)
            return Need(held + network.own, network.remedy)
        case "tfidf", _:
            return Need(120 * size.held * size.words)
    if isinstance(part, Encoder) and part.costly:
        return Need(3e8 + 3 * size.held * width_of(part, size).row_bytes)
    return Need(4 * (BATCH_ROWS if any(size.image_shape) else size.held) * size.row_bytes)


def need_to_train(part: Part, size: Size, views: int = 1) -> Need:
    settings = vars(part)
    weights, pixel = NETWORKS.get(settings.get("size", ""), NETWORKS["other"])
    batch = views * settings.get("batch_size", 1) * math.prod(size.image_shape[:2])
    return Need(BYTES_A_WEIGHT * weights + batch * pixel, "lower batch_size or source.size")


def need_to_embed(encoder: Encoder, size: Size, rows: int) -> Need:
    row = 3 * width_of(encoder, size).row_bytes if encoder.stores_features else 0
    return Need(rows * (size.row_bytes + row), "lower evaluation.max_rows, or " + FEWER_FEATURES)


def need_to_score(
    head: HeadPart, x: Width, rows: int, budget: int, outputs: int, memory: float
) -> Need | None:
    """`rows` are all the labelled ones, and `budget` the most that one fit sees."""
    if not is_built_in(type(head)):
        return None
    side, fitting = min(budget, x.columns), 3 * budget * x.row_bytes + 8 * x.columns * outputs
    if head.kind in ("ridge", "pcr") and side <= MAX_EXACT:
        fitting += 8 * side * (budget + 3 * side)
    elif head.kind == "ridge":
        fitting = budget * x.row_bytes + _ridge(budget, x, outputs, memory)
    remedy = "lower evaluation.max_rows and evaluation.budgets, or "
    return Need(rows * x.row_bytes + fitting, remedy + FEWER_FEATURES)


def need_to_diagnose(pretext: Pretext, size: Size, rows: int) -> Need:
    x1, x2 = widths_of_view(pretext.views, size)
    return Need(4 * rows * (x1 + x2).row_bytes, "lower diagnostics.max_rows")


def _to_learn(pretext: Pretext, size: Size, memory: float) -> Need:
    settings, (x1, x2) = vars(pretext.learner), widths_of_view(pretext.views, size)
    # X2 is copied as its pairs are averaged.
    row, own_pairs = 2 * x1.row_bytes + 3 * x2.row_bytes, pretext.pairing.given == "none"
    held = size.held if own_pairs or pretext.pairing.within_blocks else size.rows
    sampled, fewer = min(size.rows, settings.get("max_rows") or size.rows), "lower learner.max_rows"
    match settings["kind"]:
        case "ridge":
            return _to_learn_ridge(pretext, size, x1, x2, memory)
        case "kernel_ridge":
            return Need(sampled * row + 8 * sampled * (4 * sampled + 3 * x2.columns), fewer)
        case "rbf":
            landmarks = min(settings["landmarks"], sampled)
            at_once = sampled if sampled <= MOST_LEFT_OUT_ROWS else 2 * BATCH_ROWS
            kernel = 8 * landmarks * (3 * at_once + 4 * landmarks + 3 * x2.columns)
            return Need(min(held, sampled) * row + kernel, "lower learner.landmarks")
        case "ace":
            return Need(sampled * (row + 48 * min(settings["directions"], sampled)), fewer)
        case "nearest" | "nearest_means":
            return Need((sampled + held * (sampled < size.rows)) * row, fewer)
        case "mlp":
            weights = settings["hidden"][0] * x1.columns + settings["hidden"][-1] * x2.columns
            targets = 0 if own_pairs else 3 * size.rows * x2.row_bytes
            return Need(BYTES_A_WEIGHT * weights + targets, "lower learner.hidden")
    return need_to_train(pretext.learner, size)


def _to_learn_ridge(pretext: Pretext, size: Size, x1: Width, x2: Width, memory: float) -> Need:
    settings, row = vars(pretext.learner), x1.row_bytes + x2.row_bytes
    large = size.rows > MAX_ROWS_IN_MEMORY or size.rows * size.row_bytes > MAX_BYTES_IN_MEMORY
    by_blocks = size.in_blocks and pretext.pairing.within_blocks
    shape = _shape(size.rows, x1, x2.columns)
    if settings["selection"] == "loo":
        remedy = "set learner.selection to holdout"
        return Need(size.rows * row + auto.bytes_needed("loo", shape), remedy)
    if not (large or by_blocks if settings["out_of_core"] is None else settings["out_of_core"]):
        solving = _ridge(size.rows, x1, x2.columns, memory)
        return Need(size.rows * row + max(solving, size.rows * row))
    reading = 3 * (size.held if by_blocks else BATCH_ROWS) * row
    if x1.is_sparse:
        return Need(reading + auto.bytes_needed("partitions", shape), shared=auto.rows_kept(shape))
    return Need(reading + min(auto.bytes_needed(one, shape) for one in ("sums", "blocked_dual")))


def _ridge(rows: int, x: Width, outputs: int, memory: float) -> float:
    """What the first solver that fits would take beyond the rows, or else the smallest."""
    shape = _shape(rows, x, outputs)
    solvers = auto.preferred_in_memory(shape)[0]
    fitting = [one for one in solvers if auto.fits(one, shape, auto.Memory(memory, memory))]
    needs = {one: auto.bytes_needed(one, shape) for one in solvers}
    if "blocked_dual" in needs:
        needs["blocked_dual"] -= 4 * rows * (x.columns + outputs)
    return needs[fitting[0]] if fitting else min(needs.values()) / auto.USABLE_SHARE


def _shape(rows: int, x: Width, outputs: int) -> auto.Shape:
    return auto.Shape(rows, max(x.columns, 1), outputs, round(rows * x.entries))
