"""This machine's GPUs, and the locks by which they are handed out one by one."""

import gc
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from filelock import FileLock, Timeout

from pretextlab.execution.imports import importing
from pretextlab.execution.stopping import check_stops
from pretextlab.home import home

WORKSTATION_BYTES = 10 * 10**9
logger = logging.getLogger(__name__)
_held: ContextVar[tuple[int, ...]] = ContextVar("held", default=())


def usable_cards() -> list[int]:
    """The numbers of the CUDA cards that this build of torch has kernels for."""
    with importing:
        from torch import cuda

    if not cuda.is_available():
        return []
    built = cuda.get_arch_list()
    cards = range(cuda.device_count())
    return [card for card in cards if _has_kernels(built, cuda.get_device_capability(card))]


def own_cards() -> list[int]:
    """The cards that the current work holds, or all usable ones if it holds none."""
    return list(_held.get()) or usable_cards()


def gpus_for(device: str) -> dict[str, int]:
    """The GPUs that the setting `device` allows, each by a name that all processes agree on."""
    with importing:
        import torch

    kind, _, number = device.partition(":")
    cards = usable_cards() if kind in ("auto", "cuda") else []
    if not cards and kind in ("auto", "mps") and torch.backends.mps.is_available():
        return {"mps": 0}
    # The slices of one card may all report that card's UUID.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    slices = re.sub(r"\W", "-", visible)[:80] if visible.startswith("MIG-") else ""
    return {
        f"{getattr(torch.cuda.get_device_properties(card), 'uuid', card)}{slices}": card
        for card in cards
        if not number or int(number) == card
    }


def has_workstation_gpu() -> bool:
    """Whether days of training are a fair default: a large CUDA card, and no battery."""
    with importing:
        import psutil
        import torch

    sizes = [torch.cuda.get_device_properties(card).total_memory for card in usable_cards()]
    return max(sizes, default=0) >= WORKSTATION_BYTES and psutil.sensors_battery() is None


@contextmanager
def holding_gpus(device: str = "auto", count: int | None = 1) -> Iterator[bool]:
    """Wait for `count` GPUs, or for all with None. Yields whether `device` means a GPU here.

    Each has PRETEXTLAB_GPU_SLOTS file locks, so a killed run frees its own. Work within that asks
    again keeps the same GPUs. At the end, the memory that torch has cached is given back.
    """
    if _held.get() or not (gpus := gpus_for(device)):
        yield bool(_held.get())
        return
    with ExitStack() as locks:
        wanted = min(count or len(gpus), len(gpus))
        if not (names := _lock(list(gpus), wanted, locks)):
            logger.info("Waiting for other work to finish with a GPU.")
        while not names:
            check_stops()
            time.sleep(0.1)
            names = _lock(list(gpus), wanted, locks)
        token = _held.set(tuple(gpus[name] for name in names))
        try:
            yield True
        finally:
            _held.reset(token)
            _empty_cache(is_mps="mps" in gpus)


def _has_kernels(built: list[str], card: tuple[int, int]) -> bool:
    """Binaries (sm_80) run on later cards of their generation, and PTX (compute_80) on any."""
    named = [re.fullmatch(r"(sm|compute)_(\d+)(\d)[a-z]?", name) for name in built]
    targets = [(one[1], int(one[2]), int(one[3])) for one in named if one]
    return not targets or any(  # A build for AMD's cards names no such target.
        (major, minor) <= card and (form == "compute" or major == card[0])
        for form, major, minor in targets
    )


def _lock(names: list[str], count: int, locks: ExitStack) -> list[str]:
    """Lock `count` of the GPUs or none, so that two trainings never wait for each other's."""
    taken: list[str] = []
    with ExitStack() as trial:
        for slot in range(max(1, int(os.environ.get("PRETEXTLAB_GPU_SLOTS", "1")))):
            for name in [name for name in names if name not in taken]:
                try:
                    (folder := home() / "locks").mkdir(exist_ok=True)
                    trial.enter_context(FileLock(folder / f"gpu-{name}-{slot}", blocking=False))
                except Timeout:
                    continue
                except OSError:  # A saved model predicts without a home that it can write to.
                    pass
                taken.append(name)
                if len(taken) == count:
                    locks.enter_context(trial.pop_all())
                    return taken
    return []


def _empty_cache(*, is_mps: bool) -> None:
    with importing:
        import torch

    gc.collect()
    (torch.mps if is_mps else torch.cuda).empty_cache()
