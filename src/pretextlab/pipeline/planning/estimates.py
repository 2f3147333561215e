"""Measures the data, and asks each part for its width and its memory."""

import math
from dataclasses import replace
from numbers import Real

import pyarrow.parquet as pq

from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.views.base import View
from pretextlab.errors import InputError
from pretextlab.parts.base import Part
from pretextlab.parts.sizes import LETTERS_PER_WORD, TYPICAL_COLUMNS, MemoryNeed, Sizes, Width
from pretextlab.sources.blocks import BLOCK_ROWS, count_blocks
from pretextlab.sources.dataset import Dataset

# Parts are asked through their class, since a user's part may have a setting of the same name.


def measure(dataset: Dataset, memory_limit: float) -> Sizes:
    """The sizes of the training rows. The length of their texts is taken from the first few."""
    info, rows = dataset.info, dataset.count("train")
    categories = len(info.columns_of("category"))
    texts = info.columns_of("text")
    sizes = Sizes(rows, BLOCK_ROWS if count_blocks(dataset) > 1 else rows, memory_limit)
    if texts:
        first = pq.ParquetFile(dataset.parts("train")[0]).read_row_group(0, texts)
        sizes = replace(sizes, words=first.nbytes / max(len(first), 1) / LETTERS_PER_WORD)
    if info.image_shape:
        height, width, channels = info.image_shape
        return replace(sizes, categories=categories, image_shape=(height, width, channels))
    return replace(sizes, categories=categories, numbers=dataset.width - categories - len(texts))


def with_inputs(sizes: Sizes, part: FittedOnRows) -> Sizes:
    """The data's `sizes`, with the widths of what feeds `part`. A pairing gives no features."""
    widths: list[Width] = []
    for one in (*part.inputs(), *part.fit_inputs()):
        if isinstance(one, Encoder):
            widths.append(encoder_width(one, sizes))
        elif isinstance(one, View):
            widths += view_widths(one, sizes)
    return replace(sizes, inputs=tuple(widths))


def encoder_width(encoder: Encoder, sizes: Sizes) -> Width:
    """The width that the encoder states for data of these sizes, or else a typical one."""
    return _as_width(type(encoder).output_width(encoder, with_inputs(sizes, encoder)), encoder)


def view_widths(view: View, sizes: Sizes) -> tuple[Width, Width]:
    """The widths of X1 and X2 that the view states, or else typical ones."""
    match type(view).output_width(view, with_inputs(sizes, view)) or (None, None):
        case x1, x2:
            return _as_width(x1, view), _as_width(x2, view)
        case stated:
            raise _misstated(view, "output_width", stated, "two widths, of X1 and of X2,")


def memory_need(part: Part, sizes: Sizes) -> MemoryNeed | None:
    """The memory that the part states, given `sizes` with its inputs. None if it is unknown."""
    stated = type(part).memory(part, sizes)
    if stated is None or isinstance(stated, MemoryNeed):
        return stated
    if not _is_size(stated):
        raise _misstated(part, "memory", stated, "a number of bytes, a MemoryNeed")
    return MemoryNeed(float(stated))


def _as_width(stated: Width | int | None, part: Part) -> Width:
    if stated is None:
        return Width(TYPICAL_COLUMNS)
    if isinstance(stated, Width):
        return stated
    if not _is_size(stated):
        raise _misstated(part, "output_width", stated, "a number of columns, a Width")
    return Width(int(stated))


def _is_size(stated: object) -> bool:
    return isinstance(stated, Real) and 0 <= float(stated) < math.inf


def _misstated(part: Part, method: str, stated: object, wanted: str) -> InputError:
    return InputError(
        f"`{method}` of {named_kind(part)} returned {stated!r:.80}. Return {wanted} or None."
    )


def named_kind(part: Part) -> str:
    """The kind that a plan shows for a part. For a pretext, it is that of its learner."""
    shown = part.learner if isinstance(part, Pretext) else part
    return str(getattr(shown, shown.tag))
