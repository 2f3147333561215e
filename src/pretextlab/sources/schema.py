"""The schema of a table: how the cells of each input column become the values that encoders see.

It is fitted once, when the training data is read, and stored with the dataset and with every model.
Training rows, test rows and all later data go through `Schema.apply`. Its statistics, by which
`shift.py` recognises data that is unlike the training data, are pooled over many rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns import categories, dates, numbers
from pretextlab.sources.columns.cells import Cells, PlaceOf, as_text, is_numeric, is_text, is_vector
from pretextlab.sources.columns.dates import CalendarFeature, DateOrder
from pretextlab.sources.columns.durations import is_duration_type, parse_durations
from pretextlab.sources.columns.notation import DECIMAL_MARKS, Notation
from pretextlab.sources.columns.numbers import Mark, without_missing
from pretextlab.sources.columns.vectors import to_vectors

# What a column of a dataset holds: strings, float64, strings, bytes, or lists of float32.
ColumnKind = Literal["text", "number", "category", "image", "vector"]
_DATE_ORDERS: tuple[DateOrder, DateOrder] = ("day_first", "month_first")


@dataclass(frozen=True)
class UsualRange:
    """Rounded limits, well beyond the training values of a column of numbers."""

    low: float
    high: float
    smallest: float
    """Few values other than 0 lie nearer to 0 than this."""
    typical: tuple[float, float]
    """About where most training values lie, for messages."""
    count: int
    """How many values the limits come from."""
    whole: bool
    """Whether all of them were whole numbers."""
    codes: tuple[float, ...] = ()
    """Values beyond the limits that several training rows had, such as -999 or a cap."""

    def holds(self, values: Array) -> Array:
        """Which of `values` (n,) are within the limits, and not too near to 0."""
        return (values >= self.low) & (values <= self.high) & (np.abs(values) >= self.smallest)


@dataclass(frozen=True)
class _Origin:
    """What a column needs to know of the file that its cells come from."""

    missing: Sequence[Mark]
    place: PlaceOf
    notation: Notation | None
    """None for the training data, whose notation the columns hold."""


@dataclass(frozen=True)
class _Column:
    stored_as: ClassVar[ColumnKind]
    options: ClassVar[tuple[str, str] | None] = None
    """The two notations in which a file may write its cells."""

    name: str
    nearly_full: bool = False
    """Whether training rows of every class mostly had a value, so that new rows should too."""

    @property
    def features(self) -> dict[str, ColumnKind]:
        """The dataset's columns that it becomes."""
        return {self.name: self.stored_as}

    def clues(self, cells: Cells) -> set[str]:
        """What these strings show of their notation."""
        return set()

    def convert(self, cells: Cells, origin: _Origin) -> list[Cells]:
        """One column for each of `features`."""
        raise NotImplementedError


@dataclass(frozen=True)
class TextColumn(_Column):
    """Text stays as it is. A missing one is empty."""

    stored_as = "text"
    kind: Literal["text"] = "text"

    def convert(self, cells: Cells, origin: _Origin) -> list[Cells]:
        return [as_text(cells)]


