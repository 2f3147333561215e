"""Where a training runs, and the locks that it holds."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from threading import Lock
from typing import Any, TypeVar

from pretextlab.global_generators import between_turns
from pretextlab.gpu import gpu_lock, has_gpu
from pretextlab.relay import has_gpu_worker, has_own_gpu, on_worker
from pretextlab.torch_jobs.settings import Trained

Result = TypeVar("Result")
_TORCH = Lock()


@between_turns()
def run_training(
    work: Callable[[], Result], spec: Trained, client: Callable[[], Any] | None
) -> Result:
    """Run `work` on a worker started with `--resources GPU=1`, or here if there is none."""
    locked = partial(_holding_locks, work, spec.needs_gpu)
    cluster = client() if client else None
    if cluster is None or not has_gpu_worker(cluster):
        return locked()
    return on_worker(cluster, locked, gpu=True)


def _holding_locks(work: Callable[[], Result], needs_gpu: bool) -> Result:
    """Threads take turns at torch, which uses every core, and runs at the GPU.

    The locks are taken where the work runs, so always after Dask's resource and never before it.
    """
    is_shared = needs_gpu and not has_own_gpu() and has_gpu()
    with _TORCH, gpu_lock() if is_shared else nullcontext():
        return work()
