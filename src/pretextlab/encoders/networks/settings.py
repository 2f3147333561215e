"""The settings that all torch models share."""

from typing import Annotated, Literal

from pydantic import Field

from pretextlab.parts.base import Part
from pretextlab.parts.settings import pattern_in_words

Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Device = Annotated[
    str,
    Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$"),
    pattern_in_words("Use auto, cpu, mps, cuda or cuda:NUMBER"),
]


class Trained(Part):
    """What all torch models have in common."""

    device: Device = "auto"
    """`auto` takes CUDA, then MPS, then the CPU."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` mixes in 16 bits where the hardware computes in them."""
    compile: bool = False
    """Run the model through torch.compile, which pays on long runs."""
    processes: Count | None = None
    """Processes that share each batch. By default psi trains on every GPU, and the rest on one."""

    @property
    def needs_gpu(self) -> bool:
        return self.device != "cpu"
