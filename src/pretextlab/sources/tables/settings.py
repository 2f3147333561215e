"""The settings of the sources `table` and `arrays`, apart from the code that reads them."""

from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import Field, JsonValue, SerializerFunctionWrapHandler, model_serializer

from pretextlab.errors import InputError
from pretextlab.sources.base import Reader, TagSeparator
from pretextlab.sources.columns.dates import DateOrder
from pretextlab.sources.columns.numbers import MISSING
from pretextlab.sources.tables.files import table_files
from pretextlab.sources.tables.names import Column

Role: TypeAlias = Literal["number", "category", "text", "vector", "date", "duration", "identifier"]


class _Labelled(Reader):
    path: str
    """The data. A table may be a file, a folder or a glob."""
    label: Column | None
    split: Column | None = None
    """The column that says `train`, `validation` or `test`. By default test rows are drawn."""
    group: Column | None = None
    """The column whose rows stay on one side of the split, such as an author or a patient."""
    latent: Column | None = None
    """A column of finer classes to condition on, for `pairing: {given: latent}`."""
    test_fraction: float = Field(default=0.25, ge=0, lt=1)
    """The share of the labelled rows that is drawn for testing, up to 50,000 rows. It may be 0."""
    task: Literal["classes", "numbers", "tags"] | None = None
    """What the labels are. By default their values decide."""
    tag_separator: TagSeparator = None
    """What parts the tags in a cell, or a list of such marks. By default it is detected."""
    label_before: str | None = Field(default=None, min_length=1)
    """Keep the part of each label before this text: `:` turns `LOC:city` into `LOC`."""
    keep_case: bool = False
    """Keep labels apart that differ only in letter case."""
    check_spelling: bool = True
    """Stop at a rare label that looks like a frequent one mistyped."""
    missing: tuple[str | int | float, ...] = MISSING
    """Values that mean "missing", besides an empty cell. Letter case does not matter."""
    missing_labels: tuple[str | int | float, ...] | None = None
    """All labels that mean "no label". By default those of `missing`, and clear placeholders."""

    @property
    def names_label(self) -> bool:
        """Whether the label's column was asked for, and so must exist."""
        return self.label is not None and "label" in self.model_fields_set

    @model_serializer(mode="wrap")
    def _leave_label_open(self, serialize: SerializerFunctionWrapHandler) -> JsonValue:
        # Written out, the default would become a column that must exist.
        settings: dict[str, JsonValue] = serialize(self)
        if "label" not in self.model_fields_set:
            settings.pop("label", None)
        return settings


class TableSettings(_Labelled):
    kind: Literal["table"] = "table"
    label: Column | None = "label"
    """The column to predict, which may be mostly empty. If it is not named, it need not exist."""
    text: Column | tuple[Column, ...] | None = None
    """The column or columns of text. By default prose is detected; `[]` means there is none."""
    labels: str | list[str] | None = None
    """Other files that hold the label column: a file, a glob or a list of them."""
    key: Column | None = None
    """The column that names a row, in both files. By default the one column that they share.
    For a sheet whose cells and ids disagree, the column to believe."""
    test: str | None = None
    """A file, folder or glob of test rows with the same columns."""
    ignore: tuple[Column, ...] = ()
    """Columns that are not inputs."""
    keep: tuple[Column, ...] = ()
    """Columns that stay inputs although only the labelled rows have them."""
    mixed: bool = False
    """Use text and the other columns together. Without it, one of the two is left out."""
    types: dict[Column, Role] | Literal["number"] = Field(default_factory=dict)
    """The role of a column, where the detected one is wrong. `number` alone is for all."""
    layout: Literal["table", "lines", "files"] | None = None
    """What a row is: a row of a table, a whole line, or a whole file."""
    sheet: str | None = None
    """The sheet of a workbook. By default the largest."""
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between fields. A space stands for any run of blanks."""
    quote: Literal['"', "'"] | None = None
    """The mark around a field that holds the separator."""
    header: bool | None = None
    """Whether the first row of the table names the columns."""
    header_rows: int | None = Field(default=None, ge=1, le=20)
    """How many rows the header has. A survey's export has two or three."""
    skip_lines: int | None = Field(default=None, ge=0)
    """The number of lines above the table."""
    encoding: str | None = None
    """A Python codec name. By default chardet detects it. New files are detected on their own."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for files where a value such as 1,234 could be read either way."""
    date_order: DateOrder | None = None
    """Whether 03/04/2024 starts with its day or its month, for files where no date shows it."""

    def data_test_and_label_files(self) -> tuple[list[Path], list[Path], list[Path]]:
        """The files of `path`, `test` and `labels`. The last two may lie in the data's folder."""
        test = table_files(self.test) if self.test else []
        given = [self.labels] if isinstance(self.labels, str) else self.labels or []
        labels = [file for path in given for file in table_files(path)]
        others = {file.resolve() for file in test + labels}
        data = [file for file in table_files(self.path) if file.resolve() not in others]
        if not data:
            raise InputError(
                f"{self.path} is also `source.test` or `source.labels`. Give two files."
            )
        return data, test, labels


class ArraysSettings(_Labelled):
    kind: Literal["arrays"] = "arrays"
    label: Column | None = "y"
    """The array of labels, with NaN or an empty string where one is missing. `null` reads none."""
    x1: str = "x1"
    """The array of first views, (rows, ...)."""
    x2: str = "x2"
    """The array of second views, (rows, ...)."""
