"""Checked, cached downloads of public data sets."""

import logging
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.home import home

RETRIES = 2


@dataclass(frozen=True)
class RemoteFile:
    """A public file, with the name that it has in the download cache."""

    url: str
    file_name: str
    checksum: str
    """In the form "sha256:..." or "md5:..."."""


class _ProgressBar:
    """Reports a download's progress. pooch calls it as if it were a tqdm bar."""

    def __init__(self, label: str) -> None:
        self.label, self.total, self.done = label, 0, 0

    def update(self, count: int) -> None:
        self.done += count
        if self.total:
            progress.advance(self.label, min(self.done, self.total), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.reset()


def fetch(remote: RemoteFile) -> Path:
    """The file in the download cache, fetched first if it is missing or damaged."""
    with importing:
        import pooch
        from requests import RequestException

    folder = home() / "downloads"
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / remote.file_name
    cache = pooch.create(
        path=folder,
        base_url="",
        registry={remote.file_name: remote.checksum},
        urls={remote.file_name: remote.url},
        retry_if_failed=RETRIES,
    )
    downloader = pooch.HTTPDownloader(
        progressbar=_ProgressBar(f"Downloading {remote.file_name}"),
        chunk_size=1 << 16,
        timeout=(10, 60),
    )
    # pooch would announce the download beside our own progress display.
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with FileLock(f"{target}.lock"):
            return Path(cache.fetch(remote.file_name, downloader=downloader))
    except RequestException as error:
        cause = f"The download failed ({type(error).__name__})."
    except ValueError:
        cause = f"The download did not have the checksum {remote.checksum}."
    finally:
        logger.setLevel(level)
    if target.exists():
        cause = f"{target} does not have the checksum {remote.checksum}. {cause}"
    raise InputError(
        f"{cause} Get {remote.url} and save it as {target}, or pass its path with --data."
    )
