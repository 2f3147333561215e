"""Whether this machine has a GPU, and whose turn it is."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from pretextlab.home import home

logger = logging.getLogger(__name__)


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available() or torch.backends.mps.is_available()


@contextmanager
def gpu_turn() -> Iterator[None]:
    """Wait for one of PRETEXTLAB_GPU_SLOTS turns. File locks, so a killed run frees its own."""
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
