"""Which images train and which are tested."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pretextlab.errors import InputError
from pretextlab.seeds import generator
from pretextlab.sources.dataset import GROUP, LABEL, Split
from pretextlab.sources.images.catalog import Catalog, in_test_folders
from pretextlab.sources.images.files import is_image
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.images.source import ImageSource
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.text import Text


def split_images(catalog: Catalog, spec: ImageSource, seed: int) -> dict[Split, list[str]]:
    """Each side in random order, so that any part is a fair sample. Adds notes to `catalog`."""
    names, labels = catalog.names, catalog.columns.get(LABEL, {})
    groups = catalog.columns.get(GROUP, {})
    test = _listed(spec.test_lists, catalog)
    if spec.train_lists:
        train = _listed(spec.train_lists, catalog)
        if both := sorted(train & test):
            raise InputError(
                f"{both[0]} is in `source.train_lists` and in `source.test_lists`, as are "
                f"{len(both) - 1} more images. List each image on one side."
            )
        test = test or set(names) - train
        if left_out := len(names) - len(train | test):
            catalog.notes.append(f"{left_out} images are in no list, and were left out.")
        names = sorted(train | test)
    if test:
        catalog.notes.append("The split is that of the list files.")
    elif spec.split is not None or (spec.test_fraction > 0 and _marked(catalog, names)):
        test = _marked(catalog, names)
        catalog.notes.append("The test images are those that the data marks as `test`.")
    else:
        catalog.drawn_split = True
        test = _drawn(catalog, spec, seed) if spec.test_fraction > 0 and len(labels) > 1 else set()
    train_groups = {groups[name] for name in names if name in groups and name not in test}
    if shared := train_groups & {groups[name] for name in test if name in groups}:
        catalog.warnings.append(
            f"The given split puts {len(shared)} values of {catalog.label_names[GROUP]!r} on both "
            "sides, which may flatter the scores."
        )
    order = [names[index] for index in generator(seed, "order").permutation(len(names))]
    return {
        "train": [name for name in order if name not in test],
        "test": [name for name in order if name in test and name in labels],
    }


def _marked(catalog: Catalog, names: list[str]) -> set[str]:
    if catalog.keeps_test_apart:
        return catalog.test
    return (catalog.test or in_test_folders(names)) & catalog.columns.get(LABEL, {}).keys()


def _drawn(catalog: Catalog, spec: ImageSource, seed: int) -> set[str]:
    """Whole groups, as near as can be to `test_fraction` of the labelled images."""
    groups, labels = catalog.columns.get(GROUP, {}), catalog.columns[LABEL]
    unit = {name: (name in groups, groups.get(name, name)) for name in catalog.names}
    sizes = Counter(unit[name] for name in catalog.names if name in labels)
    what = catalog.label_names.get(GROUP, "image")
    if len(sizes) < 2:
        raise InputError(
            f"{spec.path}: all labels belong to one {what}, so none can be held out for testing. "
            "Add labelled images from another."
        )
    units = list(sizes)
    units = [units[index] for index in generator(seed, "split").permutation(len(units))]
    running = np.cumsum([sizes[each] for each in units])
    count = 1 + int(np.argmin(np.abs(running[:-1] - spec.test_fraction * running[-1])))
    apart = f", with no {what} on both sides" if groups else ""
    catalog.notes.append(f"{running[count - 1]} labelled images were drawn for testing{apart}.")
    chosen = set(units[:count])
    return {name for name in catalog.names if unit[name] in chosen}


def _listed(lists: Sequence[Path], catalog: Catalog) -> set[str]:
    index, listed = NameIndex(catalog.names if lists else []), set()
    for path in lists:
        if not path.is_file():
            raise InputError(f"The list {path} does not exist. Check the path.")
        found = {
            reference: index.find(reference, f"{path}, line {number}")
            for number, line in Text(path).lines()
            if (reference := _reference(line))
        }
        if not any(found.values()):
            raise InputError(
                f"The list {path} names none of the images. Start each line with a path such as "
                f"{catalog.names[0]}."
            )
        if lost := [reference for reference, name in found.items() if name is None]:
            catalog.warnings.append(
                f"{len(lost)} lines of {path} name no image: {listing(lost, 5)}."
            )
        listed |= {name for name in found.values() if name}
    return listed


def _reference(line: str) -> str:
    """The path that starts a line. It may hold spaces if it ends in an image's suffix."""
    words = line.strip().split(" ") if "\t" not in line else line.strip().split("\t")[:1]
    last = next((position for position, word in enumerate(words) if is_image(word)), 0)
    return " ".join(words[: last + 1])
