"""Opens a table file of any supported format, which is told by its content."""

import csv
import io
import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.columns.cells import Cells, as_strings
from pretextlab.sources.tables import read
from pretextlab.sources.tables.delimited import Delimited
from pretextlab.sources.tables.exports.tools import as_export, of_all_users
from pretextlab.sources.tables.fasttext import FastText, is_fasttext
from pretextlab.sources.tables.files import (
    SeveralFilesError,
    is_parquet,
    open_bytes,
    unreadable_parquet,
    zipped_files,
)
from pretextlab.sources.tables.json_rows import JsonTable, is_json
from pretextlab.sources.tables.layout import Hints, detect_layout
from pretextlab.sources.tables.limits import MAX_ROW, MAX_SHEET, require_width
from pretextlab.sources.tables.names import canonical, find_column, listing, unique_names
from pretextlab.sources.tables.read import Block, TableFile, keeps_its_type
from pretextlab.sources.tables.records import Record
from pretextlab.sources.tables.text import Text


def open_table(path: Path, hints: Hints) -> TableFile:
    """Open one file, and detect whatever `hints` leave open of its format and dialect."""
    if is_parquet(path):
        return _Parquet(path)
    try:
        with open_bytes(path) as stream:
            magic = stream.read(4)
    except SeveralFilesError:
        if export := _zip_of_users(path, hints):
            return export
        raise
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return as_export(_workbook(path, hints), hints)
    # One setting serves the data and its files of labels, which may say that they are UTF-8.
    encoding = None if magic[:3] == BOM_UTF8 else hints.encoding
    return as_export(_open_text(Text(path, encoding, likely=hints.likely_text), hints), hints)


def _zip_of_users(path: Path, hints: Hints) -> TableFile | None:
    """The zip that doccano downloads, with a file for each user. None for any other."""
    files = []
    for name, content in zipped_files(path):
        if not name.endswith((".jsonl", ".json", ".csv", ".txt")):
            return None
        text = Text(path, "utf-8", content.decode("utf-8-sig", "replace"))
        if content.strip(b"[]\r\n "):  # That of a user who has confirmed no row.
            file = FastText(text) if name.endswith(".txt") else _open_text(text, hints)
            files.append(as_export(file, hints))
    export = of_all_users(files, hints)
    is_prose = all(isinstance(file, FastText) for file in files)
    return None if export and is_prose and not any(it.answers for it in export.entries) else export


def _open_text(text: Text, hints: Hints) -> TableFile:
    """Tell JSON, ARFF, fastText and delimited text apart by their first lines."""
    lines: list[str] = []
    size = 0
    with text.open() as stream:
        while len(lines) < 400 + (hints.skip_lines or 0) and (size < 200_000 or len(lines) < 30):
            lines.append(text.read(stream))
            size += len(lines[-1])
            if len(lines[-1]) > MAX_ROW:
                break
    opening = "".join(lines)
    if hints.separator is None and is_json(opening):
        return JsonTable(text, opening)
    if hints.separator is None and re.match(r"(?i)(?:\s|%[^\r\n]*+)*+@relation\s", opening):
        return _Arff(text)
    if hints.separator is None and is_fasttext(opening):
        return FastText(text)
    return Delimited(text, detect_layout(text.path, list(enumerate(filter(None, lines), 1)), hints))


