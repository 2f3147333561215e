"""Settings for a user's own tables and arrays, and for their pretexts."""

from typing import Literal, TypeAlias

from pydantic import Field

from pretextlab.spec.base import Part

# A name, or a position from 0.
Column: TypeAlias = int | str

MISSING = ("NA", "N/A", "#N/A", "NaN", "null", "?")


class _Labelled(Part):
    path: str
    """The data. A table may be a file, a folder or a glob."""
    split: Column | None = None
    """The column that says `train` or `test`. Without it, test rows are drawn at random."""
    group: Column | None = None
    """The column whose rows stay on one side of the split, such as an author or a patient."""
    latent: Column | None = None
    """A column of finer classes to condition on, for `pairing: {given: latent}`."""
    test_fraction: float = Field(default=0.25, gt=0, lt=1)
    """The share of the labelled rows that is drawn for testing, up to 50,000 rows."""
    task: Literal["classes", "numbers"] | None = None
    """What the labels are. By default numbers are classes if they are whole and at most 20."""
    label_before: str | None = Field(default=None, min_length=1)
    """Keep the part of each label before this text: `:` turns `LOC:city` into `LOC`."""
    keep_case: bool = False
    """Keep labels apart that differ only in letter case."""
    missing: tuple[str | int, ...] = MISSING
    """Values that mean "missing", besides an empty cell. Letter case does not matter."""


class Table(_Labelled):
    """CSV, TSV, JSON Lines, Parquet or `label text` lines, plain or gzipped."""

    kind: Literal["table"] = "table"
    label: Column = "label"
    """The column to predict. It may be empty on most rows."""
    text: Column | tuple[Column, ...] | None = None
    """The column or columns of text. By default prose is detected; `[]` means there is none."""
    labels: str | None = None
    """A second file that holds the label column."""
    key: Column | None = None
    """The column that names a row, in both files. By default the one column that they share."""
    test: str | None = None
    """A file, folder or glob of test rows with the same columns."""
    ignore: tuple[Column, ...] = ()
    """Columns that are not inputs."""
    types: dict[Column, Literal["number", "category"]] = Field(default_factory=dict)
    """The type of an input column, where the detected one is wrong."""
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between fields. A space stands for any run of blanks."""
    header: bool | None = None
    """Whether the first row of the table names the columns."""
    skip_lines: int | None = Field(default=None, ge=0)
    """The number of lines above the table."""
    encoding: str | None = None
    """A Python codec name. UTF-8, UTF-16, UTF-32 and Windows-1252 are detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for files where a value such as 1,234 could be read either way."""


class Arrays(_Labelled):
    """An .npz file with two views of each row. Its arrays take the place of columns."""

    kind: Literal["arrays"] = "arrays"
    label: Column = "y"
    """The array of labels, with NaN or an empty string where a label is missing."""
    x1: str = "x1"
    """The array of first views, (rows, ...)."""
    x2: str = "x2"
    """The array of second views, (rows, ...)."""


class Columns(Part):
    """Predict a group of a table's columns from the others."""

    kind: Literal["columns"] = "columns"
    hide: tuple[Column, ...] | None = Field(default=None, min_length=1)
    """The columns that make X2. By default they are chosen by `part`."""
    part: Literal["first_half", "second_half", "even", "odd"] = "second_half"
    """Which of the input columns make X2, in the file's order, unless `hide` names them."""
    max_categories: int = Field(default=50, ge=2)
    """The most frequent values of a categorical column that get a feature each."""


class TwoViews(Part):
    """Predict one array of an .npz file from the other."""

    kind: Literal["two_views"] = "two_views"
    swap: bool = False
    """Predict `x1` from `x2`."""
