"""An objective, an augmentation, a backbone and an optimizer, as the one module that is trained."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from pretextlab.arrays import Array
from pretextlab.encoders.networks.augmentations.base import AugmentationPart
from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.base import Network, Objective
from pretextlab.encoders.networks.objectives.minibatch import Minibatch
from pretextlab.encoders.networks.optimizers.base import Optimizer
from pretextlab.encoders.networks.rows import RowFormat, described
from pretextlab.errors import InputError
from pretextlab.nn.batches import Batch
from pretextlab.nn.gathering import gathered
from pretextlab.nn.masking import centred
from pretextlab.nn.monitor import Monitor
from pretextlab.nn.trainable import Inputs, ParameterGroups, RandomNumbers

# The share of the learning rate for a pretrained backbone. The whole rate would erase it.
PRETRAINED_SHARE = 0.01


class MethodNetwork(Network):
    """Trains a backbone by an objective. A batch has one column of rows, or rows and partners."""

    def __init__(
        self,
        objective: Objective,
        augmentation: AugmentationPart,
        backbone: Callable[[], FeatureNet],
        optimizer: Optimizer,
        rows: RowFormat,
        monitor: Monitor | None = None,
    ) -> None:
        super().__init__()
        self._objective, self._optimizer = objective, optimizer
        self._format, self._monitor = rows, monitor
        self.model, self._augmentation = backbone(), augmentation.module(rows)
        self.max_gradient_norm = optimizer.clip
        is_built_in = all(part.is_built_in for part in (objective, augmentation, optimizer))
        self.third_party = self.model.third_party or not is_built_in
        self._attach(objective.build(self.model))

    def _attach(self, heads: object) -> None:
        name = f"`build` of the objective {self._objective.kind}"
        if not isinstance(heads, Mapping):
            raise InputError(
                f"{name} returned {described(heads)}. Return a dict of modules and tensors."
            )
        for key, head in heads.items():
            if hasattr(self, key):
                raise InputError(f"{name} uses the name {key!r}, which is taken. Choose another.")
            if isinstance(head, nn.Module | nn.Parameter):
                setattr(self, key, head)
            elif isinstance(head, Tensor):
                self.register_buffer(key, head)
            else:
                raise InputError(
                    f"{name} gives {described(head)} as {key!r}. A checkpoint holds only modules "
                    "and tensors, so use one of those, such as torch.tensor(0) for a counter."
                )

    def prepare(self, batch: Batch, draws: RandomNumbers) -> Inputs:
        columns = [column for column in batch if isinstance(column, Tensor)]
        if self._format.form == "images":
            columns = list(map(centred, columns))
        if not self._objective.is_built_in:  # It may call `.view`, which channels last would break.
            columns = [column.contiguous() for column in columns]
        rows = Minibatch(columns[0], columns[-1], self._augmented, self._format, draws)
        return as_tuple(self._objective.views(rows))

    def _augmented(self, rows: Tensor, draws: RandomNumbers) -> Tensor:
        view: Tensor = self._augmentation(rows, draws)
        return view if self._objective.is_built_in else view.contiguous()

    def forward(self, *views: Tensor) -> dict[str, Tensor]:
        outputs = as_tuple(self._objective.embed(self, *views))
        whole = [gathered(one.float() if one.is_floating_point() else one) for one in outputs]
        device = views[0].device.type
        is_mixed = device != "meta" and torch.is_autocast_enabled(device)
        with torch.autocast(device, enabled=False) if is_mixed else nullcontext():
            loss = self._objective.loss(self, *whole)
        # What the loss has put into a queue must not keep this step's graph.
        for name, buffer in list(self.named_buffers(recurse=False)):
            if buffer.requires_grad:
                setattr(self, name, buffer.detach())
        named = loss if isinstance(loss, Mapping) else {"loss": loss}
        # Other processes would wait for the gradient of a weight that only a logged figure uses.
        return {name: one.detach() for name, one in named.items()} | {"loss": named["loss"]}

    def rates(self) -> list[tuple[nn.Module, float]]:
        factors = self._objective.rate_factors()
        share = PRETRAINED_SHARE if self.model.pretrained else 1.0
        heads = [(head, factors.get(name, 1.0)) for name, head in self.named_children()]
        return [(self.model, share), *heads, (self, 1.0)]

    def create_optimizer(self, groups: ParameterGroups) -> torch.optim.Optimizer:
        return self._optimizer.build(groups)

    def rate_share(self, step: int, steps: int) -> float:
        return self._optimizer.rate_share(step, steps)

    def after_step(self, progress: float) -> None:
        self._objective.after_step(self, progress)

    def kept(self) -> FeatureNet:
        return self._objective.kept(self)

    def synchronised(self, share: int) -> list[nn.Module]:
        # One process's own statistics would mark its rows, which makes partners too easy to find.
        return [self]

    def evaluate(self, device: torch.device) -> tuple[dict[str, float], dict[str, Array]]:
        return (self._monitor.measure(self.kept().features, device) if self._monitor else {}), {}


def as_tuple(tensors: Sequence[Tensor] | Tensor) -> tuple[Tensor, ...]:
    """A single tensor stands for a tuple of one."""
    return tuple(tensors) if isinstance(tensors, Sequence) else (tensors,)
