"""How large each part's features will be, from its settings and the data's shape alone."""

import math
from dataclasses import dataclass

import pyarrow.parquet as pq

from pretextlab.encoders.base import FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.views.base import View
from pretextlab.encoders.pretext.views.image import ImageCut
from pretextlab.encoders.pretext.views.text import TextPretext
from pretextlab.nn.masks import make_mask
from pretextlab.sources.blocks import BLOCK_ROWS, count_blocks
from pretextlab.sources.dataset import Dataset

# What is not known before a part is fitted or loaded is taken to be usual.
LETTERS_A_WORD, LEVELS_A_CATEGORY, NETWORK_WIDTH = 6, 10, 512
CONTEXT_ENCODER_WIDTHS = {"small": 1024, "reference": 4000}


@dataclass(frozen=True)
class Size:
    """Of the training rows. All but `rows` are of one row."""

    rows: int
    numbers: int = 0
    categories: int = 0
    words: float = 0
    image_shape: tuple[int, int, int] = (0, 0, 0)
    in_blocks: bool = False

    @classmethod
    def of(cls, dataset: Dataset) -> "Size":
        info, first = dataset.info, pq.ParquetFile(dataset.parts("train")[0])
        kinds = list(info.inputs.values())
        texts = [name for name, kind in info.inputs.items() if kind == "text"]
        some = first.read_row_group(0, texts) if texts else None
        words = some.nbytes / len(some) / LETTERS_A_WORD if some else 0
        others = kinds.count("category") + len(texts)
        height, width, channels = info.image_shape or (0, 0, 0)
        return cls(
            dataset.count("train"),
            0 if info.image_shape else dataset.width - others,
            kinds.count("category"),
            words,
            (height, width, channels),
            count_blocks(dataset) > 1,
        )

    @property
    def held(self) -> int:
        """The rows that work by blocks holds at a time."""
        return BLOCK_ROWS if self.in_blocks else self.rows

    @property
    def row_bytes(self) -> float:
        return math.prod(self.image_shape) + 8 * self.numbers + LETTERS_A_WORD * self.words

    @property
    def vocabulary(self) -> int:
        """By Heaps' law."""
        return round(30 * math.sqrt(self.rows * self.words)) + 1


@dataclass(frozen=True)
class Width:
    columns: int
    stored: float = math.inf
    """The entries of a row that are not zero, if the features are sparse."""

    @property
    def is_sparse(self) -> bool:
        return self.stored < self.columns

    @property
    def entries(self) -> float:
        return min(self.stored, self.columns)

    @property
    def row_bytes(self) -> float:
        return (8 if self.is_sparse else 4) * self.entries

    def __add__(self, other: "Width") -> "Width":
        return Width(self.columns + other.columns, self.entries + other.entries)


def width_of(part: FittedOnRows, size: Size) -> Width:
    """Of an encoder."""
    settings = vars(part)
    match settings["kind"], part.inputs():
        case "tfidf", _:
            terms = 1 + bool(settings["prefix"]) + settings["word_pairs"]
            return Width(min(settings["max_terms"], size.vocabulary), terms * size.words)
        case "columns", _:
            return _plain(size)
        case "pixels", _:
            *sides, channels = size.image_shape
            return Width(channels * math.prod(min(at, settings["size"] or at) for at in sides))
        case "svd", [of]:
            return Width(min(settings["components"], width_of(of, size).columns))
        case "fourier" | "patches", _:
            return Width(settings["components"])
        case "side_by_side" | "neighbour_psi", inputs:
            return sum((width_of(one, size) for one in inputs), Width(0))
        case "view", [View() as view]:
            x1, x2 = widths_of_view(view, size)
            return {"x1": x1, "x2": x2}.get(settings["use"], x1 if x1.is_sparse else x1 + x2)
    return _of_psi(part, size) if isinstance(part, Pretext) else Width(NETWORK_WIDTH)


def widths_of_view(view: View, size: Size) -> tuple[Width, Width]:
    """Of X1 and X2."""
    if isinstance(view, ImageCut) and all(size.image_shape):
        (height, width, channels), pixels = size.image_shape, math.prod(size.image_shape)
        if view.kind in ("color", "denoise"):
            grey = height * width
            return (Width(grey), Width(2 * grey)) if view.kind == "color" else (Width(pixels),) * 2
        options = view.model_dump(exclude={"kind"})
        hidden = channels * int(make_mask(view.kind, size.image_shape, 0, **options).hidden.sum())
        return Width(pixels - hidden), Width(hidden)
    if isinstance(view, TextPretext):
        x1 = Width(view.hashing or min(view.max_words, size.vocabulary), size.words)
        return x1, Width(getattr(view.target, "dimensions", NETWORK_WIDTH))
    if view.kind == "features":
        x1, x2 = (width_of(view.inputs()[at], size) for at in (0, -1))
        return x1, Width(x2.columns)
    half = Width(math.ceil(_plain(size).columns / 2))
    return half, half


def _plain(size: Size) -> Width:
    return Width(size.numbers + LEVELS_A_CATEGORY * size.categories)


def _of_psi(pretext: Pretext, size: Size) -> Width:
    settings, x2 = vars(pretext.learner), widths_of_view(pretext.views, size)[1]
    match settings["kind"], settings.get("output"):
        case "ace", _:
            return Width(settings["rank"])
        case "mlp", "bottleneck":
            return Width(settings["hidden"][-1])
        case "context_encoder", "bottleneck":
            return Width(settings["bottleneck"] or CONTEXT_ENCODER_WIDTHS[settings["size"]])
    return x2