@dataclass(frozen=True)
class NumberColumn(_Column):
    """Numbers in any spelling become float64. TRUE is 1, and any other word is an error."""

    stored_as = "number"
    options = DECIMAL_MARKS
    kind: Literal["number"] = "number"
    decimal: str = "."
    """The training data's decimal mark, which counts for a new file only if that shows none."""
    usual: UsualRange | None = None

    def clues(self, cells: Cells) -> set[str]:
        return numbers.decimal_clues(cells)

    def convert(self, cells: Cells, origin: _Origin) -> list[Cells]:
        if is_numeric(cells):
            return [numbers.typed_numbers(cells, origin.missing)]
        notation = origin.notation
        shown = notation.choice(self.name, DECIMAL_MARKS) if notation else self.decimal
        decimal = (shown or self.decimal) if is_text(cells) else "."
        cells = as_text(cells)
        is_plain = decimal == "." and not numbers.has_codes(origin.missing)
        if is_plain and (values := numbers.plain_numbers(cells)) is not None:
            return [values]
        cells = without_missing(cells, origin.missing)
        values, first_word = numbers.parse_numbers(cells, decimal)
        if first_word >= 0:
            cells = categories.flags_as_digits(cells)
            values = numbers.to_numbers(cells, decimal, self.name, origin.place)
        return [values if shown else self._likelier(cells, values)]

    def _likelier(self, cells: Cells, values: Cells) -> Cells:
        """`values`, but a cell such as 1,234 is read in the other way where only that is usual."""
        if self.usual is None:
            return values
        others = numbers.parse_numbers(cells, "," if self.decimal == "." else ".")[0]
        is_likelier = self.usual.holds(np.asarray(others)) & ~self.usual.holds(np.asarray(values))
        if self.decimal == ".":  # 1.234 is a number as it stands. If it is unusual, that is said.
            is_likelier &= np.asarray(pc.match_substring(cells, ",").fill_null(False))
        return pc.if_else(is_likelier, others, values)


@dataclass(frozen=True)
class CategoryColumn(_Column):
    """Categories become strings in lower case, and each gets one spelling."""

    stored_as = "category"
    kind: Literal["category"] = "category"
    standardised: bool = True
    """Whether 01234 is stored as 1234, and TRUE as 1. Not where 01 and 1 are two categories."""
    known: tuple[str, ...] = ()
    """The categories that several training rows have, the most frequent first."""
    unknown_share: float | None = None
    """About how many new cells will be none of `known`. None where that cannot be foreseen."""
    gaps_are_none: bool = False
    """Whether the training data had no gaps but the category None, which pandas reads as one."""

    def convert(self, cells: Cells, origin: _Origin) -> list[Cells]:
        cells = without_missing(as_text(cells), origin.missing)
        spellings = pc.unique(cells.drop_null())
        values = pc.utf8_lower(numbers.normalised(spellings))
        if self.standardised:
            values = categories.standard_spellings(values)
        found = categories.as_known(values, self.known).take(pc.index_in(cells, spellings))
        return [found.fill_null("none") if self.gaps_are_none else found]


@dataclass(frozen=True)
class VectorColumn(_Column):
    """Lists of numbers become float32 vectors of one width."""

    stored_as = "vector"
    kind: Literal["vector"] = "vector"
    width: int = 1
    array: str | None = None
    """Its name in an .npz file, if it came from one."""

    def convert(self, cells: Cells, origin: _Origin) -> list[Cells]:
        if not is_vector(cells.type):
            cells = without_missing(as_text(cells), origin.missing)
        return [to_vectors(cells, self.width, self.name, origin.place)]


@dataclass(frozen=True)
class DurationColumn(_Column):
    """Durations and times of day become seconds. A cell that holds neither is missing."""

    stored_as = "number"
    kind: Literal["duration"] = "duration"
    usual: UsualRange | None = None

    def convert(self, cells: Cells, origin: _Origin) -> list[Cells]:
        if not is_duration_type(cells.type):
            cells = without_missing(as_text(cells), origin.missing)
        return [pa.array(parse_durations(cells), from_pandas=True)]


