"""Turns a column of labels, as typed, into classes or numbers."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.tables.inputs import to_numbers
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.numbers import parse_numbers
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import Batch

MAX_NUMBERED_CLASSES = 20
MAX_SPELLINGS = 10_000


class Labels:
    """Call `update` on every batch, then `settle`, then `convert`."""

    def __init__(self, name: str, task: str | None, keep_case: bool) -> None:
        self.profile = Profile(name)
        self.notes: list[str] = []
        self.task = task
        self._keep_case = keep_case
        self._spellings: Counter[str] = Counter()
        self._classes: dict[str, str] = {}
        self._decimal = "."

    def update(self, cells: Any, batch: Batch) -> None:
        self.profile.update(cells, batch)
        if len(self._spellings) <= MAX_SPELLINGS:
            for found in pc.value_counts(cells.drop_null()).to_pylist():
                self._spellings[found["values"]] += found["counts"]

    def settle(self, place: str, decimal: Callable[[Profile], str]) -> None:
        profile, spellings = self.profile, [value for value, _ in self._spellings.most_common()]
        where = f"{place}: column {profile.name!r}"
        if not spellings:
            raise InputError(f"{where} is empty. Label some rows, or name another column.")
        if self.task is None and profile.is_mostly_numeric:
            raise InputError(
                f"{profile.examples['word']} among numbers. Correct it, add it to "
                "`source.missing`, or set `source.task` to classes."
            )
        keys = [" ".join(normalize("NFKC", value).split()).rstrip(".") for value in spellings]
        keys = keys if self._keep_case else [key.casefold() for key in keys]
        shown = spellings
        if profile.is_numeric or self.task == "numbers":
            self._decimal = decimal(profile)
            values = parse_numbers(pa.array(spellings), self._decimal)[0].to_pylist()
            whole = all(value is None or value.is_integer() for value in values)
            if whole:  # pandas writes 1.0 for 1 once a column has a gap.
                keys = shown = [
                    key if value is None else str(int(value))
                    for key, value in zip(keys, values, strict=True)
                ]
            few = whole and len(set(keys)) <= MAX_NUMBERED_CLASSES
            self.task = self.task or ("classes" if few else "numbers")
        if self.task == "numbers":
            self.notes.append(f"{profile.name!r} holds numbers (`source.task` overrides this).")
            return
        self.task = "classes"
        usual: dict[str, str] = {}
        for spelling, key, name in zip(spellings, keys, shown, strict=True):
            self._classes[spelling] = usual.setdefault(key, name)
        self._check_classes(where, sorted(usual.values()))

    def _check_classes(self, where: str, classes: list[str]) -> None:
        rows = self.profile.filled
        if len(self._spellings) > MAX_SPELLINGS or len(classes) > max(20, 0.8 * rows):
            raise InputError(
                f"{where} has too many different values to be classes, such as "
                f"{listing(classes, 3)}. Name the column that holds the labels."
            )
        if len(classes) < 2:
            raise InputError(f"{where} has the one value {classes[0]!r}. Label a second class.")
        self.notes.append(f"{self.profile.name!r} has {len(classes)} classes: {listing(classes)}.")
        if merged := len(self._spellings) - len(classes):
            self.notes.append(
                f"{merged} other spellings were merged into those classes "
                "(`source.keep_case` keeps letter case apart)."
            )

    def convert(self, cells: Any, batch: Batch) -> Any:
        if self.task == "numbers":
            return to_numbers(cells, self._decimal, self.profile.name, batch)
        positions = pc.index_in(cells, pa.array(list(self._classes)))
        return pa.array(list(self._classes.values())).take(positions)
