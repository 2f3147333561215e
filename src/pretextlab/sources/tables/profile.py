"""What one pass over a column shows: whether it holds numbers, categories, prose or names."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.tables import numbers
from pretextlab.sources.tables.read import Batch

SAMPLE = 2000
_ROW_NAME = re.compile(
    r"(?i:(.*[\s_.-])?(id|uuid)|index|unnamed: 0|__index_level_0__)|.*[a-z]I[Dd]"
)
# Scripts without spaces between words, where two or three characters make one.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Profile:
    def __init__(self, name: str) -> None:
        self.name = name
        self.filled = 0
        self.not_numbers = 0
        self.sample: list[str] = []
        self.examples: dict[str, str] = {}
        """Where each sort of value was first seen: "." or "," for a number that needs that
        decimal mark, "either ." or "either ," for one like 1.234, and "word"."""

    def update(self, cells: Any, batch: Batch) -> None:
        """`cells` are strings, null where missing."""
        self.filled += len(cells) - cells.null_count
        if len(self.sample) < SAMPLE:
            self.sample += cells.drop_null()[: SAMPLE - len(self.sample)].to_pylist()
        if self.not_numbers > max(SAMPLE, self.filled / 2):
            self.not_numbers += len(cells) - cells.null_count
            return
        plain = numbers.plain_numbers(cells) is not None
        if plain and ("." in self.examples or not pc.any(pc.match_substring(cells, ".")).as_py()):
            return
        bare = numbers.undecorated(cells)
        point, comma = numbers.is_number(bare, "."), numbers.is_number(bare, ",")
        both, word = pc.and_(point, comma), pc.invert(pc.or_(point, comma))
        self.not_numbers += pc.sum(word).as_py() or 0
        sorts = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point), "word": word}
        sorts |= {f"either {m}": pc.and_(both, pc.match_substring(bare, m)) for m in ".,"}
        for sort, found in sorts.items():
            if sort not in self.examples and (row := pc.index(found, True).as_py()) >= 0:
                value = cells[row].as_py()[:40]
                self.examples[sort] = f"{batch.place(row)}: column {self.name!r} holds {value!r}"

    @property
    def is_numeric(self) -> bool:
        return self.filled > 0 and self.not_numbers == 0

    @property
    def is_mostly_numeric(self) -> bool:
        # A few distinct digits beside a word, as in "1", "2", "more", are categories.
        return 0 < self.not_numbers <= self.filled / 2 and len(set(self.sample)) > 10

    @property
    def words(self) -> float:
        """The mean number of words in a cell."""
        counts = [len(v.split()) + len(_UNSPACED.findall(v)) / 2 for v in self.sample]
        return float(np.mean(counts)) if counts else 0

    @property
    def is_prose(self) -> bool:
        varied = len(set(self.sample)) > min(50, len(self.sample) / 2)
        return self.not_numbers > self.filled / 2 and self.words >= 2.5 and varied

    @property
    def names_rows(self) -> bool:
        """Whether this is an identifier, from which nothing can be learned."""
        values = self.sample
        if _ROW_NAME.fullmatch(self.name) and len(set(values)) > 0.9 * len(values):
            return True
        if self.is_numeric:
            counting = [[str(start + row) for row in range(len(values))] for start in (0, 1)]
            return len(values) >= 20 and values in counting
        distinct = len(set(values)) > 0.9 * len(values) >= 18
        return distinct and self.not_numbers > self.filled / 2 and not self.is_prose

    def decimal(self, table: Iterable["Profile"], separator: str | None) -> str:
        """This column's decimal mark. The other columns settle a value such as 1.234."""
        own = [mark for mark in ".," if mark in self.examples]
        if len(own) == 2:
            raise InputError(
                f"{self.examples[',']}, and {self.examples['.']}. Use one decimal mark throughout."
            )
        unclear = [mark for mark in ".," if f"either {mark}" in self.examples]
        if own or not unclear:
            return own[0] if own else "."
        if separator is None and unclear == ["."]:  # Parquet and JSON.
            return "."
        others = {m for other in table if other.is_numeric for m in ".," if m in other.examples}
        if len(others) == 1:
            return others.pop()
        if unclear == ["."] and separator != ";" and not others:
            return "."
        raise InputError(
            f"{self.examples[f'either {unclear[-1]}']}, where the mark could be a decimal or "
            "stand between thousands. Set `source.decimal` to '.' or ','."
        )
