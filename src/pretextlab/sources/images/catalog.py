"""What is known about each image before it is decoded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from posixpath import commonpath, dirname

import numpy as np
import pyarrow as pa

from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.files import Files
from pretextlab.sources.tables.labels import Labels
from pretextlab.sources.tables.read import Batch
from pretextlab.spec.images import ImageSource

Value = str | float | None
_UNLABELLED = {"unlabelled", "unlabeled", "unsup"}
_SIDES = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}


@dataclass
class Catalog:
    title: str
    names: list[str]
    columns: dict[str, dict[str, Value]] = field(default_factory=dict)
    """Each reserved column, as the value for each image that has one."""
    label_names: dict[str, str] = field(default_factory=dict)
    test: set[str] = field(default_factory=set)
    """The images that a split column or a folder marks for testing."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, column: str, name: str, values: dict[str, Value]) -> None:
        if known := {image: value for image, value in values.items() if value is not None}:
            self.columns[column], self.label_names[column] = dict(known), name


def from_folders(files: Files, spec: ImageSource) -> Catalog:
    """Classes from `[train|test/]CLASS/...`, or no labels if there are not two such folders."""
    catalog = Catalog(files.path.name, files.images)
    classes = {
        name: folders[0] for name, folders in _below_the_split(files.images).items() if folders
    }
    classes = {name: label for name, label in classes.items() if label.lower() not in _UNLABELLED}
    if spec.task == "none" or len(set(classes.values())) < 2:
        catalog.notes.append("The images have no labels, so psi is learned but cannot be scored.")
        return catalog
    cells = pa.array([label.encode(errors="replace").decode() for label in classes.values()])
    batch = Batch(pa.table({"folder": cells}), files.path, np.arange(len(cells)) + 1, "image")
    labels = Labels("folder", spec.task, keep_case=True)
    labels.update(cells, batch)
    labels.settle(str(files.path), lambda profile: spec.decimal or ".")
    values = labels.convert(cells, batch).to_pylist()
    catalog.add(LABEL, "folder", dict(zip(classes, values, strict=True)))
    catalog.notes += [
        "Labels are the folders' names (`source.task: none` reads none).",
        *labels.notes,
    ]
    return catalog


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
