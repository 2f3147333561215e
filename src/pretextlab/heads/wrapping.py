"""The base of the heads that fit another head."""

from pretextlab.heads.base import AnyHead, Head
from pretextlab.parts.sizes import MemoryNeed, Sizes


class WrappingHead(Head):
    """Each subclass gives `of` its default, and refuses those that it cannot wrap."""

    of: AnyHead

    @property
    def _inner(self) -> Head:
        assert isinstance(self.of, Head)
        return self.of

    def memory(self, sizes: Sizes) -> MemoryNeed | float | None:
        return self.of.memory(sizes)
