"""What a part is told about its data before a run, and what it answers.

Before anything is fitted, the planner asks each part for its `output_width` and its `memory`.
The answers are estimates. They decide what `--dry-run` prints, which steps are refused, and
which steps take turns.
"""

import math
from dataclasses import dataclass

# What cannot be known before a part is fitted is taken to be typical.
LETTERS_PER_WORD = 6
LEVELS_PER_CATEGORY = 10
TYPICAL_COLUMNS = 512
FEWER_FEATURES = "use smaller images (source.size) or fewer features"


@dataclass(frozen=True)
class Width:
    """The size of one row of a matrix of features, in float32.

    `first + second` is the width of both matrices side by side.

    Attributes:
        columns: The number of features.
        nonzeros: For a sparse matrix, how many entries of an average row are not zero.

    Example:
        >>> Width(256).row_bytes
        1024
        >>> Width(50_000, nonzeros=20).row_bytes
        160
    """

    columns: int
    nonzeros: float = math.inf

    @property
    def is_sparse(self) -> bool:
        """Whether the matrix stores fewer entries than it has columns."""
        return self.nonzeros < self.columns

    @property
    def entries(self) -> float:
        """How many values are stored for one row."""
        return min(self.nonzeros, self.columns)

    @property
    def row_bytes(self) -> float:
        """The memory of one row. A sparse matrix stores a column number beside each value."""
        return (8 if self.is_sparse else 4) * self.entries

    def __add__(self, other: "Width") -> "Width":
        return Width(self.columns + other.columns, self.entries + other.entries)


@dataclass(frozen=True)
class MemoryNeed:
    """The peak memory of a step's arrays. Libraries and a GPU's own memory are not counted.

    A part's `memory` may return a plain number of bytes instead.

    Attributes:
        own: The bytes in the process that runs the step.
        remedy: How to need less. It ends the sentence "Give it more, remove that method, or ...".
        shared: Further bytes that all workers of a cluster hold between them.

    Example:
        >>> MemoryNeed(8 * 10_000**2, "lower max_rows").own / 1e9
        0.8
    """

    own: float
    remedy: str = FEWER_FEATURES
    shared: float = 0.0


@dataclass(frozen=True)
class Sizes:
    """The sizes of what a part will be fitted on. `output_width` and `memory` are given one.

    Attributes:
        rows: The training rows. For a head, the labelled rows of its largest fit.
        rows_at_once: The rows of one block of a large set, which is all that a part holds if it
            works block by block. For a small set, it equals `rows`.
        memory_limit: The bytes that one process may take.
        inputs: The widths of the matrices that the part is given. For a learner they are X1 and
            X2, and for a head the features and the targets. For other parts they are those of
            its `inputs()` and then its `fit_inputs()`, where a view gives two, X1 and X2.
        numbers: The numbers in one row of the data, with each entry of a vector counted.
        categories: The categorical columns of the data.
        words: The words in an average row, over all text columns.
        image_shape: (height, width, channels), or None if the data has no images.
        paired: For a learner, whether X2 comes from another row than X1.

    Example:
        >>> sizes = Sizes(rows=1000, rows_at_once=1000, memory_limit=8e9, image_shape=(8, 8, 3))
        >>> sizes.rows * sizes.row_bytes
        192000
    """

    rows: int
    rows_at_once: int
    memory_limit: float
    inputs: tuple[Width, ...] = ()
    numbers: int = 0
    categories: int = 0
    words: float = 0
    image_shape: tuple[int, int, int] | None = None
    paired: bool = False

    @property
    def row_bytes(self) -> float:
        """The memory of one row of the data as it is read, before any encoder."""
        image = math.prod(self.image_shape) if self.image_shape else 0
        return image + 8 * self.numbers + LETTERS_PER_WORD * self.words

    @property
    def table_columns(self) -> int:
        """About how many features the numbers and the one-hot categories make."""
        return self.numbers + LEVELS_PER_CATEGORY * self.categories

    @property
    def vocabulary(self) -> int:
        """About how many distinct words the texts hold, by Heaps' law."""
        return round(30 * math.sqrt(self.rows * self.words)) + 1
