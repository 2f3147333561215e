"""What a folder's layout says: which files are data, and which labels their paths give."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.tables.exports.tools import of_all_users
from pretextlab.sources.tables.files import in_pieces, suffix_of
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.layout import Hints, NoRowsError
from pretextlab.sources.tables.limits import MAX_FIELD, too_long
from pretextlab.sources.tables.names import canonical, listing, match, printable
from pretextlab.sources.tables.read import TableFile
from pretextlab.sources.tables.records import LABEL_TEXT, LINES, Record
from pretextlab.sources.tables.split import SIDE_FOLDERS, UNLABELLED_FOLDERS
from pretextlab.sources.tables.text import Text

_TABLES = {".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".parquet", ".pq", ".arff"}
_NO_CLASS = {*UNLABELLED_FOLDERS, "__HIVE_DEFAULT_PARTITION__"}
# Fewer files side by side are taken to hold one text a line.
_FEWEST_TEXTS = 20


def open_tables(
    given: str | Path,
    paths: Sequence[Path],
    hints: Hints,
    layout: str | None = None,
    backend: Backend = LOCAL,
) -> list[TableFile]:
    """Open `paths`, the files behind `given`: as tables of the same columns, or as one text each.

    `layout` is the setting of that name. Without it, the files' contents decide.
    """
    hints = replace(hints, separator=LINES) if layout == LINES else hints
    root = Path(given).expanduser()
    if root.is_file() and layout != "files":
        return [open_table(root, hints)]
    root = root if root.is_dir() else Path(os.path.commonpath([path.parent for path in paths]))
    if layout == "files" or (layout is None and _are_texts(root, paths, hints)):
        return [TextFiles(root, paths, hints)]
    main = max(paths, key=lambda path: (not _may_be_notes(path), path.stat().st_size))
    first, files, skipped = open_table(main, hints), [], []

    def opened(piece: range) -> list[TableFile | None]:
        return [None if paths[n] == main else _beside(first, paths[n], hints) for n in piece]

    others = chain.from_iterable(backend.map(opened, in_pieces(paths), "Opening"))
    for path, other in zip(paths, others, strict=True):
        file = first if path == main else other
        if file is None:
            skipped.append(path.name)
        else:
            files.append(file)
    # Its files all have the same rows.
    if all(file.form.startswith("doccano") for file in files) and len(files) > 1:
        files = [first := of_all_users(files, hints) or first]
    if skipped:
        first.warnings.append(
            f"Files left out as empty or as no table of these columns: {listing(skipped)}."
        )
    return [_with_partition(file, hints.names) for file in files]


def _may_be_notes(path: Path) -> bool:
    """Whether notes or settings that lie beside the data could have this extension."""
    return suffix_of(path) in (".json", ".txt")


def _beside(main: TableFile, path: Path, hints: Hints) -> TableFile | None:
    """Open another file of `main`'s folder. None if it is empty, or is notes or settings."""
    may_be_notes = _may_be_notes(path) and (
        suffix_of(path) != suffix_of(main.path) or main.form == "JSON"
    )
    try:
        file = open_table(path, hints)
    except InputError as error:
        if isinstance(error, NoRowsError) or (
            may_be_notes and suffix_of(path) != suffix_of(main.path)
        ):
            return None
        raise
    shared = set(map(canonical, file.names)) & set(map(canonical, main.names))
    fits = (
        2 * len(shared) >= len(file.names)
        if file.has_header
        else len(file.names) == len(main.names)
    )
    return file if fits or not may_be_notes else None


def _with_partition(file: TableFile, wanted: Sequence[str]) -> TableFile:
    """Add a column for each `wanted` folder NAME=VALUE of its path, as Spark writes them."""
    for folder in file.path.parent.parts:
        name, equals, value = map(unquote, folder.partition("="))
        if equals and canonical(name) in map(canonical, wanted) and not match(name, file.names):
            file.constants[name] = "" if value in _NO_CLASS else printable(value)
            file.names = [*file.names, name]
    return file


def _are_texts(root: Path, paths: Sequence[Path], hints: Hints) -> bool:
    """Whether each file is one text, and not a table or a list of texts."""
    folders = {path.parent for path in paths} - {root}
    if hints.separator or any(suffix_of(path) in _TABLES for path in paths):
        return False
    in_classes = any(
        folder.name.lower() not in SIDE_FOLDERS and "=" not in folder.name for folder in folders
    )
    if len(paths) < _FEWEST_TEXTS and not (in_classes and len(paths) > len(folders) > 1):
        return False
    shapes = {
        _shape(path, hints) for path in paths[:: max(1, len(paths) // 5)] if path.stat().st_size
    }
    return len(shapes) > 1 or None in shapes


def _shape(path: Path, hints: Hints) -> tuple[str | None, int] | None:
    """The separator and width of a file that is clearly a table."""
    try:
        file = open_table(path, replace(hints, usual_header=False))
        rows = sum(len(batch.cells) for batch in islice(file.batches(), 1))
    except InputError:
        return None
    is_table = len(file.names) > 1 and rows > (9 if file.separator == LABEL_TEXT else 2)
    return (file.separator, len(file.names)) if is_table and not any(file.counts.values()) else None


class TextFiles(TableFile):
    """One text a file: CLASS/FILE, or train/CLASS/FILE and test/CLASS/FILE."""

    form, unit = "one text a file", "file"

    def __init__(self, root: Path, paths: Sequence[Path], hints: Hints) -> None:
        super().__init__(root)
        self._hints, self._files = hints, {}
        for path in paths:
            folders = list(path.relative_to(root).parent.parts)
            side = folders.pop(0) if folders and folders[0].lower() in SIDE_FOLDERS else ""
            self._files[path] = (folders[0] if folders else None, side)
        # Lists and notes lie beside the class folders, and texts without a class may too.
        loose = [path for path, (label, _) in self._files.items() if label is None]
        if 0 < len(loose) < min(_FEWEST_TEXTS, len(paths) / 2):
            self._files = {path: it for path, it in self._files.items() if it[0] is not None}
            names = listing([path.name for path in loose])
            self.warnings.append(f"Files left out as they are in no class folder: {names}.")
        has_split = any(side.lower().startswith("test") for _, side in self._files.values())
        has_labels = any(label for label, _ in self._files.values())
        self.names = ["file", "text", "label"] if has_labels else ["file", "text"]
        self.declared = {"file": "name", "text": "text"}
        if has_split:
            self.names.append("split")
            self.declared["split"] = "split"

    def _records(self) -> Iterator[Record]:
        encodings: Counter[str] = Counter()
        for number, (path, (label, side)) in enumerate(self._files.items(), 1):
            text = Text(path, self._hints.encoding, likely=self._hints.likely_text)
            with text.open() as stream:
                content = text.read(stream, MAX_FIELD + 1)
            if len(content) > MAX_FIELD:
                raise too_long(str(path), "field")
            name = printable(path.relative_to(self.path).as_posix())
            label = "" if label is None or label.lower() in _NO_CLASS else printable(label)
            cells = {"file": name, "text": content, "label": label, "split": side}
            encodings.update(text.doubts())
            yield number, [cells[name] for name in self.names]
        self.counts += encodings
