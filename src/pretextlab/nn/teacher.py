"""A network whose weights are a moving average of another's."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn


class Teacher(nn.Module):
    """A copy of some modules, applied one after another. It takes no gradient.

    Its batch norms keep statistics of their own.

    Args:
        student: The modules that it starts from and follows, such as a backbone and a projector.

    Attributes:
        copies: Its own modules, in the same order.

    Example:
        >>> student = nn.Linear(1, 1, bias=False)
        >>> _ = nn.init.zeros_(student.weight)
        >>> teacher = Teacher(student)
        >>> _ = nn.init.ones_(student.weight)
        >>> teacher.follow(momentum=0.75)
        >>> teacher(torch.ones(1, 1))
        tensor([[0.2500]])
    """

    def __init__(self, *student: nn.Module) -> None:
        super().__init__()
        # In a tuple, so that the student's weights do not count as the teacher's.
        self._student = student
        self.copies = deepcopy(nn.Sequential(*student)).requires_grad_(False)

    def forward(self, inputs: Tensor) -> Tensor:
        with torch.no_grad():
            outputs: Tensor = self.copies(inputs)
        return outputs

    def follow(self, momentum: float) -> None:
        """Set each weight to `momentum` times itself, plus the rest times the student's."""
        targets = list(nn.ModuleList(self._student).parameters())
        if targets:
            # On a GPU this takes a few kernels for all weights, and not one for each.
            average = get_ema_multi_avg_fn(momentum)
            average(list(self.copies.parameters()), targets, None)
