"""fastText's lines: words that start with `__label__`, and then the text."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

from pretextlab.errors import InputError
from pretextlab.sources.columns.tags import as_cell
from pretextlab.sources.tables.read import TableFile
from pretextlab.sources.tables.records import Record
from pretextlab.sources.tables.text import Text

_LABELS = re.compile(r"(?:__label__\S++\s*+)*+")


def is_fasttext(opening: str) -> bool:
    """Whether a file that starts with this text is, and no table with such labels in a column."""
    return bool(re.search(r'(?m)^\ufeff?"?__label__[^\s,;|"]+ +\S', opening))


class FastText(TableFile):
    """A line without such a word has no label."""

    form = "fastText's lines"
    text: Text

    def __init__(self, text: Text) -> None:
        super().__init__(text.path, text)
        self.names, self.declared = ["label", "text"], {"text": "text"}

    def _records(self) -> Iterator[Record]:
        lines = self.text.lines()
        for number, line in lines:
            if line.startswith(('"__label__', '" ')):  # doccano quotes a line that has a comma.
                try:
                    line = next(csv.reader(chain([line], (it for _, it in lines)), strict=True))[0]
                except csv.Error:
                    raise InputError(
                        f"{self.path}, line {number}: a quote is not closed. Close or remove it."
                    ) from None
            text = _LABELS.sub("", line, 1)
            tags = [it.removeprefix("__label__") for it in line[: len(line) - len(text)].split()]
            label = as_cell(tags) if len(tags) > 1 else "".join(tags)
            yield number, [label, text.partition(" __comment__")[0]]
