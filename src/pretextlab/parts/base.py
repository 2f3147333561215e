"""A part of a method: its settings, its code and the version that enters its store key."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

from pretextlab.execution.imports import importing
from pretextlab.parts import code
from pretextlab.parts.named_files import digests_of_named
from pretextlab.parts.seeding import seed_methods
from pretextlab.parts.settings import Settings
from pretextlab.parts.sizes import MemoryNeed, Sizes

Family = Literal["source", "encoder", "view", "pairing", "learner", "head"]


class Part(Settings):
    """The registry finds a part by its family and the value of its `tag` key."""

    family: ClassVar[Family]
    tag: ClassVar[str] = "kind"
    version: ClassVar[int] = 1
    """Raise it when a change of code changes a result. Code from outside is hashed instead."""
    unkeyed: ClassVar[frozenset[str]] = frozenset()
    """Settings that do not change what is stored."""

    @classmethod
    def __pydantic_init_subclass__(cls, **named: Any) -> None:
        super().__pydantic_init_subclass__(**named)
        if not code.is_built_in(cls):
            seed_methods(cls)

    def content(self) -> Any:
        """JSON for whatever else decides the result, such as the digest of a file of weights."""
        return None

    def content_for(self, training: Callable[[], Any]) -> Any:
        """The same, where it cannot be told without the `Training` that `training()` gives."""
        return None

    def recipe(self) -> dict[str, Any]:
        """All that a store key must know of this part and of the parts in its settings."""
        settings = self.model_dump(mode="json", exclude=set(self.unkeyed))
        nested = {key: parts for key in settings if (parts := _parts_in(getattr(self, key)))}
        identity = [self.version, code.identity(type(self)), self.content()]
        if not code.is_built_in(type(self)):
            plain = [value for key, value in settings.items() if key not in {*nested, self.tag}]
            identity.append(digests_of_named(plain, code.folder_of(type(self))))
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
        """Whether it is best fitted on a Dask worker that has one."""
        return False

    def __reduce_ex__(self, protocol: Any) -> Any:
        if code.is_interactive(type(self)):
            return super().__reduce_ex__(protocol)
        with importing:
            from pretextlab.parts.registry import unpickled

        # By name, so that a long-lived worker imports the code as it is now.
        return unpickled, (self.family, self.given_settings(), code.search_folders())

    def given_settings(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in {self.tag, *self.model_fields_set}}


def _parts_in(value: Any) -> Sequence[Part]:
    items = value if isinstance(value, list | tuple) else [value]
    return items if all(isinstance(item, Part) for item in items) else ()
