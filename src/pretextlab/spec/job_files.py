"""Finds the files of a benchmark's job, each of which is one data set."""

from glob import glob
from pathlib import PurePosixPath

from pretextlab.urls import absolute, file_system, is_url, reaching


def files_matching(pattern: str, folder: str) -> list[str]:
    """The sorted paths that match `pattern`, which starts from `folder`, as they do. Maybe none."""
    if not is_url(folder):
        return sorted(glob(pattern, root_dir=folder))  # noqa: PTH207
    if ".." in PurePosixPath(pattern).parts:  # A URL has no parent to go up to.
        return []
    files, top = file_system(folder)
    with reaching(absolute(pattern, folder)):
        return sorted(path.removeprefix(f"{top}/") for path in files.glob(f"{top}/{pattern}"))
