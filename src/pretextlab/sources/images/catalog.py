"""What is known about each image before it is decoded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import commonpath, dirname
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.files import Files
from pretextlab.sources.images.source import ImageSource
from pretextlab.sources.tables.labels import LabelColumn
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.numbers import without_missing
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.source import MISSING

Value = str | float | None
_UNLABELLED = {"unlabelled", "unlabeled", "unsup"}
_SIDES = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}


@dataclass
class Catalog:
    title: str
    names: list[str]
    order: list[str] | None = None
    """The names as the source lists them, where that differs."""
    label_column: str | None = None
    """Of the table that has one, even if it is empty."""
    columns: dict[str, dict[str, Value]] = field(default_factory=dict)
    """Each reserved column, as the value for each image that has one."""
    label_names: dict[str, str] = field(default_factory=dict)
    test: set[str] = field(default_factory=set)
    """The images that a split column or a folder marks for testing."""
    keeps_test_apart: bool = False
    """Whether those stay out of training even where they have no label."""
    drawn_split: bool = False
    """Whether `test_fraction` decided the test images."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, column: str, name: str, values: dict[str, Value]) -> None:
        if known := {image: value for image, value in values.items() if value is not None}:
            self.columns[column], self.label_names[column] = dict(known), name


def from_folders(files: Files, spec: ImageSource) -> Catalog:
    """Classes from `[train|test/]CLASS/...`, or no labels if there are not two such folders."""
    catalog = Catalog(files.path.name, files.images)
    classes = folder_classes(files.images)
    batch = folder_rows(classes, "folder", files.path)
    cells = batch.cells["folder"]
    is_sorted = spec.task != "none" and len(set(classes.values())) > 1
    if is_sorted:
        cells, catalog.warnings = without_placeholders(cells, len(files.images), spec)
    if not is_sorted or cells.null_count == len(cells):
        catalog.notes.append("The images have no labels, so psi is learned but cannot be scored.")
        return catalog
    labels = LabelColumn("folder", spec.task, keep_case=True)
    labels.update(cells, batch)
    labels.rows = len(files.images)
    labels.settle(str(files.path), lambda profile: spec.decimal or ".", lambda: False)
    values = labels.convert(cells, batch).to_pylist()
    catalog.add(LABEL, "folder", dict(zip(classes, values, strict=True)))
    catalog.notes += [
        "Labels are the folders' names (`source.task: none` reads none).",
        *labels.notes,
    ]
    catalog.warnings += labels.warnings
    return catalog


def without_placeholders(folders: Any, images: int, spec: ImageSource) -> tuple[Any, list[str]]:
    """Null for a folder such as `TODO` or `-1` that holds the images without a label. Warnings."""
    if spec.missing == MISSING:  # No program writes these as folders, so one called NA is a class.
        spec = spec.model_copy(update={"missing": tuple(_UNLABELLED)})
    counts = LabelCounts(f"{spec.path}: the column of folders' names")
    counts.update(folders)
    further, warnings = review_labels([counts], images, spec)
    return without_missing(folders, label_marks(spec) + further), warnings


def folder_classes(names: Sequence[str]) -> dict[str, str]:
    """For each image that is in a class's folder."""
    folders = {name: path[0] for name, path in _below_the_split(names).items() if path}
    return {name: label for name, label in folders.items() if label.lower() not in _UNLABELLED}


def folder_rows(classes: dict[str, str], column: str, path: Path) -> Batch:
    cells = [label.encode(errors="replace").decode() for label in classes.values()]
    positions = np.arange(len(cells))
    return Batch(
        pa.table({column: pa.array(cells, "string")}), path, positions + 1, positions, "image"
    )


def in_test_folders(names: Sequence[str]) -> set[str]:
    """The images under `test/`, where that stands beside `train/`."""
    folders = _below_the_root(names)
    if not _is_split(folders):
        return set()
    return {name for name, path in folders.items() if path and path[0].lower().startswith("test")}


def _below_the_root(names: Sequence[str]) -> dict[str, list[str]]:
    """Each image's folders, less those that all images share."""
    root = commonpath([dirname(name) for name in names])
    depth = root.count("/") + bool(root)
    return {name: name.split("/")[depth:-1] for name in names}


def _is_split(folders: dict[str, list[str]]) -> bool:
    tops = {path[0].lower() for path in folders.values() if path}
    return bool(tops & {"train", "training"}) and tops <= _SIDES | _UNLABELLED


def _below_the_split(names: Sequence[str]) -> dict[str, list[str]]:
    folders = _below_the_root(names)
    if not _is_split(folders):
        return folders
    return {name: path[1:] for name, path in folders.items() if path and path[0].lower() in _SIDES}
