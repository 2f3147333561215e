"""The Stanford Sentiment Treebank, from the official zip, its trees or the stsa files."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.base import PathOrUrl, Reader
from pretextlab.sources.dataset import LABEL, LATENT, NAME, ROW, DatasetInfo, Split, write_part
from pretextlab.sources.download import RemoteFile, fetch

SST = RemoteFile(
    url="https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
    file_name="trainDevTestTrees_PTB.zip",
    checksum="sha256:5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
)
# What the treebank calls each split. The development set may be missing.
SPLITS: dict[Split, str] = {"train": "train", "test": "test", "validation": "dev"}
RATINGS = {"0": "very negative", "1": "negative", "3": "positive", "4": "very positive"}
NEUTRAL = "2"
MAX_MEMBER_BYTES = 256 * 2**20

_LAYOUTS = ("{}.txt", "trees/{}.txt", "stsa.fine.{}", "stsa/stsa.fine.{}")
# Only a plain space separates: three leaves of the official trees hold a non-breaking one.
_TREE_TOKEN = re.compile(r"\((?P<rating>[0-4]) +(?:(?P<word>[^()]+)\))?|\)| +")


class Sst(Reader):
    """The binary task of the Stanford Sentiment Treebank, with the rating as the latent."""

    seeded = False

    kind: Literal["sst"] = "sst"
    path: PathOrUrl | None = None
    """The official zip, its unpacked trees or the stsa files. By default it is downloaded."""

    def reader(self) -> Reader:
        return self.model_copy(update={"path": self._path()})

    def files(self) -> list[Path]:
        return input_files(self._path())

    def write(self, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
        ingest_sst(self._path(), folder)

    def _path(self) -> Path:
        return self.path or fetch(SST)


def input_files(path: Path) -> list[Path]:
    """The files to read at `path`: the zip, or the file of each split."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Pass the SST zip or its folder with --data.")
    if path.is_file() and not re.fullmatch(r"(train|dev|test)\.txt|stsa\.fine\.\w+", path.name):
        return [path]
    folder = path if path.is_dir() else path.parent
    for layout in _LAYOUTS:
        train, test, dev = (folder / layout.format(name) for name in SPLITS.values())
        if train.is_file() and test.is_file():
            return [train, test, dev] if dev.is_file() else [train, test]
    if (folder / SST.file_name).is_file():
        return [folder / SST.file_name]
    raise InputError(
        f"{folder} holds no SST files. Pass {SST.file_name}, a folder with train.txt and "
        "test.txt, or a folder with stsa.fine.train and stsa.fine.test."
    )


def ingest_sst(path: Path, folder: Path) -> None:
    """Write the binary task to `folder`, without neutral sentences. The rating is the latent."""
    notes, start = [], 0
    for split, (place, content) in zip(SPLITS, _contents(path), strict=False):
        sentences = _read_sentences(place, content)
        lines, rated = list(sentences), list(sentences.values())
        # Sorted by a hash, so that the zip, the trees and the stsa files give the same dataset.
        kept = sorted(
            (at for at, (rating, _) in enumerate(rated) if rating != NEUTRAL),
            key=lambda at: hashlib.sha256(" ".join(rated[at]).encode()).digest(),
        )
        if not kept:
            raise InputError(f"{place} holds no positive or negative sentence. Get it again.")
        columns = {
            "text": [rated[at][1] for at in kept],
            NAME: [f"{Path(place.rpartition(':')[2]).name}:{lines[at]}" for at in kept],
            ROW: [start + at for at in kept],
            LABEL: ["positive" if rated[at][0] > NEUTRAL else "negative" for at in kept],
            LATENT: [RATINGS[rated[at][0]] for at in kept],
        }
        start += len(rated)
        write_part(folder, split, 0, pa.table(columns))
        notes.append(f"Left out {len(rated) - len(kept)} neutral {split} sentences.")
    DatasetInfo(
        modality="text",
        inputs={"text": "text"},
        title="Stanford Sentiment Treebank",
        label_names={LABEL: "sentiment", LATENT: "rating"},
        notes=notes,
        source_rows=start,
    ).save(folder)


def _contents(path: Path) -> list[tuple[str, bytes]]:
    """For each split: what to call its file in a message, and the content."""
    files = input_files(path)
    if len(files) > 1:
        return [(str(file), file.read_bytes()) for file in files]
    try:
        with zipfile.ZipFile(files[0]) as archive:
            train, test, dev = (_member(archive, name) for name in SPLITS.values())
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{files[0]} is truncated or is not a zip archive ({error}). "
            f"Download it again from {SST.url}."
        ) from None
    if not (train and test):
        raise InputError(
            f"{files[0]} holds no {'test' if train else 'train'}.txt of at most "
            f"{MAX_MEMBER_BYTES >> 20} MiB. Download SST from {SST.url}."
        )
    return [train, test, dev] if dev else [train, test]


def _member(archive: zipfile.ZipFile, split: str) -> tuple[str, bytes] | None:
    for member in archive.infolist():
        wanted = member.filename.rpartition("/")[2] in (f"{split}.txt", f"stsa.fine.{split}")
        if wanted and member.file_size <= MAX_MEMBER_BYTES:
            return f"{archive.filename}:{member.filename}", archive.read(member)
    return None


def _read_sentences(place: str, content: bytes) -> dict[int, tuple[str, str]]:
    """Each sentence's rating and lower-case text, by the number of its line."""
    utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    try:
        text = content.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{place}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    parse: Callable[[str], tuple[str, str]]
    parse = _parse_tree if text.lstrip().startswith("(") else _parse_rated_line
    sentences = {}
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if raw.strip():
            try:
                rating, sentence = parse(raw.strip())
            except ValueError as error:
                raise InputError(
                    f"{place}, line {number}: {error}. Mend that line or get the file again."
                ) from None
            sentences[number] = rating, " ".join(sentence.lower().split())
    return sentences


def _parse_rated_line(line: str) -> tuple[str, str]:
    match = re.fullmatch(r"([0-4])\s+(.+)", line)
    if not match:
        raise ValueError("expected a rating from 0 to 4, a space and a sentence")
    return match[1], match[2]


def _parse_tree(line: str) -> tuple[str, str]:
    """The rating at the root of a tree such as `(3 (2 good) (2 film))`, and its words."""
    words: list[str] = []
    depth = position = 0
    while position < len(line):
        token = _TREE_TOKEN.match(line, position)
        if not token or (depth == 0 and (position > 0 or not token["rating"])):
            raise ValueError(f"malformed tree at column {position + 1}")
        if token["word"]:
            words.append(token["word"])
        elif token["rating"]:
            depth += 1
        elif token[0] == ")":
            depth -= 1
        position = token.end()
    if depth or not words:
        raise ValueError("malformed tree: a bracket is not closed, or there are no words")
    return line[1], " ".join(words)
