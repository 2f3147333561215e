"""Describes the hardware that a model trains on, for the run's record."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import torch

from pretextlab.nn.devices import choose_device, choose_precision, count_processes
from pretextlab.nn.trainer import TrainingSettings

DEVICE_FILES = Path("/dev")


@dataclass(frozen=True)
class Hardware:
    """The device, precision and number of processes that `auto` settings came to."""

    device: str
    """Such as `cpu`, or `cuda (NVIDIA H100)`."""
    precision: str
    processes: int
    """In all nodes together."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def for_training(cls, settings: TrainingSettings) -> Self:
        """What `settings` mean on this machine. Call it where training runs, as on a worker."""
        device = choose_device(settings.device)
        card = f" ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else ""
        fell_back = settings.device == "auto" and device.type == "cpu"
        return cls(
            f"{device if ':' in settings.device else device.type}{card}",
            str(choose_precision(settings.precision, device)).removeprefix("torch."),
            count_processes(settings.processes, settings.device),
            unusable_gpu() if fell_back else (),
        )

    @property
    def facts(self) -> dict[str, float | str]:
        return {key: value for key, value in asdict(self).items() if key != "warnings"}


def unusable_gpu() -> tuple[str, ...]:
    """A warning if torch cannot use this machine's NVIDIA GPU, unless the user has hidden it."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not any(DEVICE_FILES.glob("nvidia[0-9]*")):
        return ()
    if torch.cuda.is_available():
        cause = "has no kernels for a card of its generation"
    elif torch.version.cuda:
        cause = (
            f"cannot use it, perhaps because the driver is older than its CUDA {torch.version.cuda}"
        )
    else:
        cause = "was built without CUDA"
    return (
        f"This machine has an NVIDIA GPU, but torch {torch.__version__} {cause}. TRAINING RUNS ON "
        "THE CPU. Install a build of torch for the card and the CUDA version that `nvidia-smi` "
        "shows, or set `device: cpu` to accept this.",
    )
