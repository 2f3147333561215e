"""Turns a file's bytes into text."""

import codecs
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import chardet

from pretextlab.errors import InputError
from pretextlab.sources.tables.files import open_bytes
from pretextlab.sources.tables.limits import MAX_ROW, too_long

_UNICODE = [
    "utf-8",
    "utf-8-sig",
    *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-be", "-le")),
]
_CODE_PAGES = [
    *(f"cp{page}" for page in (1252, 874, 932, 949, 1250, 1251, *range(1253, 1258))),
    *("mac-roman", "koi8-r", "euc-jp", "gb18030", "big5"),
]
_REMEDY = "if that is wrong, save as UTF-8 or set `source.encoding`, such as cp1252"
_UNDECODED = "\udcff"  # No decoder gives this, so it can be counted.
codecs.register_error("pretextlab", lambda e: (_UNDECODED * (e.end - e.start), e.end))


@dataclass(frozen=True)
class LikelyText:
    """What a model's training data says about a new file that is not Unicode."""

    encoding: str | None
    """The one that the user gave for the training data."""
    letters: frozenset[str]
    """Characters that its texts and categories have, in lower case."""

    def best_encoding(self, sample: bytes, detected: str | None) -> str | None:
        """The one under which most of the sample's letters are known, or else the likeliest."""
        usual = []
        if self.encoding and not codecs.lookup(self.encoding).name.startswith("utf"):
            with suppress(UnicodeError):
                codecs.getincrementaldecoder(self.encoding)().decode(sample)
                usual.append(self.encoding)
        likeliest = [*usual, detected] if detected else usual
        if not likeliest:
            return None
        shares = {it: self._known_share(sample, it) for it in (*likeliest, "utf-8", *_CODE_PAGES)}
        best = max(shares, key=shares.__getitem__)
        return best if shares[best] > 0.5 else likeliest[0]

    def _known_share(self, sample: bytes, encoding: str) -> float:
        found = Counter(sample[:50_000].decode(encoding, "replace").lower())
        counts = {letter: count for letter, count in found.items() if not letter.isascii()}
        return sum(counts[it] for it in counts.keys() & self.letters) / max(sum(counts.values()), 1)


class Text:
    """A file as text, with its line ends as they are. Bytes that do not decode become U+FFFD."""

    def __init__(
        self,
        path: Path,
        encoding: str | None = None,
        content: str | None = None,
        likely: LikelyText | None = None,
    ) -> None:
        """Without an `encoding` it is detected. `content` stands in for the file's own."""
        self.path, self._content, self.undecoded = path, content, 0
        self._guessed = encoding is None
        self.encoding = encoding or _detected_encoding(_beyond_ascii(path), likely)
        if self.encoding is None:
            raise InputError(
                f"{path} is not text, Parquet or a workbook. Save it as CSV, or set "
                "`source.encoding` if it is text."
            )

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """Open it for `read`, and count its undecodable bytes anew."""
        self.undecoded = 0
        if self._content is not None:
            yield io.StringIO(self._content, newline="")
            return
        with open_bytes(self.path) as raw:
            try:
                stream = io.TextIOWrapper(raw, self.encoding, "pretextlab", newline="")
            except (LookupError, ValueError):
                raise InputError(
                    f"`source.encoding` is {self.encoding!r}, no text encoding. Try cp1251."
                ) from None
            try:
                yield stream
            except UnicodeError as error:
                raise InputError(f"{self.path}: {error}. Change `source.encoding`.") from None

    def read(self, stream: IO[str], size: int = 0) -> str:
        """Read `size` characters and the rest of that line, up to the limit of a row."""
        text = stream.read(size) + stream.readline(MAX_ROW + 1)
        if _UNDECODED in text:
            self.undecoded += text.count(_UNDECODED)
        return text.replace(_UNDECODED, "\ufffd")

    def doubts(self) -> dict[str, int]:
        """After reading: what may be wrong with the text, with a count."""
        name = str(self.encoding).upper()
        is_guess = self._guessed and not name.startswith(("UTF", "ASCII"))
        found = {
            f"Files that are not Unicode, guessed to be {name} ({_REMEDY})": int(is_guess),
            f"Bytes that are not {name}, read as \ufffd (see `source.encoding`)": self.undecoded,
        }
        return {what: count for what, count in found.items() if count}

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number from 1, and its text."""
        with self.open() as stream:
            for number, line in enumerate(iter(lambda: self.read(stream), ""), 1):
                if len(line) > MAX_ROW:
                    raise too_long(f"{self.path}, line {number}", "row")
                yield number, line.removeprefix("\ufeff")


def _detected_encoding(sample: bytes, likely: LikelyText | None) -> str | None:
    found = chardet.detect(sample, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)
    if likely is None or found["encoding"] in _UNICODE or not sample:
        return found["encoding"]
    return likely.best_encoding(sample, found["encoding"])


def _beyond_ascii(path: Path) -> bytes:
    """The first stretches of the file that are not ASCII, and so tell its encoding."""
    sample = b""
    with open_bytes(path) as stream:
        for piece in islice(iter(lambda: stream.read(4096) + stream.readline(4096), b""), 2**15):
            if len(sample) > 200_000:
                break
            sample += piece if b"\0" in piece or not piece.isascii() else b""
    return sample
