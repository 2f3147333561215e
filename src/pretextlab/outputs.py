"""The file of `--out`, at a path or a URL. It appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from pretextlab.errors import InputError
from pretextlab.urls import as_path, file_system, is_url, is_web, reaching


class Output:
    """What stands in its way shows when it is made, and so before the work."""

    def __init__(self, place: str | Path, suffixes: tuple[str, ...] = ()) -> None:
        """`size` is that of the file which is there already, if there is one."""
        self.place, self.size = str(place), None
        self._local = None if is_url(place) else as_path(place)
        if self._local is None:
            self._files, self._path = file_system(self.place)
            can_be_written = not is_web(self.place) and self._look()
        else:
            can_be_written = self._local.parent.is_dir() and not self._local.is_dir()
            self.size = self._local.stat().st_size if self._local.is_file() else None
        self._name = (self._local or PurePosixPath(self._path)).name
        self.suffix = PurePosixPath(self._name).suffix.lower()
        if not can_be_written or self.suffix not in (suffixes or [self.suffix]):
            kind = " ".join([" or ".join(suffixes), "file"]).strip()
            where = "a folder" if self._local else "a bucket or folder"
            raise InputError(
                f"{place} cannot be written. Give --out a {kind} in {where} that exists."
            )

    def _look(self) -> bool:
        # Credentials may allow writing and no looking.
        with reaching(self.place), suppress(PermissionError):
            with suppress(FileNotFoundError):
                info = self._files.info(self._path)
                self.size = info["size"]
                return bool(info["type"] == "file")
            if bucket := self._path.partition("/")[0]:
                try:
                    self._files.info(bucket)
                except FileNotFoundError:
                    return False
        return True

    @contextmanager
    def existing(self) -> Iterator[IO[bytes]]:
        if self._local:
            with self._local.open("rb") as file:
                yield file
        else:
            with reaching(self.place), self._files.open(self._path) as file:
                yield file

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """Where to write it. Files that are written beside it go along, and before it."""
        beside = self._local and self._local.parent
        with TemporaryDirectory(prefix=".pretextlab-", dir=beside) as folder:
            yield (draft := Path(folder, self._name))
            for file in sorted(filter(Path.is_file, draft.parent.rglob("*")), key=draft.__eq__):
                name = file.relative_to(folder)
                if beside:
                    (beside / name).parent.mkdir(exist_ok=True)
                    file.replace(beside / name)
                else:
                    self._upload(file, str(PurePosixPath(self._path).parent / name))

    def _upload(self, file: Path, target: str) -> None:
        with reaching(self.place):
            # Where a path starts with a bucket, there are no folders to make.
            if target.startswith("/"):
                self._files.makedirs(target.rpartition("/")[0], exist_ok=True)
            self._files.put_file(str(file), target)
