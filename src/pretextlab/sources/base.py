"""A source says where the data is, and a reader turns its files into a dataset."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import Field, SerializeAsAny, WrapSerializer, WrapValidator, model_validator

from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.parts.base import Part
from pretextlab.parts.registry import any_of
from pretextlab.store.copies import Copies
from pretextlab.urls import is_url

# The settings of a source that name files.
PATH_KEYS = ("path", "labels", "test", "train_lists", "test_lists")


def _unless_url(value: object, as_usual: Callable[[object], object]) -> object:
    return value if isinstance(value, str) and is_url(value) else as_usual(value)


# A URL stays a string, until `Reader.on_this_machine` puts a path in its place.
PathOrUrl = Annotated[Path, WrapValidator(_unless_url), WrapSerializer(_unless_url)]
_Mark = Annotated[str, Field(min_length=1)]
TagSeparator = _Mark | tuple[_Mark, ...] | None


class SourcePart(Part):
    """The `source` of a spec: where the data is, and how to read it."""

    family = "source"

    kind: str = ""

    @abstractmethod
    def reader(self) -> "Reader":
        """A source that reads the same data from files or URLs, which are made if need be."""


class Reader(SourcePart):
    """A source whose data lies in files, and which can write them as a dataset."""

    version = 6
    seeded: ClassVar[bool] = True
    """False where the split is fixed, so that all seeds share one dataset."""
    pieces_share_files: ClassVar[bool] = True
    """Whether the pieces that `write` gives its backend open files, such as those of its folder."""

    @model_validator(mode="before")
    @classmethod
    def _separator_means_tags(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("tag_separator") and not given.get("task"):
            return given | {"task": "tags"}
        return given

    def reader(self) -> "Reader":
        return self

    def places(self) -> list[str]:
        """Every path and URL among its settings."""
        values = (getattr(self, key, None) for key in PATH_KEYS)
        lists = (value if isinstance(value, list) else [value] for value in values)
        return [str(one) for each in lists for one in each if isinstance(one, str | Path)]

    def on_this_machine(self, copies: Copies) -> Self:
        """This source with a fresh local copy in place of each URL, as `files` and `write` need."""

        def local(value: object) -> object:
            if isinstance(value, list):
                return list(map(local, value))
            return str(copies.path(value)) if isinstance(value, str) and is_url(value) else value

        if not any(map(is_url, self.places())):
            return self
        given = self.given_settings()
        return self.model_validate(given | {k: local(given[k]) for k in PATH_KEYS if k in given})

    @abstractmethod
    def files(self) -> list[Path]:
        """Every file whose content decides the dataset."""

    @abstractmethod
    def write(self, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
        """Write the dataset into `folder`. `seed` draws its test rows."""


AnySource = Annotated[SerializeAsAny[SourcePart], any_of("source")]
