"""Where a training runs, and the locks that it holds."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from threading import Lock

from pretextlab.arrays import Array
from pretextlab.encoders.networks.settings import Trained
from pretextlab.execution.backend import Backend, Result
from pretextlab.execution.global_generators import between_turns
from pretextlab.execution.gpu import gpu_lock, has_gpu
from pretextlab.nn.hardware import Hardware
from pretextlab.nn.training import Job, train_announced

_TORCH = Lock()


def train_network(job: Job, spec: Trained, backend: Backend) -> tuple[dict[str, Array], Hardware]:
    """Train on the hardware that `spec` asks for. Returns the weights, and what trained them."""
    job = replace(job, checkpoint_seconds=spec.checkpoint_seconds)
    return run_training(partial(train_announced, job), spec, backend)


@between_turns()
def run_training(work: Callable[[], Result], spec: Trained, backend: Backend) -> Result:
    """Run `work` while it has torch, and any GPU that `spec` asks for, to itself."""
    locked = partial(_holding_locks, work, spec.needs_gpu)
    return backend.run(locked, name="training", gpu=spec.needs_gpu)


def _holding_locks(work: Callable[[], Result], needs_gpu: bool, backend: Backend) -> Result:
    """One thread trains at a time, since torch uses every core, and one run has a shared GPU.

    The locks are taken where the work runs, so always after Dask's GPU resource. In the other
    order, two trainings could wait for each other.
    """
    is_shared = needs_gpu and not backend.owns_gpu and has_gpu()
    with _TORCH, gpu_lock() if is_shared else nullcontext():
        return work()
