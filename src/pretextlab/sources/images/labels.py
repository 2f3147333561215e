"""Chooses the columns that hold the images' labels and groups, and reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from pretextlab.sources.columns.numbers import Mark, marks_of, without_missing
from pretextlab.sources.dataset import GROUP, LABEL, SECOND_LABEL
from pretextlab.sources.images.attached import AttachedTable
from pretextlab.sources.images.table import ImageTable
from pretextlab.sources.tables.label_files import (
    is_ours,
    merged,
    overruled,
    readable_columns,
)
from pretextlab.sources.tables.labels import LabelColumn
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.names import NoSuchLabelError, canonical, find_column, listing, match
from pretextlab.sources.tables.predicted_labels import (
    holds_predictions,
    in_any_dialect,
    with_predictions,
)
from pretextlab.sources.tables.slips import require_no_slip
from pretextlab.sources.tables.split import SPLIT

# The columns in which a sheet shows an image.
SHOWN_IMAGES = ("image", "thumbnail")
_USUAL_LABELS = ("label", "class", "target", "category", "y")
# Portraits that stand in for Yearbook's have their labels under these names.
_DATES, _GENDERS = ("year", "born", "date"), ("gender", "sex")


class AttachedColumn(NamedTuple):
    table: AttachedTable
    name: str


@dataclass
class ImageLabels:
    """LABEL, SECOND_LABEL and GROUP, as far as the images have them."""

    values: dict[str, pa.ChunkedArray] = field(default_factory=dict)
    """A value or null for each row of the image table."""
    names: dict[str, str] = field(default_factory=dict)
    """What the user calls each column."""
    marks: list[Mark] | None = None
    """All that means "no label", if there is a column of labels."""


def role_columns(images: ImageTable) -> dict[str, AttachedColumn]:
    """The columns for SECOND_LABEL, GROUP and SPLIT: as the settings name them, or by default."""
    spec, tables, found = images.spec, images.attached, {}
    if images.own:
        defaults = images.own.roles.items()
        found = {role: AttachedColumn(images.own, name) for role, name in defaults if role != LABEL}
    wanted = {SECOND_LABEL: spec.second_label, GROUP: spec.group, SPLIT: spec.split}
    for role, name in wanted.items():
        if name is not None and tables:
            found[role] = _find(tables, name, role)
    with_split = [it for it in tables if match("split", it.columns) and not it.is_sheet]
    if spec.split is None and spec.test_fraction > 0 and with_split:
        found[SPLIT] = _find(with_split, "split", SPLIT)
    return found


def _find(tables: list[AttachedTable], name: str | int, role: str) -> AttachedColumn:
    table = next((table for table in tables if match(name, table.columns)), tables[0])
    return AttachedColumn(table, find_column(name, table.columns, table.path, f"source.{role[1:]}"))


def label_columns(images: ImageTable) -> list[AttachedColumn]:
    """The column of labels in each table that has one. Raises NoSuchLabelError if one is due."""
    if images.spec.task == "none":
        return []
    taken = ["split", *(column.name for column in role_columns(images).values())]
    found: list[AttachedColumn] = []
    for table in images.attached:
        is_same = found and match(found[0].name, table.columns)
        wanted = found[0].name if is_same else images.spec.label
        if table is not images.own and holds_predictions(table.columns):
            own = match(wanted, table.columns) if isinstance(wanted, str) else []
            cells = pa.concat_tables(batch.cells for batch in table.batches)
            wanted, doubt = with_predictions(next(iter(own), None), cells, table.path)
            images.warnings += [] if doubt in images.warnings else [doubt]
        try:
            wanted = _guessed_label(images, table, taken) if wanted is None else wanted
            if wanted is not None:
                names = readable_columns(table.columns)
                name = find_column(wanted, names, table.path, "source.label")
                found.append(AttachedColumn(table, name))
        except NoSuchLabelError:
            if table is not images.own or not images.given:
                raise
    return found


def _guessed_label(images: ImageTable, table: AttachedTable, taken: list[str]) -> str | None:
    """The column with a label's usual name, or else the only one that has no other use."""
    if LABEL in table.roles:
        return table.roles[LABEL]
    used = {canonical(name) for name in (table.key or "", *taken)}
    if table.is_sheet:
        used |= {canonical(name) for name in (images.image_column, *SHOWN_IMAGES)}
    free = [name for name in readable_columns(table.columns) if canonical(name) not in used]
    usual = (*_DATES, *_USUAL_LABELS) if images.spec.kind == "yearbook" else _USUAL_LABELS
    if name := _first_of(usual, free):
        return name
    # Beside images in Parquet, a lone column is as likely to be a caption or a size.
    if table.key is None or not free:
        return None
    if len(free) > 1:
        raise NoSuchLabelError(
            f"{table.path} has the columns {listing(table.columns)}, and it is not clear "
            "which one to predict. Name it with `--set source.label=COLUMN`."
        )
    return free[0]