@dataclass(frozen=True)
class DateColumn(_Column):
    """Dates become calendar features, such as "when (weekday)". Any other cell is missing."""

    options = _DATE_ORDERS
    kind: Literal["date"] = "date"
    calendar: tuple[CalendarFeature, ...] = ()
    order: DateOrder | None = None
    """That of the training data, which counts for a new file only if that shows none."""
    zone: str | None = None
    """The training data's time zone, if its type named one. Times are told by its clocks."""
    offsets: tuple[int, ...] = ()
    """The minutes by which its times were ahead of UTC, the most frequent first."""
    span: tuple[float, float] | None = None
    """Its first and last second, rounded outwards. The feature `time` goes no further."""

    @property
    def features(self) -> dict[str, ColumnKind]:
        return {
            f"{self.name} ({one})": "category" if one in dates.CATEGORICAL_FEATURES else "number"
            for one in self.calendar
        }

    def clues(self, cells: Cells) -> set[str]:
        return dates.date_order_clues(cells)

    def convert(self, cells: Cells, origin: _Origin) -> list[Cells]:
        if not dates.is_date_type(cells.type):
            cells = without_missing(as_text(cells), origin.missing)
        shown = origin.notation.choice(self.name, _DATE_ORDERS) if origin.notation else None
        found = dates.parse_dates(cells, shown or self.order)
        if found.unclear.any():
            row = int(found.unclear.argmax())
            raise InputError(
                f"{origin.place(row)}: column {self.name!r} holds {cells[row].as_py()!r}, and "
                "nothing shows whether the day or the month comes first. Write dates as YYYY-MM-DD."
            )
        seconds = found.local_seconds(self.zone, self.offsets)
        within = seconds if self.span is None else seconds.clip(*self.span)
        return [
            dates.calendar_column(within if it == "time" else seconds, it) for it in self.calendar
        ]


InputColumn = (
    TextColumn | NumberColumn | CategoryColumn | VectorColumn | DurationColumn | DateColumn
)


@dataclass(frozen=True)
class Schema:
    """The input columns of a table, and how to find them among the columns of new data."""

    columns: tuple[Annotated[InputColumn, Field(discriminator="kind")], ...] = ()
    missing: tuple[str | int | float, ...] = ("nan",)
    """The values that mean "missing", besides an empty cell."""
    header: tuple[str, ...] = ()
    """All columns of the training data in their order, by which unnamed columns are told."""
    key: str | None = None
    """The column that names the rows."""
    letters: str = ""
    """The characters beyond ASCII that several texts have, which tell a new file's encoding."""

    @classmethod
    def of(cls, inputs: Mapping[str, ColumnKind]) -> "Schema":
        """The schema of data that needs no conversion, such as a built-in set."""
        plain = {"text": TextColumn, "number": NumberColumn, "category": CategoryColumn}
        columns = [plain[kind](name) for name, kind in inputs.items() if kind in plain]
        return cls(tuple(columns))

    def __iter__(self) -> Iterator[InputColumn]:
        return iter(self.columns)

    @property
    def names(self) -> list[str]:
        """The columns that new data must have."""
        return [column.name for column in self]

    @property
    def features(self) -> dict[str, ColumnKind]:
        """The columns that `apply` returns. They differ from `names` only for dates."""
        return {name: kind for column in self for name, kind in column.features.items()}

    def features_of(self, name: str) -> list[str]:
        """What the data's column `name` becomes. Nothing if it is no input."""
        return [feature for column in self if column.name == name for feature in column.features]

    def apply(self, cells: pa.Table, place: PlaceOf, notation: Notation | None = None) -> pa.Table:
        """Convert raw columns to `features`. No row's values depend on the other rows.

        Args:
            cells: Has each of `names`, as strings or with Arrow's own types.
            place: Names a row, for the message about a cell that cannot be read.
            notation: What new data shows of its notation, from `collect_clues`.
        """
        origin = _Origin(self.missing, place, notation)
        converted = [it for column in self for it in column.convert(cells[column.name], origin)]
        return pa.table(converted, list(self.features))

    def collect_clues(self, cells: pa.Table, notation: Notation) -> None:
        """Add to `notation` what these rows show."""
        for column in self:
            if is_text(cells[column.name]) and not notation.is_shown_by(column.name):
                notation.add(column.name, column.clues(cells[column.name]))

    def is_in_doubt(self, notation: Notation) -> bool:
        """Whether some cell could be read in two ways, and no other has shown which is meant."""
        return any(
            column.options is not None
            and notation.has_unclear_cells(column.name)
            and notation.choice(column.name, column.options) is None
            for column in self
        )


@dataclass(frozen=True)
class ImageSchema:
    """How image files become pixels. Their size is the dataset's `image_shape`."""

    column: str | None = None
    """The column of encoded files, if the images came from a table."""
    resize: Literal["stretch", "crop"] = "stretch"
    max_pixels: int = 50_000_000
