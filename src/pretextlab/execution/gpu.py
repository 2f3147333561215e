"""Whether this machine has a GPU, and the lock that runs share it by."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from pretextlab.execution.imports import importing
from pretextlab.home import home

WORKSTATION_BYTES = 10 * 10**9
logger = logging.getLogger(__name__)


def has_gpu() -> bool:
    with importing:
        import torch

    return torch.cuda.is_available() or torch.backends.mps.is_available()


def has_workstation_gpu() -> bool:
    """Whether days of training are a fair default: a large CUDA card, and no battery."""
    with importing:
        import psutil
        import torch

    if not torch.cuda.is_available() or psutil.sensors_battery() is not None:
        return False
    return bool(torch.cuda.get_device_properties(0).total_memory >= WORKSTATION_BYTES)


@contextmanager
def gpu_lock() -> Iterator[None]:
    """Wait for one of PRETEXTLAB_GPU_SLOTS locks. File locks, so a killed run frees its own."""
    folder = home() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    slots = max(1, int(os.environ.get("PRETEXTLAB_GPU_SLOTS", "1")))
    locks = [FileLock(folder / f"gpu-{slot}") for slot in range(slots)]
    if (lock := _first_free(locks)) is None:
        logger.info("Waiting for another run to finish with the GPU.")
    while lock is None:
        time.sleep(0.1)
        lock = _first_free(locks)
    try:
        yield
    finally:
        lock.release()


def _first_free(locks: list[FileLock]) -> FileLock | None:
    for lock in locks:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        return lock
    return None
