"""One optimisation step, and the state that the next one depends on."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from pretextlab.nn.batches import ALONE, Batch, Rank
from pretextlab.nn.devices import choose_precision, move_model
from pretextlab.nn.gathering import synchronise_norms
from pretextlab.nn.objective import Objective, RandomNumbers

# The share of all steps during which the learning rate rises.
WARM_UP = 0.05


@dataclass(frozen=True)
class TrainingSettings:
    """How a model is trained. A checkpoint resumes only under the same settings."""

    epochs: int
    batch_size: int
    """The rows of one step, in all processes together."""
    learning_rate: float
    weight_decay: float = 0.0
    seed: int = 0
    device: str = "auto"
    precision: str = "auto"
    compile: bool = False
    processes: int | None = 1
    """None means one for each GPU."""


def rate_share(step: int, steps: int) -> float:
    """The share of the learning rate at `step`: a linear warm-up, then half a cosine to 0."""
    warm = math.ceil(WARM_UP * steps)
    return min((step + 1) / warm, 1.0) * (1 + math.cos(math.pi * step / steps)) / 2


class Trainer:
    """Updates an objective's weights with AdamW, in mixed precision and across processes.

    `step` never reads a value back from the device, so the host can run ahead of a GPU.
    """

    def __init__(
        self,
        objective: Objective,
        settings: TrainingSettings,
        device: torch.device,
        rank: Rank = ALONE,
    ) -> None:
        self.device, self.settings = device, settings
        self.precision = choose_precision(settings.precision, device)
        if rank.count > 1:
            for part in objective.synchronised(settings.batch_size // rank.count):
                synchronise_norms(part, device)
        self.objective = objective.train()
        move_model(objective, device)
        self.draws = RandomNumbers(settings.seed, device, rank)
        self.optimizer = torch.optim.AdamW(
            _parameter_groups(objective, settings.weight_decay),
            betas=objective.betas,
            fused=device.type in ("cpu", "cuda"),
        )
        scaled = self.precision == torch.half
        self.scaler = torch.GradScaler(device.type, enabled=scaled)
        self.forward: Callable[..., dict[str, Tensor]] = objective
        if rank.count > 1:
            self.forward = DistributedDataParallel(
                objective,
                find_unused_parameters=objective.third_party,
                gradient_as_bucket_view=True,
            )
        if settings.compile:
            self.forward = torch.compile(self.forward)

    def step(self, batch: Batch, rate: float) -> dict[str, Tensor]:
        """Take one step at the learning rate `rate`, and return the objective's scalars."""
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["share"]
        with torch.no_grad():
            inputs = self.objective.prepare(batch, self.draws)
        if self.precision == torch.float32:
            values = self.forward(*inputs)
        else:
            with torch.autocast(self.device.type, self.precision):
                values = self.forward(*inputs)
        self.scaler.scale(values["loss"]).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return {name: value.detach() for name, value in values.items()}

    def state(self) -> tuple[dict[str, Tensor], dict[str, float]]:
        """The tensors of the weights, optimiser and random state, and the loss scaler's state."""
        tensors = {f"weights/{name}": value for name, value in self.objective.state_dict().items()}
        for number, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{name}": value for name, value in moments.items()}
        return {**tensors, "random": self.draws.generator.get_state()}, self.scaler.state_dict()

    def restore(self, tensors: dict[str, Tensor], scaler: dict[str, float]) -> None:
        """Continue from what `state` returned."""
        names = self.objective.state_dict()
        self.objective.load_state_dict({name: tensors[f"weights/{name}"] for name in names})
        parameters = [each for group in self.optimizer.param_groups for each in group["params"]]
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            if key.startswith("optimizer/"):
                _, number, name = key.split("/")
                if value.dim():
                    # The fused kernel walks raw memory: a moment must be laid out as its weight is.
                    value = torch.empty_like(parameters[int(number)]).copy_(value)
                moments.setdefault(int(number), {})[name] = value
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
        self.draws.generator.set_state(tensors["random"])
        self.scaler.load_state_dict(scaler)


def _parameter_groups(objective: Objective, weight_decay: float) -> list[dict[str, object]]:
    """Two groups for each part that learns, since biases and batch norms' scales do not decay."""
    return [
        {"params": parameters, "share": share, "weight_decay": weight_decay if decays else 0.0}
        for part, share in objective.rates()
        for decays in (True, False)
        if (parameters := [each for each in part.parameters() if (each.dim() > 1) == decays])
    ]
