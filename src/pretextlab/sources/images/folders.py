"""The labels and the split that folders give: `CLASS/...` or `train|test/CLASS/...`."""

from collections.abc import Sequence
from posixpath import commonpath, dirname

from pretextlab.sources.columns.numbers import MISSING
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.attached import AttachedTable, batch_of_images
from pretextlab.sources.images.files import Files
from pretextlab.sources.images.names import name_cells
from pretextlab.sources.images.settings import ImageSettings
from pretextlab.sources.tables.split import SIDE_FOLDERS, UNLABELLED_FOLDERS


def class_folders(files: Files, column: str) -> AttachedTable | None:
    """A table of one `column`, with the folder of each image that is in a class's folder."""
    folders = {name: path[0] for name, path in _below_the_split(files.images).items() if path}
    classes = {name: it for name, it in folders.items() if it.lower() not in UNLABELLED_FOLDERS}
    if not classes:
        return None
    names, cells = list(classes), name_cells(classes.values())
    return AttachedTable(
        [batch_of_images(files.path, names, {column: cells})],
        names,
        roles={LABEL: column},
        notes=["Labels are the folders' names (`source.task: none` reads none)."],
    )


def settings_for_folders(spec: ImageSettings) -> ImageSettings:
    """No program names a folder NA for a missing value, so such a folder is a class."""
    missing = UNLABELLED_FOLDERS if spec.missing == MISSING else spec.missing
    changes = {"missing": missing, "keep_case": True, "decimal": spec.decimal or "."}
    return spec.model_copy(update=changes)


def in_side_folders(names: Sequence[str], side: tuple[str, ...]) -> set[str]:
    """The images under a folder with one of the names `side`, where that stands beside `train/`."""
    folders = _below_the_root(names)
    if not _is_split(folders):
        return set()
    return {name for name, path in folders.items() if path and path[0].lower() in side}


def _below_the_root(names: Sequence[str]) -> dict[str, list[str]]:
    """Each image's folders, without those that all images share."""
    root = commonpath([dirname(name) for name in names])
    depth = len(root.split("/")) if root else 0
    return {name: name.split("/")[depth:-1] for name in names}


def _is_split(folders: dict[str, list[str]]) -> bool:
    tops = {path[0].lower() for path in folders.values() if path}
    return bool(tops & {"train", "training"}) and tops <= {*SIDE_FOLDERS, *UNLABELLED_FOLDERS}


def _below_the_split(names: Sequence[str]) -> dict[str, list[str]]:
    """Each image's folders below `train/` or `test/`, if there are such."""
    folders = _below_the_root(names)
    if not _is_split(folders):
        return folders
    return {
        name: path[1:] for name, path in folders.items() if path and path[0].lower() in SIDE_FOLDERS
    }
