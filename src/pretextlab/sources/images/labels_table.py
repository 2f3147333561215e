"""Labels, groups and the split, from the tables that describe the images."""

from collections.abc import Sequence
from typing import Any

from pretextlab.errors import InputError
from pretextlab.sources.dataset import GROUP, LABEL, SECOND_LABEL
from pretextlab.sources.images.catalog import Catalog, Value
from pretextlab.sources.images.image_table import ImageTable
from pretextlab.sources.images.source import ImageSource, Yearbook
from pretextlab.sources.tables.label_files import overruled
from pretextlab.sources.tables.labels import LabelColumn
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.names import NoSuchLabelError, canonical, find_column, listing, match
from pretextlab.sources.tables.numbers import marks_of, without_missing
from pretextlab.sources.tables.split import named_test_rows

_USUAL_LABELS = ("label", "class", "target", "category", "y")
_DATES, _GENDERS = ("year", "born", "date"), ("gender", "sex")

_Column = tuple[ImageTable, str]


def add_tables(
    catalog: Catalog, own: ImageTable | None, given: list[ImageTable], spec: ImageSource
) -> None:
    """`own` came with the images. The labels of the `given` tables are laid over its own."""
    tables = [own, *given] if own else given
    for table in tables:
        catalog.notes += table.notes
        catalog.warnings += table.warnings
    wanted = {SECOND_LABEL: spec.second_label, GROUP: spec.group, "@split": spec.split}
    others = {role: _named(tables, name, role) for role, name in wanted.items() if name is not None}
    if spec.split is None and spec.test_fraction > 0:
        marked = [t for t in tables if match("split", t.columns) and not t.by_row_id]
        others |= {"@split": _named(marked, "split", "@split")} if marked else {}
    taken = [name for _, name in others.values()]
    if split := others.pop("@split", None):
        table, name = split
        marks = (mark for b in table.batches for mark in named_test_rows(b.cells[name], name, b))
        catalog.test = {it for it, mark in zip(table.images, marks, strict=True) if it and mark}
        catalog.keeps_test_apart = spec.split is not None or table.key is None
    if spec.task == "none":
        return
    if labels := _label_columns(own, given, ["split", *taken], spec):
        spec = _with_placeholders(catalog, labels, own, spec)
        if len(labels) > 1 and labels[0][0] is own and not all(it.by_row_id for it in given):
            # A table of the user's own takes the place of a full column.
            is_full = not any(cells.null_count for cells in _cells(labels[0], LABEL, spec))
            labels = labels[1:] if is_full else labels
        catalog.label_column = labels[0][1]
        _add(catalog, LABEL, labels, spec)
        free = [name for name in labels[0][0].columns if name not in (labels[0][1], *taken)]
        if isinstance(spec, Yearbook) and (gender := _first(_GENDERS, free)):
            others.setdefault(SECOND_LABEL, (labels[0][0], gender))
    for role, column in others.items():
        _add(catalog, role, [column], spec)
    if LABEL not in catalog.columns:
        catalog.notes.append("The images have no labels, so psi is learned but cannot be scored.")


def _named(tables: list[ImageTable], name: str | int, role: str) -> _Column:
    table = next((table for table in tables if match(name, table.columns)), tables[0])
    return table, find_column(name, table.columns, table.place, f"source.{role[1:]}")


def _label_columns(
    own: ImageTable | None, given: list[ImageTable], taken: list[str], spec: ImageSource
) -> list[_Column]:
    found: list[_Column] = []
    for table in [own, *given] if own else given:
        wanted = found[0][1] if found and match(found[0][1], table.columns) else spec.label
        try:
            name = _label_column(table, wanted, taken, spec)
        except NoSuchLabelError:
            if table is own and given:
                continue
            raise
        found += [(table, name)] if name else []
    return found