def _first_of(wanted: Sequence[str], columns: list[str]) -> str | None:
    return next((name for each in wanted for name in columns if canonical(name) == each), None)


def read_labels(images: ImageTable) -> ImageLabels:
    """Join the labels and groups to the rows. Notes and warnings are added to `images`."""
    spec, labels = images.spec, ImageLabels()
    others = {} if spec.task == "none" else role_columns(images)
    if columns := label_columns(images):
        first, taken = columns[0], [column.name for column in (columns[0], *others.values())]
        cells, labels.marks = merged_labels(images, columns)
        if cells.null_count < len(cells):
            labels.values[LABEL] = _label_values(images, LABEL, columns, cells)
            labels.names[LABEL] = first.name
        free = [name for name in first.table.columns if name not in taken]
        if spec.kind == "yearbook" and (gender := _first_of(_GENDERS, free)):
            others.setdefault(SECOND_LABEL, AttachedColumn(first.table, gender))
    for role in filter(others.__contains__, (SECOND_LABEL, GROUP)):
        cells = without_missing(images.join(*others[role]), marks_of(spec.missing))
        is_guess = role == SECOND_LABEL and spec.second_label is None
        if len(cells.drop_null().unique()) >= (2 if is_guess else 1):
            if role == SECOND_LABEL:
                cells = _label_values(images, role, [others[role]], cells)
            labels.values[role], labels.names[role] = cells, others[role].name
    if LABEL not in labels.values:
        images.notes.append("The images have no labels, so psi is learned but cannot be scored.")
    elif unlabelled := labels.values[LABEL].null_count:
        images.notes.append(f"{unlabelled} images have no label, and serve the pretext only.")
    return labels


def merged_labels(
    images: ImageTable, columns: list[AttachedColumn]
) -> tuple[pa.ChunkedArray, list[Mark]]:
    """Each row's label as typed in the last table that has one, or null; and what meant none."""
    are_tags = images.spec.task == "tags"
    joined = [images.join(*column, are_tags=are_tags) for column in columns]
    for at, (table, _) in enumerate(columns):
        if holds_predictions(table.columns):
            joined[at] = in_any_dialect(joined[at], table.columns, are_tags)
    # The labels that came with the images are judged apart from those that were added.
    counts: dict[bool, LabelCounts] = {}
    for (table, name), cells in zip(columns, joined, strict=True):
        place = LabelCounts(f"{table.path}: column {name!r}")
        counts.setdefault(table is images.own, place).update(cells)
    placeholders, warnings = review_labels(counts.values(), len(images.names), images.spec)
    marks = label_marks(images.spec) + placeholders
    # A table of the user's own takes the place of a full column.
    may_replace = len(counts) == 2 and not all(is_ours(it.columns) for it in images.given)
    if may_replace and not without_missing(joined[0], marks).null_count:
        del joined[0]
    cells, differing = merged(joined, marks, images.spec)
    images.warnings += warnings
    images.notes += overruled(differing)
    return without_missing(cells, ()), marks


def _label_values(
    images: ImageTable, role: str, columns: list[AttachedColumn], cells: pa.ChunkedArray
) -> pa.ChunkedArray:
    spec, (table, name) = images.spec, columns[-1]
    task = spec.task if role == LABEL else None
    if task is None and spec.kind == "yearbook" and canonical(name) in _DATES:
        task = "numbers"
    labels = LabelColumn(name, task, spec, role == LABEL)
    batch = images.batch({name: cells}, table.path if len(columns) == 1 else None)
    labels.update(cells, batch)
    labels.decide(
        str(table.path),
        lambda profile: spec.decimal or profile.decimal([], table.separator),
        (lambda: False) if role == LABEL else None,  # No input can show a trend in the labels.
    )
    if role == LABEL and spec.check_spelling:
        typed = ((it, column.name) for column in reversed(columns) for it in column.table.batches)
        require_no_slip(labels.sizes(), str(table.path), typed)
    images.notes += labels.notes
    images.warnings += labels.warnings
    return labels.convert(cells, batch)
