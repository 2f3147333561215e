"""A part of a method: its settings, its code and the version that enters its store key."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, SupportsIndex

from pydantic import JsonValue

from pretextlab.parts import code
from pretextlab.parts.kinds import Family, import_kind
from pretextlab.parts.named_files import digests_of_named
from pretextlab.parts.seeding import seed_methods
from pretextlab.parts.settings import Settings
from pretextlab.parts.sizes import MemoryNeed, Sizes


class Part(Settings):
    """The base of every source, encoder, view, pairing, learner and head, and of a network's parts.

    Its settings are its annotated attributes. It is immutable: what fitting finds is a `State`.
    """

    family: ClassVar[Family]
    """Which sort of part it is."""
    tag: ClassVar[str] = "kind"
    """The setting whose value names its class in a spec."""
    version: ClassVar[int] = 1
    """Raise it when a change of code changes a result, so that stored results are not reused.
    A user's own code is hashed as well, but the libraries that it imports are not."""
    unkeyed: ClassVar[frozenset[str]] = frozenset()
    """The settings that do not change the stored result, such as the path of a log."""

    @classmethod
    def __pydantic_init_subclass__(cls, **named: object) -> None:
        super().__pydantic_init_subclass__(**named)
        if not code.is_built_in(cls):
            seed_methods(cls)

    @classmethod
    def from_settings(cls, settings: Mapping[str, object]) -> Self:
        """Validate `settings`, which include the kind, and return the part."""
        part = cls.model_validate({key: one for key, one in settings.items() if key != cls.tag})
        # Set afterwards, since a user's class need not know the name that it goes by.
        return part.model_copy(update={cls.tag: settings[cls.tag]})

    def given_settings(self) -> dict[str, object]:
        """Its kind, and the settings that were given and not left at their defaults."""
        return {key: getattr(self, key) for key in {self.tag, *self.model_fields_set}}

    def content(self) -> JsonValue:
        """Name whatever decides the result besides settings, code and data.

        Returns:
            Any JSON, such as the digest of a file of weights. When it changes, the part is
            fitted again. The default is None.
        """
        return None

    def recipe(self) -> dict[str, JsonValue]:
        """All that a store key must know of this part and of the parts in its settings."""
        settings = self.model_dump(mode="json", exclude=set(self.unkeyed))
        nested = {key: parts for key in settings if (parts := _parts_in(getattr(self, key)))}
        identity: list[JsonValue] = [self.version, code.identity(type(self)), self.content()]
        if not code.is_built_in(type(self)):
            plain = [value for key, value in settings.items() if key not in {*nested, self.tag}]
            identity.append([*digests_of_named(plain, code.folder_of(type(self)))])
        settings |= {key: [part.recipe() for part in parts] for key, parts in nested.items()}
        return {"settings": settings, "identity": identity}

    def memory(self, sizes: Sizes) -> MemoryNeed | float | None:
        """Estimate the peak memory of fitting this part, before it is fitted.

        A run is refused if that is more than a process may take, and steps that do not fit
        together take turns. `--dry-run` prints it.

        Args:
            sizes: The sizes of the data and of the part's inputs.

        Returns:
            The bytes of its arrays, or a `MemoryNeed`, which also says how to need less.
            The default, None, means unknown: such a step is never refused and never waits.
        """
        return None

    @property
    def needs_gpu(self) -> bool:
        """Whether it is best fitted on a Dask worker that has a GPU."""
        return False

    @property
    def machines(self) -> int:
        """How many of a cluster's workers fit it together. The driver directs several."""
        return 1

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if code.is_interactive(type(self)):
            return super().__reduce_ex__(protocol)
        # By its kind, so that a long-lived worker imports the code as it is now.
        kind = getattr(self, self.tag)
        return _unpickle, (self.family, kind, self.given_settings(), code.search_folders())


def _unpickle(
    family: Family, kind: str, settings: Mapping[str, object], folders: Sequence[str]
) -> Part:
    code.search_in(folders)
    found: type[Part] = import_kind(family, kind)
    return found.from_settings(settings)


def _parts_in(setting: object) -> Sequence[Part]:
    """The parts of a setting that is one part or a list of them. For any other setting, none."""
    items = setting if isinstance(setting, list | tuple) else [setting]
    parts = [item for item in items if isinstance(item, Part)]
    return parts if len(parts) == len(items) else ()
