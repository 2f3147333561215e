"""The training loop of every torch model."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from pretextlab import progress
from pretextlab.arrays import Array
from pretextlab.errors import RunError
from pretextlab.execution.global_generators import global_stream
from pretextlab.nn.batches import ALONE, Batch, Batches, Rank, Shards
from pretextlab.nn.checkpoints import CheckpointHeader, load_checkpoint, save_checkpoint
from pretextlab.nn.devices import choose_device, count_processes, cudnn_flags
from pretextlab.nn.hardware import Hardware
from pretextlab.nn.partners import PairedBatches, Partners
from pretextlab.nn.processes import run_in_processes
from pretextlab.nn.trainable import Trainable, seeded, weights_of
from pretextlab.nn.trainer import Trainer, TrainingSettings

# In how many epochs of a run a trainable's pictures are reported.
PICTURES = 10
SNAPSHOT = "at_epoch."
log = logging.getLogger(__name__)


class DivergedError(RunError):
    """The loss became NaN or infinite."""


@dataclass(frozen=True)
class Job:
    """A training run, in a form that can be sent to another process."""

    build: Callable[[], Trainable]
    """Makes the untrained model with its loss. It is called under the seed, in every process."""
    data: Shards
    settings: TrainingSettings
    label: str = "training"
    """What the progress display and messages call this run."""
    checkpoint: Path | None = None
    """The file that is saved every `checkpoint_seconds`, and resumed from if it exists."""
    checkpoint_seconds: float = 30.0
    reports: bool = True
    """Whether losses and pictures are emitted, besides the progress."""
    partners: Partners | None = None
    """If given, the data has one column, and a batch holds rows and a partner for each."""
    scale_batch: bool = False
    """Whether n processes take n times the batch, at sqrt(n) times the learning rate."""
    snapshots: tuple[int, ...] = ()
    """Epochs after which the weights are kept too, with names that begin with `snapshot_prefix`."""


def snapshot_prefix(epoch: int) -> str:
    return f"{SNAPSHOT}{epoch}."


def report_hardware(settings: TrainingSettings, label: str) -> Hardware:
    """Log and report the hardware that `train` will use on this machine, and return it."""
    hardware = Hardware.for_training(settings)
    log.info("%s on %s, in %s, with %d process(es).", label, *hardware.facts.values())
    for warning in hardware.warnings:
        log.warning("%s", warning)
    progress.emit(progress.Facts(hardware.facts))
    return hardware


def train_announced(job: Job) -> tuple[dict[str, Array], Hardware]:
    """Report the hardware and then `train`. Returns the model's weights and that hardware."""
    hardware = report_hardware(job.settings, job.label)
    return train(job), hardware


def train(job: Job) -> dict[str, Array]:
    """Run `job`, or the rest of it if it has a checkpoint, and return the model's weights."""
    if job.settings.epochs == 0:
        return weights_of(seeded(job.build, job.settings.seed).kept())
    device = choose_device(job.settings.device)
    count = count_processes(job.settings.processes, device)
    if job.scale_batch:
        size, rate = job.settings.batch_size * count, job.settings.learning_rate * count**0.5
        job = replace(job, settings=replace(job.settings, batch_size=size, learning_rate=rate))
    if count > 1:
        return run_in_processes(_train_on, job, device, count)
    return _train_on(job, device, ALONE)


def _train_on(job: Job, device: torch.device, rank: Rank) -> dict[str, Array]:
    with cudnn_flags(device, benchmark=True):
        run = _Run(job, device, rank)
        while run.step < run.steps:
            run.finish_epoch()
    snapshots = {name: value.numpy() for name, value in run.snapshots.items()}
    return weights_of(run.trainer.trainable.kept()) | snapshots


