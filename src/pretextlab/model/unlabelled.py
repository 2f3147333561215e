"""`predict --only-unlabelled`: what a fit knows of the rows that have a label already."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import yaml

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.model.predictor import Predictor
from pretextlab.sources.columns.numbers import MISSING, marks_of
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.source import Images
from pretextlab.sources.tables.current_labels import labelled_lines
from pretextlab.sources.tables.files import table_files
from pretextlab.sources.tables.layout import USUAL_LABEL
from pretextlab.sources.tables.selection import LabelRule, Selection
from pretextlab.sources.tables.source import Table
from pretextlab.sources.tables.source_table import SourceTable
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store
from pretextlab.urls import as_path, is_url


def without_labelled(
    selection: Selection, predictor: Predictor, model: Path | None, place: str | Path
) -> Selection:
    """Leave out the rows at `place` that have a label. `model` is the predictor's folder."""
    info, source = predictor.info, _source_beside(model)
    classes = {str(name).lower() for name in predictor.classes or ()}
    marks = info.missing_labels
    if marks is None or source is None:  # An estimator told its labels apart before they were read.
        usual = map(str, [*MISSING, *(marks or ()), *(predictor.missing_labels or ())])
        marks = marks_of(mark for mark in usual if mark.lower() not in classes)
    column = info.label_names.get(LABEL, USUAL_LABEL)
    rule = LabelRule(column, marks, classes, predictor.task == "tags")
    labelled: dict[str, Array] = {}
    with Copies(Store()) as copies:
        if info.modality == "image":
            labelled[""] = _labelled_images(predictor, rule, source, place, copies)
        elif isinstance(source, Table) and source.labels and _is_data_of(source, place):
            labelled = labelled_lines(SourceTable(source.on_this_machine(copies)), marks)
    return replace(selection, rule=rule, labelled=labelled)


def _source_beside(model: Path | None) -> Table | Images | None:
    """The source of the run that the model lies in. A model holds no path of its own."""
    if model is None or not (spec := model.with_name("spec.yaml")).is_file():
        return None
    source = yaml.safe_load(spec.read_text(encoding="utf-8")).get("source") or {}
    if source.get("kind") == "images":
        return Images.model_validate(source)
    return Table.model_validate(source) if source.get("kind") == "table" else None


def _is_data_of(source: Table, place: str | Path) -> bool:
    """Whether `place` is the source's data, or some of its files."""
    if is_url(place) or is_url(source.path):
        return str(place).rstrip("/") == source.path.rstrip("/")
    try:
        own = {file.resolve() for file in table_files(source.path)}
    except InputError:  # It has gone since the fit.
        return False
    return {file.resolve() for file in table_files(as_path(place))} <= own


def _labelled_images(
    predictor: Predictor,
    rule: LabelRule,
    source: Table | Images | None,
    place: str | Path,
    copies: Copies,
) -> Array:
    """Their positions among all images at `place`."""
    with importing:  # Late, since they import Pillow.
        from pretextlab.sources.images.labels import label_columns, merged_labels
        from pretextlab.sources.images.table import images_root, open_image_table
        from pretextlab.sources.sheets import allowing_no_labels

    path, is_own = copies.path(place), False
    # Folders have no name for their labels that a table would know them by.
    named = None if rule.column == "folder" else rule.column
    given = Images.model_validate({"path": path, "label": named, "missing_labels": rule.marks})
    if isinstance(source, Images) and (str(place) == str(source.path) or not is_url(source.path)):
        root = images_root(source.model_copy(update={"path": copies.path(str(source.path))}))
        if is_own := root.resolve() == path.resolve():
            given = source.on_this_machine(copies)
    with open_image_table(allowing_no_labels(given)) as images:
        if not (columns := label_columns(images)):
            return np.zeros(0, np.int64)
        labels = merged_labels(images, columns)[0].fill_null("")
    has_label = rule.has_label(labels)
    # The folders of other images, or a column that was guessed, may as well be days or cameras.
    if not is_own and (columns[0].table.roles or not named) and predictor.classes:
        has_label &= [label.lower() in rule.classes for label in labels.to_pylist()]
    labelled = set(compress(images.names, has_label))
    return np.flatnonzero([name in labelled for name in images.files.images])
