"""Decodes a text file into numbered lines of bounded length."""

import codecs
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Generator
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.sources.tables.files import open_bytes

MAX_FIELD = 1_000_000
MAX_ROW = 4_000_000
WINDOWS_LINES = "Lines that are not UTF-8, read as Windows-1252"

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
_FENCE = re.compile(r"```\w*\s*")  # Around a table that was copied out of Markdown.
_WINDOWS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def detect_encoding(path: Path, head: bytes) -> str:
    for mark, name in _MARKS.items():
        if head.startswith(mark):
            return name
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 50, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19]", head))
    if controls > len(head) / 50 or head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            f"{path} is not a text table; it may be a workbook or an archive. "
            "Save it as CSV, JSON Lines or Parquet."
        )
    # Western text has an accent here and there. Long runs of them are another script.
    runs = re.findall("[\udc80-\udcff]+", head.decode("utf-8", "surrogateescape"))
    if sum(len(run) >= 4 for run in runs) > max(2, len(runs) / 10):
        raise InputError(
            f"{path} is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or set "
            "`source.encoding`, for example to cp1251 or shift_jis."
        )
    return "utf-8"


def read_lines(
    path: Path, encoding: str, counts: Counter[str] | None = None
) -> Generator[tuple[int, str], None, None]:
    """Each line's number from 1 and its text, which ends in a line feed unless it is the last."""
    number = 0
    # A stray byte can come after gigabytes of UTF-8, so the fallback is decided line by line.
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    with open_bytes(path) as raw:
        try:
            text = io.TextIOWrapper(raw, encoding, errors)
            while line := text.readline(MAX_ROW + 1):
                number += 1
                if len(line) > MAX_ROW:
                    raise too_long(f"{path}, line {number}", "row", MAX_ROW)
                if line.startswith("```") and _FENCE.fullmatch(line):
                    line = "\n"
                line = line.replace("\0", "")  # Fixed-width exports pad with these.
                if not line.isascii():
                    if _UNDECODED.search(line):
                        line = line.translate(_WINDOWS)
                        if counts is not None:
                            counts[WINDOWS_LINES] += 1
                    line = unicodedata.normalize("NFC", line.lstrip("\ufeff"))
                yield number, line
        except LookupError:
            raise InputError(
                f"`source.encoding` is {encoding!r}, which is no text encoding. Try cp1251."
            ) from None
        except UnicodeError:
            raise InputError(
                f"{path} is not valid {encoding} after line {number}. "
                "Save it as UTF-8, or set `source.encoding`."
            ) from None


def too_long(place: str, what: str, limit: int) -> InputError:
    return InputError(
        f"{place}: a {what} is longer than the limit of {limit:,} characters. "
        "Look for a quote that is not closed, or shorten it."
    )
