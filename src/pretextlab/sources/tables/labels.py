"""Turns a column of labels, as typed, into classes, numbers or tags."""

import re
from collections import Counter
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.numbers import numbers_among, parse_numbers, to_numbers
from pretextlab.sources.columns.tags import has_lists
from pretextlab.sources.tables.combinations import are_joined_tags, combined_cells
from pretextlab.sources.tables.limits import MAX_CLASSES, MAX_NUMBERED_CLASSES
from pretextlab.sources.tables.missing_labels import LabelSettings
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.profile import Profile, tally
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.spellings import usual_spellings
from pretextlab.sources.tables.tag_column import TagColumn, are_lists
from pretextlab.sources.tables.whole_numbers import task_of_whole_numbers


class LabelColumn:
    """A column of labels. Call `update` on every batch, then `decide`, then `convert`.

    `task` is classes, numbers or tags, and is detected if it is None. Only the label that is
    predicted, which `is_target`, may be tags.
    """

    def __init__(self, name: str, task: str | None, spec: LabelSettings, is_target: bool) -> None:
        self.rows = 0
        """How many rows the data has, with a label or without."""
        self.profile = Profile(name)
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.task = task
        self._spec, self._is_target = spec, is_target
        self._spellings: Counter[str] = Counter()
        self._classes: dict[str, str] = {}
        self._decimal = "."
        self._may_be_tags = task == "tags"
        """Then every different cell is counted, since a few tags make many combinations."""
        self._tags: TagColumn | None = None

    def update(self, cells: Cells, batch: Batch) -> None:
        """Count a batch's labels, which are strings with null where a row has none."""
        self.rows += len(cells)
        self.profile.update(cells, batch)
        if self.task is None and self._is_target and self.profile.not_numbers:
            self._may_be_tags = self._may_be_tags or has_lists(cells)
        if self._may_be_tags or len(self._spellings) <= MAX_CLASSES:
            self._spellings.update(tally(cells))
        if self._may_be_tags:
            return
        are_words = self.task is None and self.profile.not_numbers > self.profile.filled / 2
        if len(self._spellings) > MAX_CLASSES and (are_words or self.task == "classes"):
            # One word in most rows, among many numbers, may be a placeholder.
            words = numbers_among(pa.array(self._spellings)).null_count
            if self.task == "classes" or 2 * words > len(self._spellings):
                where = f"{batch.path}: column {self.profile.name!r}"
                raise self._too_many(where, f"the limit is {MAX_CLASSES:,}")

    def merge(self, later: "LabelColumn") -> None:
        self.rows += later.rows
        self.profile.merge(later.profile)
        self._may_be_tags |= later._may_be_tags
        if self._may_be_tags or len(self._spellings) <= MAX_CLASSES:
            self._spellings.update(later._spellings)

    def decide(
        self,
        place: str,
        decimal: Callable[[Profile], str],
        follows_inputs: Callable[[], bool] | None = None,
    ) -> None:
        """Decide what the labels are, and which spellings make one class or tag.

        Args:
            place: Names the data in messages.
            decimal: Gives the decimal mark of a column of numbers.
            follows_inputs: As for `task_of_whole_numbers`. Give it only for the label that is
                predicted, since `source.task` can answer a question about no other.
        """
        profile, spellings = self.profile, [value for value, _ in self._spellings.most_common()]
        where = f"{place}: column {profile.name!r}"
        if not spellings:
            raise InputError(f"{where} is empty. Label some rows, or name another column.")
        is_listed = self._may_be_tags and not profile.is_mostly_numeric and are_lists(spellings)
        is_open = self.task is None and self._is_target and not profile.is_numeric
        is_joined = is_open and len(spellings) <= MAX_CLASSES and are_joined_tags(spellings)
        if self.task == "tags" or is_listed or is_joined:
            tags = TagColumn(profile.name, where, self._spellings, self._spec)
            self.task, self._tags, self._spellings = "tags", tags, Counter()
            self.notes, self.warnings = tags.notes, tags.warnings
            return
        if self.task is None and profile.is_mostly_numeric:
            raise InputError(
                f"{profile.examples['word']} among numbers. Correct it, add it to "
                "`source.missing`, or set `source.task` to classes or tags."
            )
        chosen, whole = self.task is not None, None
        if profile.is_numeric or self.task == "numbers":
            self._decimal = decimal(profile)
            values = parse_numbers(pa.array(spellings), self._decimal)[0].to_pylist()
            whole = values if all(it is None or it.is_integer() for it in values) else None
        names = usual_spellings(spellings, self._spec.keep_case, whole, self._decimal)
        if profile.is_numeric and not chosen:
            if whole and follows_inputs and None not in whole:
                numbers = dict(zip(spellings, map(int, whole), strict=True))
                self.task = self._task_of(where, numbers, follows_inputs)
            few = whole and len(set(names.values())) <= MAX_NUMBERED_CLASSES
            self.task = self.task or ("classes" if few else "numbers")
        if self.task == "numbers":
            self.notes.append(f"{profile.name!r} holds numbers (`source.task` overrides this).")
            return
        self.task, self._classes = "classes", names
        self._check_classes(where, sorted(set(names.values())), chosen)

    def _task_of(
        self, where: str, values: dict[str, int], follows_inputs: Callable[[], bool]
    ) -> str:
        counts: Counter[int] = Counter()
        for spelling, value in values.items():
            counts[value] += self._spellings[spelling]
        padded = any(re.match(r"0\d", spelling) for spelling in values)
        if task := task_of_whole_numbers(self.profile.name, counts, padded, follows_inputs):
            return task
        raise InputError(
            f"{where} holds {len(counts):,} different whole numbers, such as "
            f"{listing(list(values), 3)}. If they are the codes of classes, set "
            "`source.task: classes`. If they are quantities, set `source.task: numbers`."
        )

    def _check_classes(self, where: str, classes: list[str], chosen: bool) -> None:
        if len(self._spellings) > MAX_CLASSES:
            raise self._too_many(where, f"the limit is {MAX_CLASSES:,}")
        if not chosen and len(classes) > max(20, 0.8 * self.rows):
            cause = f"{len(classes):,} in {self.rows:,} rows; `source.task: classes` allows that"
            raise self._too_many(where, cause)
        tags, several = combined_cells(classes)
        if several:
            rows = sum(n for value, n in self._spellings.items() if self._classes[value] in several)
            self.warnings.append(
                f"{rows:,} cells of {self.profile.name!r} seem to hold several labels, such as "
                f"{min(several)[:40]!r}. Each combination and order is a class of its own, so "
                f"{len(tags)} labels make {len(classes)} classes. To predict each label on its "
                "own, set `source.task: tags`."
            )
        counted = f"{len(classes)} classes" if len(classes) > 1 else "one class so far"
        self.notes.append(f"{self.profile.name!r} has {counted}: {listing(classes)}.")
        if merged := len(self._spellings) - len(classes):
            self.notes.append(
                f"{merged} other spellings were merged into those classes "
                "(`source.keep_case` keeps letter case apart)."
            )

    def sizes(self) -> Counter[str]:
        """The number of rows in each class or with each tag. Empty for numbers."""
        if self._tags:
            return self._tags.sizes
        sizes: Counter[str] = Counter()
        for spelling, name in self._classes.items():
            sizes[name] += self._spellings[spelling]
        return sizes

    def _too_many(self, where: str, cause: str) -> InputError:
        return InputError(
            f"{where} has too many different values to be classes ({cause}), "
            f"such as {listing([*self._spellings], 3)}. Name the column that holds the labels. "
            "If a cell holds several, set `source.task: tags`."
        )

    def convert(self, cells: Cells, batch: Batch) -> Cells:
        """As `values_of`, but a word among numbers is an error that names its place in `batch`."""
        if self.task == "numbers":
            return to_numbers(cells, self._decimal, self.profile.name, batch.place)
        return self.values_of(cells)

    def values_of(self, cells: Cells) -> Cells:
        """The names of the classes, the lists of tags, or the numbers with null for a word."""
        if self._tags:
            return self._tags.values_of(cells)
        if self.task == "numbers":
            return parse_numbers(cells, self._decimal)[0]
        positions = pc.index_in(cells, pa.array(list(self._classes)))
        return pa.array(list(self._classes.values())).take(positions)
