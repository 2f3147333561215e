"""Finds the rows of the data that an export's labels are for, by the cells that both have."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.tables.exports.table import Export, HeldTable
from pretextlab.sources.tables.names import Column, listing, match
from pretextlab.sources.tables.read import TableFile, aligned
from pretextlab.sources.tables.records import Record
from pretextlab.sources.tables.row_ids import ROW_ID


def as_sheet(
    export: Export, files: Sequence[TableFile], data: TableFile, key: Column | None
) -> TableFile:
    """The labels of `export`, each beside the ROW_ID of its row in `files`.

    `data` is the one of `files` that has all columns.
    """
    if match(ROW_ID, export.names) and not match(ROW_ID, data.names):
        return export
    batches = list(export.batches(keep_empty=True))
    given = pa.concat_tables(batch.cells for batch in batches)
    numbers = np.concatenate([batch.numbers for batch in batches]).tolist()
    shared = _shared_columns(export, given, data, key)
    keys = _keys([given[name] for name in shared])
    labels: dict[str, dict[str, int]] = {}
    for number, cells, label in zip(
        numbers, keys.to_pylist(), given[export.names[-1]].to_pylist(), strict=True
    ):
        if label:
            labels.setdefault(cells, {}).setdefault(label, number)

    rows, found, start = list[Record](), set[str](), 0
    for file in files:
        for batch in aligned(file, data.names, data.names):
            own = _keys([batch.cells[name] for name in shared.values()])
            at = np.flatnonzero(pc.is_in(own, pa.array(labels, "string")))
            ids = (start + batch.positions[at]).tolist()
            for name in match(ROW_ID, data.names):
                ids = batch.cells[name].take(at).to_pylist()
            for row_id, cells in zip(ids, own.take(at).to_pylist(), strict=True):
                found.add(cells)
                if len(labels[cells]) == 1:
                    rows += [(line, [str(row_id), label]) for label, line in labels[cells].items()]
        start += file.n_rows

    sheet = HeldTable(export, [ROW_ID, export.names[-1]], rows or [(0, ["0", ""])])
    lost = [min(lines.values()) for cells, lines in labels.items() if cells not in found]
    if lost:
        said = (
            f"{export.path}, {export.unit} {lost[0]}: no row of the data has the same "
            f"{listing([*shared.values()])}. {len(lost):,} labels are like this. Give the data as "
            "it was imported, or set `source.key` to a column that names the rows in both."
        )
        if not found:
            raise InputError(said)
        sheet.warnings.append(said)
    if unclear := [list(lines.values()) for lines in labels.values() if len(lines) > 1]:
        sheet.warnings.append(
            f"{export.path}, {export.unit}s {unclear[0][0]} and {unclear[0][1]} give equal rows "
            f"different labels, so they get none. {len(unclear):,} rows are like this."
        )
    return sheet


def _shared_columns(
    export: Export, given: pa.Table, data: TableFile, key: Column | None
) -> dict[str, str]:
    """The data's name for each column of the export that rows are matched on."""
    names = [name for name in data.names if not match(export.names[-1], [name])]
    shared = {
        name: found[0]
        for name in export.names[:-1]
        if (found := match(name, names)) and (name in names or not name.isdecimal())
    }
    for wanted in (key, ROW_ID):
        for own in [] if wanted is None else match(wanted, data.names):
            if keyed := {name: own for name in shared if shared[name] == own}:
                return keyed
    # The tools call any text so. The data's is the column that has the most of these texts.
    if "text" in export.names and "text" not in shared and (first := next(data.batches(), None)):
        texts = _keys([given["text"]]).combine_chunks()
        counts = {
            name: pc.sum(pc.is_in(_keys([first.cells[name]]).unique(), texts)).as_py()
            for name in names
        }
        shared |= {"text": max(counts, key=counts.__getitem__)} if counts else {}
    if not shared:
        raise InputError(
            f"{export.path} shares no column with {data.path}: it has {listing(export.names)}, and "
            f"{export.tool}'s own ids name no row. Give the two the same names, or fit on the "
            "export itself."
        )
    return shared


def _keys(columns: Sequence[Cells]) -> Cells:
    """Each row's cells as one string, in a form that an import and an export leave alone."""

    def plain(cells: Cells) -> Cells:
        cells = pc.replace_substring(cells, "\r", "")
        cells = pc.replace_substring_regex(cells, r"^(-?)0*(\d+)(\.0*|(\.\d*[1-9])0*)?$", r"\1\2\4")
        is_flag = pc.match_substring_regex(cells, "^(?i:true|false)$")
        return pc.if_else(is_flag, pc.utf8_lower(cells), cells)

    return pc.binary_join_element_wise(*map(plain, columns), "\0")