def _spelt(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _workbook(path: Path, hints: Hints) -> TableFile:
    """Open the named sheet or else the largest. It is read as CSV, since it may have titles too."""
    with importing:
        from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        with open_bytes(path) as stream:
            book = load_workbook(io.BytesIO(stream.read()))
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except BaseException as error:
        # Some damage makes its Rust code panic, and that class cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{path} is no readable workbook ({error}). Save it as CSV.") from None
    # A hidden sheet serves another, as the list of a dropdown does. It is read only by name.
    shown = {it.name for it in book.sheets_metadata if it.visible == SheetVisibleEnum.Visible}
    sizes = {name: it.height * it.width * (name in shown) for name, it in sheets.items()}
    wanted = set(map(canonical, hints.names)) if hints.names_pick_sheet else set()

    def rank(name: str) -> tuple[int, int]:
        top = sheets[name].to_python(nrows=30) if wanted and sizes[name] else []
        return len(wanted & {canonical(str(cell)) for row in top for cell in row}), sizes[name]

    name = find_column(
        hints.sheet or max(sizes, key=rank, default=""), list(sheets), path, "source.sheet"
    )
    if sheets[name].height * sheets[name].width > MAX_SHEET:
        raise InputError(f"{path} has more than the limit of {MAX_SHEET:,} cells. Save it as CSV.")
    content = io.StringIO()
    content.write("\r\n" * (sheets[name].start or [0])[0])
    csv.writer(content).writerows(map(_spelt, row) for row in sheets[name].to_python())
    file = _open_text(
        Text(path, "utf-8", content.getvalue()), replace(hints, separator=",", quote='"')
    )
    file.form, file.separator, file.unit = f"sheet {name!r}", None, "row"
    if hints.sheet is None and (others := [it for it in sheets if it != name and sizes[it]]):
        file.warnings.append(f"Sheets left out (`source.sheet` picks one): {listing(others)}.")
    return file


class _Arff(TableFile):
    form, unit = "ARFF", "row"
    text: Text

    def __init__(self, text: Text) -> None:
        super().__init__(text.path, text)
        self.names = []
        self._types: list[tuple[str, str | list[str]]] = []
        next(self._records(), None)
        self.names = unique_names([name for name, _ in self._types])
        require_width(self.path, len(self.names))
        kinds = zip(self.names, self._types, strict=True)
        self.declared = {name: "category" for name, (_, kind) in kinds if isinstance(kind, list)}

    def _records(self) -> Iterator[Record]:
        with importing:
            import arff

        # The library knows no dates, which are text until their column's role is decided.
        dated = re.compile(r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""")
        lines = (dated.sub(r"\1string", line) for _, line in self.text.lines())
        try:
            content = arff.load(lines, return_type=arff.DENSE_GEN)
            self._types = content["attributes"]
            yield from enumerate((list(map(_spelt, row)) for row in content["data"]), 1)
        except (arff.ArffException, ValueError, OverflowError, IndexError) as error:
            cause = getattr(error, "message", str(error)).replace(" line %d", " some line")[:200]
            raise InputError(f"{self.path} is not valid ARFF ({cause}). Correct it.") from None


class _Parquet(TableFile):
    form, unit, drops_empty_rows = "Parquet", "row", False

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            schema = pq.read_schema(path).empty_table().flatten().schema
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise unreadable_parquet(path, error) from None
        require_width(path, len(schema))
        self.names = unique_names(schema.names)

    def _cells(self, name: str, column: Cells) -> Cells:
        """A column with its own type, or else as strings. Bytes that are no text are left empty."""
        if keeps_its_type(column.type):
            return column
        if "binary" not in str(column.type) or pa.types.is_nested(column.type):
            return as_strings(column, trim=False)
        try:
            return column.cast(pa.string()).fill_null("")
        except pa.ArrowInvalid:
            self.declared[name] = "image"
            return pa.repeat("", len(column))

    def _blocks(self) -> Iterator[Block]:
        try:
            file, start = pq.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False), 1
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            total, size = file.metadata.num_rows or 1, sum(it.total_byte_size for it in groups) or 1
            fitting = max(read.BATCH_CHARACTERS, 8 * read.CELLS_A_COLUMN * len(self.names))
            limit = min(self._batch_rows(), 1 + fitting * total // size)
            even = math.ceil(total / math.ceil(total / limit))
            for rows in file.iter_batches(even):
                rows.validate(full=True)  # The reader does not check that text is UTF-8.
                columns = list(map(self._cells, self.names, pa.table(rows).flatten().columns))
                yield pa.table(columns, [""] * len(columns)), start + np.arange(len(rows)), True
                start += len(rows)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise unreadable_parquet(self.path, error) from None
