"""Tells which labelling tool wrote a table, if any did."""

from collections.abc import Iterator, Sequence
from itertools import chain

from pretextlab.sources.tables.exports import doccano, label_studio, prodigy
from pretextlab.sources.tables.exports.entries import Row
from pretextlab.sources.tables.exports.table import Export
from pretextlab.sources.tables.fasttext import FastText
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.read import TableFile

_TOOLS = (
    ("Prodigy", prodigy.is_prodigy, prodigy.prodigy_entries),
    ("Label Studio", label_studio.has_tasks, label_studio.task_entries),
    ("Label Studio", label_studio.has_annotations, label_studio.annotation_entries),
    ("doccano", doccano.is_doccano, doccano.doccano_entries),
)


def as_export(file: TableFile, hints: Hints) -> TableFile:
    """The flat table that `file` stands for if it is an export, and else the file itself."""
    for tool, wrote, entries in _TOOLS:
        if wrote(file, hints) and (rows := list(_rows(file))):
            return Export(file, tool, entries(rows, hints), hints)
    # As labels, these lines have only their texts to find their rows by.
    return (hints.data_columns and of_all_users([file], hints)) or file


def of_all_users(files: Sequence[TableFile], hints: Hints) -> Export | None:
    """One table for doccano's files of all rows, one for each user. None for any other files."""
    entries = []
    for file in files:
        if isinstance(file, FastText):
            entries.append(list(doccano.doccano_entries(list(_rows(file)), hints)))
        elif isinstance(file, Export) and file.tool == "doccano":
            entries.append(file.entries)
        else:
            return None
    return Export(files[0], "doccano", chain(*entries), hints) if any(entries) else None


def _rows(file: TableFile) -> Iterator[Row]:
    for batch in file.batches():
        yield from zip(batch.numbers.tolist(), batch.cells.to_pylist(), strict=True)
