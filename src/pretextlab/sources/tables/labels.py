"""Turns a column of labels, as typed, into classes or numbers."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.tables.inputs import to_numbers
from pretextlab.sources.tables.limits import MAX_CLASSES
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.numbers import parse_numbers
from pretextlab.sources.tables.profile import Profile, tally
from pretextlab.sources.tables.read import Batch

MAX_NUMBERED_CLASSES = 20
_TAG_MARKS = re.compile(r"\s*[|;,+/]\s*")


class Labels:
    """Call `update` on every batch, then `settle`, then `convert`."""

    def __init__(self, name: str, task: str | None, keep_case: bool) -> None:
        self.rows = 0
        """How many rows the data has, with a label or without."""
        self.profile = Profile(name)
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.task = task
        self._keep_case = keep_case
        self._spellings: Counter[str] = Counter()
        self._classes: dict[str, str] = {}
        self._decimal = "."

    def update(self, cells: Any, batch: Batch) -> None:
        self.rows += len(cells)
        self.profile.update(cells, batch)
        if len(self._spellings) <= MAX_CLASSES:
            self._spellings.update(tally(cells))
        are_words = self.task is None and self.profile.not_numbers > self.profile.filled / 2
        if len(self._spellings) > MAX_CLASSES and (are_words or self.task == "classes"):
            raise self._too_many(f"{batch.path}: column {self.profile.name!r}")

    def merge(self, later: "Labels") -> None:
        self.rows += later.rows
        self.profile.merge(later.profile)
        if len(self._spellings) <= MAX_CLASSES:
            self._spellings.update(later._spellings)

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
        shown, chosen = spellings, self.task is not None
        if profile.is_numeric or self.task == "numbers":
            self._decimal = decimal(profile)
            values = parse_numbers(pa.array(spellings), self._decimal)[0].to_pylist()
            whole = all(value is None or value.is_integer() for value in values)
            if whole:
                keys = [
                    key if value is None else str(int(value))
                    for key, value in zip(keys, values, strict=True)
                ]
                # pandas writes 1.0 for 1 once a column has a gap.
                needless = rf"(?<=\d){re.escape(self._decimal)}0*$"
                shown = [re.sub(needless, "", spelling) for spelling in spellings]
            few = whole and len(set(keys)) <= MAX_NUMBERED_CLASSES
            self.task = self.task or ("classes" if few else "numbers")
            if whole and not (few or chosen) and _may_be_ids(values, profile.filled):
                self.warnings.append(
                    f"{profile.name!r} holds {len(set(keys)):,} different whole numbers, which are "
                    "predicted as quantities. If they are class ids, set `source.task: classes`; "
                    "if not, `source.task: numbers`."
                )
        if self.task == "numbers":
            self.notes.append(f"{profile.name!r} holds numbers (`source.task` overrides this).")
            return
        self.task = "classes"
        usual: dict[str, str] = {}
        for spelling, key, name in zip(spellings, keys, shown, strict=True):
            self._classes[spelling] = usual.setdefault(key, normalize("NFC", name))
        self._check_classes(where, sorted(usual.values()), chosen)

    def _check_classes(self, where: str, classes: list[str], chosen: bool) -> None:
        names_rows = not chosen and len(classes) > max(20, 0.8 * self.rows)
        if len(self._spellings) > MAX_CLASSES or names_rows:
            raise self._too_many(where)
        if tags := _tags(classes):
            several = {name for name in classes if len(_parts(name, tags)) > 1}
            rows = sum(n for value, n in self._spellings.items() if self._classes[value] in several)
            self.warnings.append(
                f"{rows:,} cells of {self.profile.name!r} seem to hold several labels, such as "
                f"{min(several)[:40]!r}. Each combination and order is a class of its own, so "
                f"{len(tags)} labels make {len(classes)} classes. Predict one label at a time from "
                "a column of yes and no, or keep the first with `source.label_before`."
            )
        counted = f"{len(classes)} classes" if len(classes) > 1 else "one class so far"
        self.notes.append(f"{self.profile.name!r} has {counted}: {listing(classes)}.")
        if merged := len(self._spellings) - len(classes):
            self.notes.append(
                f"{merged} other spellings were merged into those classes "
                "(`source.keep_case` keeps letter case apart)."
            )

    def class_sizes(self) -> list[int] | None:
        sizes: Counter[str] = Counter()
        for spelling, name in self._classes.items():
            sizes[name] += self._spellings[spelling]
        return list(sizes.values()) if self.task == "classes" else None

    def _too_many(self, where: str) -> InputError:
        return InputError(
            f"{where} has too many different values to be classes (the limit is {MAX_CLASSES:,}), "
            f"such as {listing([*self._spellings], 3)}. Name the column that holds the labels."
        )

    def convert(self, cells: Any, batch: Batch, *, strict: bool = True) -> Any:
        """Unless `strict`, a word among numbers is null."""
        if self.task == "numbers" and not strict:
            return parse_numbers(cells, self._decimal)[0]
        if self.task == "numbers":
            return to_numbers(cells, self._decimal, self.profile.name, batch)
        positions = pc.index_in(cells, pa.array(list(self._classes)))
        return pa.array(list(self._classes.values())).take(positions)


def _may_be_ids(values: list[float | None], rows: int) -> bool:
    """They count up from 0 or 1, or else each one recurs."""
    distinct = {value for value in values if value is not None}
    counts_up = min(distinct) in (0, 1) and max(distinct) < 1.2 * len(distinct)
    return len(distinct) < rows and (
        counts_up or (len(distinct) <= 1000 and rows >= 3 * len(distinct))
    )


def _parts(name: str, alone: Collection[str]) -> list[str]:
    """The labels in a|b, "a, b" or ["a", "b"]. Blanks part only words that also stand `alone`."""
    parts = [part.strip("'\" ") for part in _TAG_MARKS.split(name.strip("[]"))]
    return (
        name.split() if len(parts) == 1 and all(word in alone for word in name.split()) else parts
    )


def _tags(classes: list[str]) -> set[str]:
    """The labels that the classes combine, if they do."""
    alone = {parts[0] for name in classes if len(parts := _parts(name, ())) == 1}
    several = [parts for name in classes if len(parts := _parts(name, alone)) > 1]
    tags = {part for parts in several for part in parts}
    combined = any(alone.issuperset(parts) for parts in several) or len(tags) < len(several)
    return tags | {name for name in alone if len(_parts(name, alone)) == 1} if combined else set()
