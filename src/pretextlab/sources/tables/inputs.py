"""Decides which columns of a table are inputs, and converts their cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.dataset import ColumnKind
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.numbers import parse_numbers, respelled, without_missing
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import Batch


def choose_inputs(
    profiles: Mapping[str, Profile],
    text: Sequence[str] | None,
    types: Mapping[str, ColumnKind],
    place: str,
) -> tuple[dict[str, ColumnKind], list[str]]:
    """The input columns with their kinds, and notes on the others."""
    if text:
        return dict.fromkeys(text, "text"), []
    left_out: dict[str, list[str]] = {}
    usable, prose = [], []
    for name, profile in profiles.items():
        if name in types:
            usable.append(name)
        elif not profile.filled:
            left_out.setdefault("empty", []).append(name)
        elif profile.is_prose:
            prose.append(name)
        elif profile.names_rows:
            left_out.setdefault("identifiers (`source.types` keeps one)", []).append(name)
        else:
            usable.append(name)
    # People's names and addresses have a few words too, so short text yields to a real table.
    is_text = len(usable) < 2 or any(profiles[name].words >= 6 for name in prose)
    inputs: dict[str, ColumnKind]
    if prose and text is None and is_text:
        inputs = dict.fromkeys(prose, "text")
        left_out["not text (`source.text: []` uses them instead)"] = usable
    else:
        inputs = {name: types.get(name) or _kind(profiles[name]) for name in usable}
        left_out["text (`source.text` uses it instead)"] = prose
        if len(inputs) < 2:
            raise InputError(
                f"{place} has no column of prose, and {len(inputs)} of numbers or categories; "
                "a pretext needs two. Name a text column with --text (`source.text`), or check "
                "`source.separator`."
            )
    return inputs, [f"Left out as {why}: {listing(it)}." for why, it in left_out.items() if it]


def _kind(profile: Profile) -> ColumnKind:
    if profile.is_mostly_numeric:
        raise InputError(
            f"{profile.examples['word']} among numbers. Correct it, add it to `source.missing`, "
            "or set the column to `category` in `source.types`."
        )
    return "number" if profile.is_numeric else "category"


def convert(batch: Batch, inputs: Mapping[str, ColumnKind], reader: Mapping[str, Any]) -> pa.Table:
    """Text stays as it is, numbers become float64, and categories lose their letter case."""
    columns = {}
    for name, kind in inputs.items():
        cells = batch.cells[name]
        if kind in ("number", "category"):
            cells = without_missing(cells, reader["missing"])
        if kind == "number":
            cells = to_numbers(cells, reader["decimals"][name], name, batch)
        elif kind == "category":
            cells = pc.utf8_lower(respelled(cells))
        columns[name] = cells
    return pa.table(columns)


def to_numbers(cells: Any, decimal: str, name: str, batch: Batch) -> Any:
    values, row = parse_numbers(cells, decimal)
    if row >= 0:
        raise InputError(
            f"{batch.place(row)}: column {name!r} holds {cells[row].as_py()[:40]!r}, which is no "
            f"number with the decimal mark {decimal!r}. Correct it, or leave it empty."
        )
    return values
