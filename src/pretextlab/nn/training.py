"""The training loop of every torch model."""

import logging
import math
import re
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace

import torch
from torch import Tensor

from pretextlab import progress
from pretextlab.arrays import Array
from pretextlab.errors import DivergedError, RunError
from pretextlab.execution.global_generators import global_stream
from pretextlab.nn.batches import ALONE, Batch, Batches, Rank, Shards
from pretextlab.nn.checkpoints import CheckpointHeader, Place, load_checkpoint, save_checkpoint
from pretextlab.nn.devices import choose_device, count_processes, cudnn_flags, on_device
from pretextlab.nn.hardware import Hardware
from pretextlab.nn.partners import Partners
from pretextlab.nn.processes import Rendezvous, run_in_processes
from pretextlab.nn.row_batches import RowBatches
from pretextlab.nn.staging import StagedRows
from pretextlab.nn.trainable import Trainable, seeded, weights_of
from pretextlab.nn.trainer import Trainer, TrainingSettings

# In how many epochs of a run a trainable's pictures are reported.
PICTURES = 10
SNAPSHOT = "at_epoch."
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A training run, in a form that can be sent to another process."""

    build: Callable[[], Trainable]
    """Makes the untrained model with its loss. It is called under the seed, in every process."""
    data: Shards
    settings: TrainingSettings
    label: str = "training"
    """What the progress display and messages call this run."""
    checkpoint: Place | None = None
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
    shares: int | None = None
    """The processes that it was planned for. Any divisor of a batch takes the same steps."""

    def shared_among(self, processes: int) -> "Job":
        """The job with its whole batch settled, which then stays if processes are lost."""
        settings, scale = self.settings, processes if self.scale_batch else 1
        size, rate = settings.batch_size * scale, settings.learning_rate * scale**0.5
        scaled = replace(settings, batch_size=size, learning_rate=rate)
        return replace(self, settings=scaled, scale_batch=False, shares=processes)

    @property
    def rows_per_step(self) -> int:
        return self.settings.rows_per_step(sum(self.data.sizes), self.shares or 1)


def snapshot_prefix(epoch: int) -> str:
    return f"{SNAPSHOT}{epoch}."


def report_hardware(settings: TrainingSettings, label: str, nodes: int = 1) -> Hardware:
    """Log and report the hardware that `train` will use on `nodes` machines like this one."""
    hardware = Hardware.for_training(settings)
    hardware = replace(hardware, processes=nodes * hardware.processes)
    place = f" on {nodes} nodes" if nodes > 1 else ""
    log.info("%s on %s, in %s, with %d process(es)%s.", label, *hardware.facts.values(), place)
    for warning in hardware.warnings:
        log.warning("%s", warning)
    progress.emit(progress.Facts(hardware.facts))
    return hardware


def train(job: Job, rendezvous: Rendezvous | None = None) -> dict[str, Array]:
    """Run `job`, or the rest of it if it has a checkpoint, and return the model's weights.

    With `rendezvous`, even a single process is a new one, and joins those of other machines there.
    """
    if job.settings.epochs == 0:
        return weights_of(seeded(job.build, job.settings.seed).kept())
    device = choose_device(job.settings.device)
    count = count_processes(job.settings.processes, job.settings.device)
    job = job if job.shares else job.shared_among(count)
    if count > 1 or rendezvous:
        return run_in_processes(_train_on, job, device, count, rendezvous)
    return _train_on(job, device, ALONE)


def _train_on(job: Job, device: torch.device, rank: Rank) -> dict[str, Array]:
    try:
        with on_device(device), cudnn_flags(device, benchmark=True):
            return _trained(_Run(job, device, rank))
    except RuntimeError as error:
        if not re.search(r"out of memory|can't allocate memory", str(error)):
            raise
    # Out here, the first error and the tensors of its traceback are gone.
    raise RunError(
        f"{job.label} ran out of memory on {device}, with {job.settings.batch_size // rank.count} "
        "rows of a batch in each process. Lower `batch_size` or the size of the images, or share "
        "the batch among more `processes` or `nodes`."
    )


def _trained(run: "_Run") -> dict[str, Array]:
    while run.step < run.steps:
        run.finish_epoch()
    if not run.is_first:
        return {}
    snapshots = {name: value.numpy() for name, value in run.snapshots.items()}
    return weights_of(run.trainer.trainable.kept()) | snapshots


class _Run:
    """A job in one process. Only the first process reports losses and saves checkpoints."""

    def __init__(self, job: Job, device: torch.device, rank: Rank) -> None:
        settings = job.settings
        self.job, self.rank, self.is_first = job, rank, rank.index == 0
        self.trainer = Trainer(seeded(job.build, settings.seed), settings, device, rank)
        batching = job.rows_per_step, settings.seed, device, rank
        self.batches = (
            RowBatches(job.data, job.partners, *batching)
            if job.partners or isinstance(job.data, StagedRows)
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
        except RunError as error:  # The store may answer next time.
            log.warning("%s could not save a checkpoint: %s", self.job.label, error)
        # If a save takes n seconds, the next waits n times as long, which bounds their cost.
        ended = time.monotonic()
        self.next_save = ended + self.job.checkpoint_seconds * max(ended - began, 1)

    def _resume(self) -> None:
        place, device = self.job.checkpoint, self.trainer.device
        found = load_checkpoint(place, device, is_first=self.is_first) if place else None
        if found is None:
            return
        tensors, header = found
        if header["run"] != self._identity():
            log.warning("%s starts afresh: its checkpoint is from other settings.", self.job.label)
            return
        self.trainer.restore(tensors, header["scaler"])
        self.snapshots = {name: x for name, x in tensors.items() if name.startswith(SNAPSHOT)}
        self.step, self.history = header["step"], header["history"]
        self.sums = {name: torch.tensor(x, device=device) for name, x in header["sums"].items()}
        log.info("%s resumes at step %d of %d.", self.job.label, self.step, self.steps)
        for epoch, losses in enumerate(self.history, start=1):
            progress.emit(progress.Losses(epoch, losses))
