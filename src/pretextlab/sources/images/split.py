"""Which images train, validate and test, and the order in which they are stored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import generator
from pretextlab.sources.classes import group_codes
from pretextlab.sources.dataset import GROUP, LABEL, Split
from pretextlab.sources.images.files import is_image
from pretextlab.sources.images.folders import in_side_folders
from pretextlab.sources.images.labels import ImageLabels, role_columns
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.images.table import ImageTable
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.split import SPLIT, TEST, VALIDATION, RandomSplit, named_sides
from pretextlab.sources.tables.text import Text


@dataclass(frozen=True)
class ImageSplit:
    rows: dict[Split, Array]
    """The rows of the image table on each side, shuffled so that any part is a fair sample."""
    is_drawn: bool
    """Whether `test_fraction` decided it, and not the data."""


def split_images(images: ImageTable, labels: ImageLabels, seed: int) -> ImageSplit:
    """Split by list files, else as the data says, else at random. Adds notes to `images`."""
    # In the files' order, so that sorting a table of labels changes nothing.
    row_of = {name: row for row, name in enumerate(images.names)}
    rows = np.array([row_of[name] for name in images.files.images if name in row_of], np.int64)
    labelled = np.zeros(len(rows), bool)
    if LABEL in labels.values:
        labelled = np.asarray(labels.values[LABEL].is_valid())
    kept, tested = _listed_sides(images)
    validated, is_drawn = np.zeros(len(rows), bool), False
    if tested.any():
        images.notes.append("The split is that of the list files.")
    else:
        validated, tested = _marked(images, labelled)
        if tested.any() or images.spec.split is not None:
            images.notes.append("The test images are those that the data marks as `test`.")
        else:
            # Where only the validation images have labels, the test images must be among them.
            others = labelled & ~validated if (labelled & ~validated).any() else labelled
            tested, is_drawn = _drawn(images, labels, rows[others[rows]], seed), True
    if GROUP in labels.values:
        groups = labels.values[GROUP]
        train, test = (
            groups.filter(kept & side).drop_null().unique() for side in (~tested, tested)
        )
        if shared := len(test.filter(pc.is_in(test, train))):
            images.warnings.append(
                f"The given split puts {shared} values of {labels.names[GROUP]!r} on both sides, "
                "which may flatter the scores."
            )
    order = generator(seed, "order").permutation(rows[kept[rows]])
    sides: dict[Split, Array] = {
        "train": ~tested & ~validated,
        "validation": ~tested & validated,
        "test": tested & labelled,
    }
    return ImageSplit({side: order[chosen[order]] for side, chosen in sides.items()}, is_drawn)


def _marked(images: ImageTable, labelled: Array) -> tuple[Array, Array]:
    """Two masks (n,): the rows that a split column or a folder marks for validation and testing."""
    validated = tested = np.zeros(len(labelled), bool)
    if column := role_columns(images).get(SPLIT):
        cells = images.join(*column)
        validated, tested = named_sides(
            cells, column.name, images.batch({SPLIT: cells}, column.table.path)
        )
        # With a column that was asked for, or in Parquet, even unlabelled test images never train.
        if images.spec.split is not None or column.table.key is None:
            return validated, tested
    if not validated.any():
        validated = _among(images, in_side_folders(images.names, VALIDATION))
    if not tested.any() and images.spec.test_fraction > 0:
        tested = _among(images, in_side_folders(images.names, TEST))
    return validated, tested & labelled


def _drawn(images: ImageTable, labels: ImageLabels, labelled: Array, seed: int) -> Array:
    """(n,), true for whole groups that hold about `test_fraction` of the `labelled` rows."""
    spec, count = images.spec, len(images.names)
    groups = group_codes(pa.table(labels.values))
    groups = np.arange(count) if groups is None else groups
    # A group's key is its place in a shuffle of the labelled groups. Other groups always train.
    in_order_of_appearance = np.array(list(dict.fromkeys(groups[labelled].tolist())), np.int64)
    shuffled = generator(seed, "split").permutation(in_order_of_appearance)
    keys = np.full(groups.max(initial=0) + 1, np.inf)
    keys[shuffled] = np.arange(len(shuffled))
    split = RandomSplit(seed)
    split.add(0, keys[groups[labelled]], np.ones(len(labelled), bool))
    tested: Array = keys[groups] <= split.cut(spec.test_fraction, str(spec.path))
    if tested.any():
        apart = f", with no {labels.names[GROUP]} on both sides" if GROUP in labels.names else ""
        images.notes.append(
            f"{tested[labelled].sum()} labelled images were drawn for testing{apart}."
        )
    return tested


def _listed_sides(images: ImageTable) -> tuple[Array, Array]:
    """Two masks (n,): the rows that the list files keep, and those that they test."""
    spec = images.spec
    test = _listed(spec.test_lists, images)
    if not spec.train_lists:
        return np.ones(len(images.names), bool), _among(images, test)
    train = _listed(spec.train_lists, images)
    if both := sorted(train & test):
        raise InputError(
            f"{both[0]} is in `source.train_lists` and in `source.test_lists`, as are "
            f"{len(both) - 1} more images. List each image on one side."
        )
    test = test or set(images.names) - train
    if left_out := len(images.names) - len(train | test):
        images.notes.append(f"{left_out} images are in no list, and were left out.")
    return _among(images, train | test), _among(images, test)


def _among(images: ImageTable, names: Collection[str]) -> Array:
    return np.array([name in names for name in images.names], bool)


def _listed(lists: Sequence[Path], images: ImageTable) -> set[str]:
    """The images that these files name, one at the start of each line."""
    index, listed = NameIndex(images.names if lists else []), set()
    for path in lists:
        if not path.is_file():
            raise InputError(f"The list {path} does not exist. Check the path.")
        found = {
            reference: index.find(reference, f"{path}, line {number}")
            for number, line in Text(path).lines()
            if (reference := _leading_path(line))
        }
        if not any(found.values()):
            raise InputError(
                f"The list {path} names none of the images. Start each line with a path such as "
                f"{images.files.images[0]}."
            )
        if lost := [reference for reference, name in found.items() if name is None]:
            images.warnings.append(
                f"{len(lost)} lines of {path} name no image: {listing(lost, 5)}."
            )
        listed |= {name for name in found.values() if name}
    return listed


def _leading_path(line: str) -> str:
    """The path that starts a line. It may hold spaces if it ends in an image's suffix."""
    words = line.strip().split(" ") if "\t" not in line else line.strip().split("\t")[:1]
    last = next((position for position, word in enumerate(words) if is_image(word)), 0)
    return " ".join(words[: last + 1])