def _with_placeholders(
    catalog: Catalog, columns: list[_Column], own: ImageTable | None, spec: ImageSource
) -> ImageSource:
    """The settings, with all that means "no label" in these columns."""
    places: dict[bool, LabelCounts] = {}
    for table, name in columns:
        counts = places.setdefault(table is own, LabelCounts(f"{table.place}: column {name!r}"))
        for batch in table.batches:
            counts.update(batch.cells[name])
    further, warnings = review_labels(places.values(), len(catalog.names), spec)
    catalog.warnings += warnings
    return spec.model_copy(update={"missing_labels": (*label_marks(spec), *further)})


def _label_column(
    table: ImageTable, wanted: str | int | None, taken: list[str], spec: ImageSource
) -> str | None:
    if wanted is None:
        others = {canonical(name) for name in (table.key or "", *taken)}
        free = [name for name in table.columns if canonical(name) not in others]
        wanted = _first(_DATES * isinstance(spec, Yearbook) + _USUAL_LABELS, free)
        # Beside the images themselves, a lone column is as likely to be a caption or a size.
        if wanted is None and (table.key is None or not free):
            return None
        if wanted is None and len(free) > 1:
            raise NoSuchLabelError(
                f"{table.place} has the columns {listing(table.columns)}, and it is not clear "
                "which one to predict. Name it with `--set source.label=COLUMN`."
            )
        wanted = wanted or free[0]
    return find_column(wanted, table.columns, table.place, "source.label")


def _first(wanted: Sequence[str], columns: list[str]) -> str | None:
    return next((name for each in wanted for name in columns if canonical(name) == each), None)


def _cells(column: _Column, role: str, spec: ImageSource) -> list[Any]:
    """For each batch, with null where a value is missing."""
    table, name = column
    missing = label_marks(spec) if role == LABEL else marks_of(spec.missing)
    return [without_missing(batch.cells[name], missing) for batch in table.batches]


def _add(catalog: Catalog, role: str, columns: list[_Column], spec: ImageSource) -> None:
    name, cells = columns[0][1], [_cells(column, role, spec) for column in columns]
    distinct = {cell for table in cells for batch in table for cell in batch.to_pylist()} - {None}
    is_guess = role == SECOND_LABEL and spec.second_label is None
    if len(distinct) < (2 if is_guess else 1):
        return
    if role != GROUP:
        cells = _as_labels(catalog, role, columns, cells, spec)
    values: dict[str, Value] = {}
    for column, batches in zip(columns, cells, strict=True):
        found = _by_image(column, [value for batch in batches for value in batch.to_pylist()])
        catalog.warnings += overruled(sum(values.get(it, new) != new for it, new in found.items()))
        values |= found
    catalog.add(role, name, values)


def _as_labels(
    catalog: Catalog, role: str, columns: list[_Column], cells: list[list[Any]], spec: ImageSource
) -> list[list[Any]]:
    (last, name), task = columns[-1], spec.task if role == LABEL else None
    if task is None and isinstance(spec, Yearbook) and canonical(name) in _DATES:
        task = "numbers"
    labels = LabelColumn(name, task, spec.keep_case)
    tables = [
        list(zip(some, table.batches, strict=True))
        for some, (table, _) in zip(cells, columns, strict=True)
    ]
    for some, batch in (pair for pairs in tables for pair in pairs):
        labels.update(some, batch)
    labels.rows = len(catalog.names)
    labels.settle(
        last.place,
        lambda found: spec.decimal or found.decimal([], last.separator),
        (lambda: False) if role == LABEL else None,
    )
    catalog.notes += labels.notes
    catalog.warnings += labels.warnings
    return [[labels.convert(*pair) for pair in pairs] for pairs in tables]


def _by_image(column: _Column, values: list[Value]) -> dict[str, Value]:
    table, name = column
    found: dict[str, Value] = {}
    rows = ((batch, row) for batch in table.batches for row in range(len(batch.cells)))
    for image, value, (batch, row) in zip(table.images, values, rows, strict=True):
        if image and value is not None and found.setdefault(image, value) != value:
            raise InputError(
                f"{batch.place(row)} gives {image} the {name} {value!r}, and an earlier row "
                f"gives it {found[image]!r}. Keep one row for each image."
            )
    return found
