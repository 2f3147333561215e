"""One optimisation step, and the state that the next one depends on."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from pretextlab.nn.allocator import warm_allocator
from pretextlab.nn.batches import ALONE, Batch, Rank
from pretextlab.nn.devices import choose_precision, move_model
from pretextlab.nn.gathering import synchronise_norms
from pretextlab.nn.optimizer_state import optimizer_tensors, restore_optimizer
from pretextlab.nn.trainable import ParameterGroups, RandomNumbers, Trainable


@dataclass(frozen=True)
class TrainingSettings:
    """How a model is trained. A checkpoint resumes only under the same settings."""

    epochs: int
    batch_size: int
    """The rows that the loss sees at once, in all processes together."""
    learning_rate: float
    weight_decay: float = 0.0
    seed: int = 0
    device: str = "auto"
    precision: str = "auto"
    compile: bool = False
    processes: int | None = 1
    """None means one for each GPU."""
    accumulate: int = 1
    """The batches whose gradients are averaged for one step."""

    def rows_per_step(self, rows: int, processes: int) -> int:
        """The rows of one step, of `rows` in all. Each process has as many of each batch."""
        pieces = processes * self.accumulate
        return max(min(self.batch_size * self.accumulate, rows) // pieces, 2) * pieces


class Trainer:
    """Updates a trainable's weights, in mixed precision and across processes.

    `step` never reads a value back from the device, so the host can run ahead of a GPU.
    """

    def __init__(
        self,
        trainable: Trainable,
        settings: TrainingSettings,
        device: torch.device,
        rank: Rank = ALONE,
    ) -> None:
        warm_allocator()
        self.device, self.settings = device, settings
        self.precision = choose_precision(settings.precision, device)
        if rank.count > 1:
            for part in trainable.synchronised(settings.batch_size // rank.count):
                synchronise_norms(part, device)
        self.trainable = trainable.train()
        move_model(trainable, device)
        self.draws = RandomNumbers(settings.seed, device, rank)
        self.optimizer = trainable.create_optimizer(parameter_groups(trainable, settings))
        scaled = self.precision == torch.half
        self.scaler = torch.GradScaler(device.type, enabled=scaled)
        self.forward: Callable[..., dict[str, Tensor]] = trainable
        self.parallel: DistributedDataParallel | None = None
        if rank.count > 1:
            self.forward = self.parallel = DistributedDataParallel(
                trainable,
                find_unused_parameters=trainable.third_party,
                gradient_as_bucket_view=True,
            )
        if settings.compile:
            self.forward = torch.compile(self.forward)

    def step(self, rows: Batch, rate: float, progress: float = 1.0) -> dict[str, Tensor]:
        """Take one step at the learning rate `rate`, and return the trainable's scalars.

        `rows` holds `accumulate` batches. `progress` is the share of training then done.
        """
        *earlier, last = _interleaved(rows, self.settings.accumulate)
        count = len(earlier) + 1
        with self.parallel.no_sync() if self.parallel else nullcontext():
            each = [self._backward(batch, count) for batch in earlier]
        values = self._backward(last, count)
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["share"]
        if limit := self.trainable.max_gradient_norm:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.trainable.parameters(), limit)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        with torch.no_grad():
            self.trainable.after_step(progress)
        if not each:
            return values
        return {name: sum((one[name] for one in each), x) / count for name, x in values.items()}

    def _backward(self, batch: Batch, count: int) -> dict[str, Tensor]:
        """Add the gradient of one of a step's `count` batches."""
        with torch.no_grad():
            inputs = self.trainable.prepare(batch, self.draws)
        is_mixed = self.precision != torch.float32
        with torch.autocast(self.device.type, self.precision) if is_mixed else nullcontext():
            values = self.forward(*inputs)
        self.scaler.scale(values["loss"] / count).backward()
        return {name: value.detach() for name, value in values.items()}

    def state(self) -> tuple[dict[str, Tensor], dict[str, float]]:
        """The tensors of the weights, optimiser and random state, and the loss scaler's state."""
        tensors = {f"weights/{name}": value for name, value in self.trainable.state_dict().items()}
        tensors |= optimizer_tensors(self.optimizer)
        return {**tensors, "random": self.draws.generator.get_state()}, self.scaler.state_dict()

    def restore(self, tensors: dict[str, Tensor], scaler: dict[str, float]) -> None:
        """Continue from what `state` returned."""
        weights = {name: tensors[f"weights/{name}"] for name in self.trainable.state_dict()}
        for name, buffer in self.trainable.named_buffers():
            if name in weights and buffer.shape != weights[name].shape:  # As a queue that grows.
                buffer.resize_(weights[name].shape)
        self.trainable.load_state_dict(weights)
        restore_optimizer(self.optimizer, tensors)
        self.draws.generator.set_state(tensors["random"])
        self.scaler.load_state_dict(scaler)


def parameter_groups(trainable: Trainable, settings: TrainingSettings) -> ParameterGroups:
    """Two groups for each part that learns, since biases and norms' scales do not decay.

    A parameter that several parts hold goes with the first.
    """
    groups: ParameterGroups = []
    taken: set[Tensor] = set()
    for part, share in trainable.rates():
        own = [each for each in part.parameters() if each.requires_grad and each not in taken]
        taken.update(own)
        for decays in (True, False):
            if parameters := [each for each in own if (each.dim() > 1) == decays]:
                decay = settings.weight_decay if decays else 0.0
                rate = settings.learning_rate * share
                groups.append(
                    {"params": parameters, "share": share, "lr": rate, "weight_decay": decay}
                )
    return groups


def _interleaved(rows: Batch, count: int) -> list[Batch]:
    """Split a step's rows into `count` batches, which are the same with any number of processes."""
    if count == 1:
        return [rows]
    columns = [column for column in rows if isinstance(column, Tensor)]
    count = min(count, len(columns[0]) // 2)
    return [tuple(column[first::count] for column in columns) for first in range(count)]
