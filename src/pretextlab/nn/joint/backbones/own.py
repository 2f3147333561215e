"""A user's own torch module as a backbone."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from pretextlab.errors import InputError
from pretextlab.execution.global_generators import global_stream
from pretextlab.nn.joint.backbones.base import Backbone


class OwnNet(Backbone):
    """Wraps the module `build(shape)`, from (n, *shape) to (n, d). Terms are made dense for it."""

    third_party = True

    def __init__(
        self, name: str, build: Callable[..., nn.Module], shape: tuple[int, ...], terms: bool
    ) -> None:
        super().__init__()
        self.shape, self.terms = shape, terms
        try:
            self.module = build(shape)
            with torch.no_grad():
                _, self.width = self.module.eval()(torch.zeros(2, *shape)).shape
        except Exception as error:
            raise InputError(
                f"The backbone {name} failed ({type(error).__name__}: {error}). It must be a torch "
                f"module that is built from the shape {shape}, and maps a batch of that shape to "
                "features (rows, width)."
            ) from error

    def forward(self, rows: Tensor) -> Tensor:
        if self.terms:
            empty = rows.new_zeros(len(rows), *self.shape)
            rows = empty.scatter_add_(1, rows[:, 0].long(), rows[:, 1])
        # The training loop has seeded the global generators already.
        with nullcontext() if self.training else global_stream(0, "features"):
            features: Tensor = self.module(rows)
        return features


def digest_of_tensors(model: nn.Module) -> str:
    """A hash of the model's parameters and buffers, and of tensors that are plain attributes."""
    others = (one for module in model.modules() for one in vars(module).values())
    digest = hashlib.sha256()
    for tensor in filter(torch.is_tensor, (*model.parameters(), *model.buffers(), *others)):
        flat = tensor.detach().cpu().to_dense().flatten().contiguous()
        digest.update(flat.view(torch.uint8).numpy().data)
    return digest.hexdigest()
