"""The settings that all torch models share."""

from typing import Annotated, Literal

from pydantic import Field

from pretextlab.parts.base import Part
from pretextlab.parts.settings import pattern_in_words
from pretextlab.parts.sizes import MemoryNeed, Sizes

# In training, each weight has a gradient and Adam's two moments, and is copied for checkpoints.
BYTES_PER_WEIGHT = 24

Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Device = Annotated[
    str,
    Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$"),
    pattern_in_words("Use auto, cpu, mps, cuda or cuda:NUMBER"),
]


class Trained(Part):
    """The base of every part that trains a torch model: where and how it trains."""

    unkeyed = frozenset({"checkpoint_seconds"})

    device: Device = "auto"
    """`auto` takes CUDA, then MPS, then the CPU."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` mixes in 16 bits where the hardware computes in them."""
    compile: bool = False
    """Run the model through torch.compile, which pays on long runs."""
    processes: Count | Literal["all"] | None = None
    """Processes on each node that share each batch, with a GPU each if there are GPUs. By default
    one. `all` takes every GPU."""
    nodes: Count = 1
    """Machines that share each batch: workers of the run's cluster."""
    checkpoint_seconds: float = Field(30, ge=0)
    """The time between two checkpoints, which is the most that an interruption loses."""

    @property
    def needs_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def machines(self) -> int:
        return self.nodes

    @property
    def process_count(self) -> int | None:
        """`processes` as a number, or None for one on each GPU."""
        return None if self.processes == "all" else self.processes or 1


def memory_to_train(
    sizes: Sizes, batch_size: int, weights: float = 12e6, bytes_per_pixel: float = 1000
) -> MemoryNeed:
    """The `memory` of training a network. The defaults are about those of a ResNet-18.

    Args:
        sizes: The sizes of the data.
        batch_size: The images that pass through the network in one step.
        weights: How many weights the network has.
        bytes_per_pixel: The memory of its activations, for each pixel of a batch.
    """
    height, width, _ = sizes.image_shape or (0, 0, 0)
    activations = batch_size * height * width * bytes_per_pixel
    return MemoryNeed(BYTES_PER_WEIGHT * weights + activations, "lower batch_size or source.size")
