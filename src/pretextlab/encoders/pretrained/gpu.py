"""Lends a GPU to a pretrained model for the time of one call."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from pretextlab.execution.gpu import holding_gpus
from pretextlab.execution.imports import importing

if TYPE_CHECKING:
    from torch import nn

# Fewer rows, such as a served model's request, are quicker on the CPU, and never wait for a card.
FEWEST_ROWS = 16


@contextmanager
def on_a_gpu(
    model: "nn.Module", rows: int, turn: AbstractContextManager[object], device: str = "auto"
) -> Iterator[None]:
    """Within this, `model` is on a GPU that nothing else uses, if the machine has one.

    Args:
        rows: How many it will encode.
        turn: The lock of the model. It is taken after the GPU's, as a training does.
    """
    with importing:
        from pretextlab.nn.devices import choose_device

    with holding_gpus(device) if rows >= FEWEST_ROWS else nullcontext(False) as has_gpu, turn:
        model.to(choose_device() if has_gpu else "cpu")
        try:
            yield
        finally:
            model.to("cpu")