class _Run:
    """A job in one process. Only the first process reports losses and saves checkpoints."""

    def __init__(self, job: Job, device: torch.device, rank: Rank) -> None:
        settings = job.settings
        self.job, self.rank, self.is_first = job, rank, rank.index == 0
        self.trainer = Trainer(seeded(job.build, settings.seed), settings, device, rank)
        batching = (
            settings.rows_per_step(sum(job.data.sizes), rank.count),
            settings.seed,
            device,
            rank,
        )
        self.batches = (
            PairedBatches(job.data, job.partners, *batching)
            if job.partners
            else Batches(job.data, *batching)
        )
        self.step, self.steps = 0, settings.epochs * self.batches.per_epoch
        self.history: list[dict[str, float]] = []
        self.sums: dict[str, Tensor] = {}
        self.snapshots: dict[str, Tensor] = {}
        self._take_snapshot(0)
        self._resume()
        self.shown_at = time.monotonic()
        saves = self.is_first and job.checkpoint is not None
        self.next_save = self.shown_at + job.checkpoint_seconds if saves else math.inf

    def finish_epoch(self) -> None:
        epoch, done = divmod(self.step, self.batches.per_epoch)
        for batch in self.batches.epoch(epoch, done):
            if self.step and time.monotonic() >= self.next_save:
                self._save()
            for name, value in self._step(batch).items():
                self.sums[name] = self.sums[name] + value if name in self.sums else value.clone()
            self.step += 1
            if self.step == self.steps or time.monotonic() - self.shown_at > 0.5:
                progress.advance(self.job.label, self.step, self.steps)
                self.shown_at = time.monotonic()
        if self.is_first:
            self._report(epoch + 1)
        self._take_snapshot(epoch + 1)
        self.sums = {}

    def _take_snapshot(self, epoch: int) -> None:
        if self.is_first and epoch in self.job.snapshots:
            for name, value in weights_of(self.trainer.trainable.kept()).items():
                self.snapshots[snapshot_prefix(epoch) + name] = torch.tensor(value)

    def _step(self, batch: Batch) -> dict[str, Tensor]:
        settings, trainer = self.job.settings, self.trainer
        # Seeded by the step, so that a resumed run has the same dropout.
        stream = global_stream(settings.seed, f"step {self.step} {self.rank.index}")
        rate = settings.learning_rate * trainer.trainable.rate_share(self.step, self.steps)
        with stream if trainer.trainable.third_party else nullcontext():
            return trainer.step(batch, rate, (self.step + 1) / self.steps)

    def _report(self, epoch: int) -> None:
        losses = {name: float(total) / self.batches.per_epoch for name, total in self.sums.items()}
        if not math.isfinite(losses["loss"]):
            raise DivergedError(
                f"{self.job.label}: the loss is {losses['loss']} in epoch {epoch}. "
                "Lower the learning rate, or set `precision: float32`."
            )
        if not self.job.reports:
            return
        trainable, epochs = self.trainer.trainable, self.job.settings.epochs
        with torch.no_grad():
            held_out, pictures = trainable.eval().evaluate(self.trainer.device)
        trainable.train()
        self.history.append(losses | held_out)
        progress.emit(progress.Losses(epoch, self.history[-1]))
        if epoch == epochs or epoch % math.ceil(epochs / PICTURES) == 0:
            for name, pixels in pictures.items():
                progress.emit(progress.Picture(name, epoch, pixels))

    def _identity(self) -> dict[str, str | float | None]:
        """What a checkpoint must share with this run. The number of processes may differ."""
        # Each kind of device has its own kind of random state.
        found: dict[str, str | float | None] = {
            "device": self.trainer.device.type,
            "processes": None,
            "steps": self.steps,
        }
        return asdict(self.job.settings) | found

    def _save(self) -> None:
        assert self.job.checkpoint is not None
        tensors, scaler = self.trainer.state()
        sums = {name: float(total) for name, total in self.sums.items()}
        header = CheckpointHeader(
            run=self._identity(), step=self.step, scaler=scaler, sums=sums, history=self.history
        )
        began = time.monotonic()
        try:
            save_checkpoint(self.job.checkpoint, tensors | self.snapshots, header)
        except PermissionError as error:  # As on a worker that lacks the driver's home.
            log.warning("%s goes on without checkpoints: %s.", self.job.label, error)
            self.next_save = math.inf
            return
        # If a save takes n seconds, the next waits n times as long, which bounds their cost.
        ended = time.monotonic()
        self.next_save = ended + self.job.checkpoint_seconds * max(ended - began, 1)

    def _resume(self) -> None:
        found = load_checkpoint(self.job.checkpoint) if self.job.checkpoint else None
        if found is None:
            return
        tensors, header = found
        if header["run"] != self._identity():
            log.warning(
                "%s is from other settings, so training starts afresh.", self.job.checkpoint
            )
            return
        self.trainer.restore(tensors, header["scaler"])
        self.snapshots = {name: x for name, x in tensors.items() if name.startswith(SNAPSHOT)}
        self.step, self.history = header["step"], header["history"]
        device = self.trainer.device
        self.sums = {name: torch.tensor(x, device=device) for name, x in header["sums"].items()}
        log.info("%s resumes at step %d of %d.", self.job.label, self.step, self.steps)
        for epoch, losses in enumerate(self.history, start=1):
            progress.emit(progress.Losses(epoch, losses))
