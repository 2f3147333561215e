"""The blend that a fit makes, as a head whose learning curve can be scored."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from pretextlab.encoders.base import Encoder
from pretextlab.encoders.side_by_side import SideBySide
from pretextlab.evaluation.labels import Task
from pretextlab.heads.base import AnyHead, Head, HeadPart


class BlendHead(HeadPart):
    """A head for each of a list of encoders, blended within the label budget as `fit` blends.

    It holds only settings. `pipeline/fit/curve.py` scores it, with the code of a fit.
    """

    kind: Literal["blend"] = "blend"
    heads: list[AnyHead] = Field(default_factory=list)
    """One for each of the method's encoders, in their order."""
    weights: list[PositiveFloat] | None = None
    """The weight of each before any label is seen. By default they are equal."""

    @model_validator(mode="after")
    def _can_be_blended(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.heads):
            raise ValueError(f"there are {len(self.heads)} heads. Give as many weights")
        for head in self.heads:
            if not isinstance(head, Head):
                raise ValueError(f"{head.kind} cannot be blended. Give it a method of its own")
        return self

    def require_task(self, task: Task) -> None:
        for head in self.heads:
            head.require_task(task)

    @property
    def members(self) -> list[Head]:
        """`heads`, which all take features."""
        return [head for head in self.heads if isinstance(head, Head)]

    def with_encoders(self, encoder: Encoder) -> Sequence[tuple[HeadPart, Encoder]]:
        """Each head with its own among those that the method's `encoder` lists."""
        assert isinstance(encoder, SideBySide)
        return list(zip(self.heads, encoder.of, strict=True))

    def check(self, encoder: Encoder) -> None:
        if not isinstance(encoder, SideBySide) or len(encoder.of) != len(self.heads):
            raise ValueError(
                "a blend takes a list of encoders, and as many `heads`. For the blend that `fit` "
                "makes, write only `use: fit`"
            )
        if encoder.weights:
            raise ValueError("a blend does not scale its encoders. Move `weights` to its head")
        if encoder.uses_labels:
            raise ValueError(
                "a blend weighs its members by cross-validation, which would flatter an encoder "
                "that is built from the labels. Give that one a method of its own"
            )
        for head, own in self.with_encoders(encoder):
            head.check(own)
