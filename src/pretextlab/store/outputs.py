"""The file of `--out`, at a path or a URL. It appears whole or not at all.

It replaces only a file that is as pretextlab wrote it, so that no correction is lost. A CSV file
has no room for a checksum, so the home keeps one for each output.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from secrets import token_hex
from typing import IO

from pretextlab.errors import InputError
from pretextlab.home import home
from pretextlab.store.digests import digest_of_file, digest_of_json
from pretextlab.store.drafts import draft_folder, remove_abandoned_drafts
from pretextlab.urls import as_path, file_system, is_url, is_web, reaching


class Output:
    """A file that a command will write. Create it before the work, so that a bad place fails early.

    Args:
        place: A path or an fsspec URL.
        suffixes: Those that its name may have, such as ".csv". By default any.

    Attributes:
        size: The bytes of the file that is there already, or None if there is none.
    """

    def __init__(self, place: str | Path, suffixes: tuple[str, ...] = ()) -> None:
        self.place, self._is_hidden = str(place), False
        self.size: int | None = None
        self._local = None if is_url(place) else as_path(place).resolve()
        if self._local is None:
            self._files, self._path = file_system(self.place)
        self._name = (as_path(place) if self._local else PurePosixPath(self._path)).name
        self.suffix = PurePosixPath(self._name).suffix.lower()
        if is_web(self.place) or not self._look() or self.suffix not in (suffixes or [self.suffix]):
            kind = " ".join([" or ".join(suffixes), "file"]).strip()
            where = "a folder" if self._local else "a bucket or folder"
            raise InputError(
                f"{place} cannot be written. Give --out a {kind} in {where} that exists."
            )
        if self._local:
            remove_abandoned_drafts(self._local.parent)

    def require_unchanged(self) -> None:
        """Raise InputError if we wrote a file here earlier, and it has been edited since.

        Any other file is judged after the work, since it may equal the new result.
        """
        if self._mark_of_place.exists() and (cause := self._why_kept()):
            raise InputError(f"{cause}. Give --out another name, or move that file away.")

    @contextmanager
    def existing(self) -> Iterator[IO[bytes]]:
        """Open the file that is there already."""
        if self._local:
            with self._local.open("rb") as file:
                yield file
        else:
            with reaching(self.place), self._files.open(self._path) as file:
                yield file

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """Yields a local path to write to. When the block ends, that file is put in its place.

        Other files that were written beside it are put beside the output, and arrive first.
        """
        with draft_folder(self._local and self._local.parent) as folder:
            yield (draft := folder / self._name)
            for file in [file for file in folder.rglob("*") if file.is_file() and file != draft]:
                self._put(file, file.relative_to(folder).as_posix())
            _keep(_mark(digest := digest_of_file(draft)))
            # It may have been edited while the work went on.
            self._look()
            if cause := self._why_kept(digest):
                self._put(draft, other := f"{draft.stem}-{token_hex(3)}{draft.suffix}")
                raise InputError(f"{cause}. It was kept, and the result is beside it, in {other}.")
            self._put(draft, self._local.name if self._local else self._name)
            _keep(self._mark_of_place)

    @property
    def _mark_of_place(self) -> Path:
        return _mark(digest_of_json(str(self._local or self.place)))

    def _why_kept(self, new_digest: str | None = None) -> str | None:
        """Why the file that is there must not be replaced, or None if it may be."""
        if self._is_hidden and self._mark_of_place.exists():
            return f"{self.place} may hold corrections, and these credentials cannot read it"
        if not self.size:
            return None
        with self.existing() as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        if digest == new_digest or _mark(digest).exists():
            return None
        return f"{self.place} is not as pretextlab wrote it here, and may hold your corrections"

    def _look(self) -> bool:
        """Update `size`, and return whether a file can be written at this place."""
        self.size = None
        if self._local:
            if self._local.is_file():
                self.size = self._local.stat().st_size
                return True
            return self._local.parent.is_dir() and not self._local.exists()
        self._files.invalidate_cache()
        with reaching(self.place):
            try:
                info = self._files.info(self._path)
                self.size = info["size"]
                return bool(info["type"] == "file")
            except PermissionError:  # Credentials may allow writing and no looking.
                self._is_hidden = True
            except FileNotFoundError:
                if bucket := self._path.partition("/")[0]:
                    try:
                        with suppress(PermissionError):
                            self._files.info(bucket)
                    except FileNotFoundError:
                        return False
        return True

    def _put(self, file: Path, name: str) -> None:
        if self._local:
            (self._local.parent / name).parent.mkdir(exist_ok=True)
            file.replace(self._local.parent / name)
            return
        target = PurePosixPath(self._path).parent / name
        with reaching(self.place):
            # Where a path starts with a bucket, there are no folders, and an upload appears whole.
            if not target.is_absolute():
                self._files.put_file(str(file), str(target))
                return
            self._files.makedirs(str(target.parent), exist_ok=True)
            # Always the same name, so that the next upload takes the place of one that was killed.
            upload = str(target.with_name(f".pretextlab-{digest_of_json(name)}"))
            self._files.put_file(str(file), upload)
            self._files.mv(upload, str(target))


def _mark(digest: str) -> Path:
    """The path of an empty file that says that we wrote an output of this content or place."""
    return home() / "outputs" / digest


def _keep(mark: Path) -> None:
    # A saved model also predicts where no home can be written.
    with suppress(OSError):
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
