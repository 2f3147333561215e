"""Where a training runs: on one machine or on several, with its locks and its copy of the rows."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TypeAlias

from pretextlab.arrays import Array
from pretextlab.encoders.networks.settings import Trained
from pretextlab.errors import InputError
from pretextlab.execution.backend import POLL_SECONDS, Backend, Result
from pretextlab.execution.global_generators import between_turns
from pretextlab.execution.gpu import gpus_for, holding_gpus
from pretextlab.execution.memory import release_freed_memory
from pretextlab.execution.node import Node
from pretextlab.execution.stopping import check_stops
from pretextlab.nn.batches import Rank
from pretextlab.nn.hardware import Hardware
from pretextlab.nn.processes import Rendezvous, rendezvous_of
from pretextlab.nn.staging import is_worth_staging, staged, write_files
from pretextlab.nn.training import Job, report_hardware, train
from pretextlab.store.drafts import DRAFTS, draft_folder
from pretextlab.store.store import Store, current_store

Outcome: TypeAlias = tuple[dict[str, Array], Hardware]
STAGING = "Copying the training rows"
_CORES = Lock()


@between_turns()
def train_network(job: Job, spec: Trained, backend: Backend) -> Outcome:
    """Train on the hardware that `spec` asks for. Returns the weights, and what trained them."""
    job, store = replace(job, checkpoint_seconds=spec.checkpoint_seconds), current_store()
    if store and backend.is_cluster and isinstance(job.checkpoint, Path):
        job = replace(job, checkpoint=store.shared_place(job.checkpoint))
    if spec.nodes == 1 or not job.settings.epochs:
        return run_training(partial(_train_here, job, store), spec, backend)
    backend.require_nodes(spec.nodes)
    declared = backend.gpus_of_a_node() if spec.needs_gpu else 0
    processes = job.settings.processes or declared or 1
    job = replace(job, settings=replace(job.settings, processes=processes))
    job = job.shared_among(spec.nodes * processes)
    rows = job.rows_per_step // (processes * job.settings.accumulate)
    counts = [count for count in range(1, spec.nodes + 1) if rows % count == 0]
    with _scratch(store) if is_worth_staging(job.data) else nullcontext() as folder:
        work = partial(_train_on_node, job, store, folder)
        return backend.run_on_nodes(work, counts, processes if declared else 0)


@between_turns()
def run_training(work: Callable[[], Result], spec: Trained, backend: Backend) -> Result:
    """Run `work` on one machine, while it has the GPUs that `spec` asks for, or else the cores."""
    locked = partial(_with_locks, work, spec.device, spec.process_count)
    return backend.run(locked, name="training", gpu=spec.needs_gpu)


def _with_locks(
    work: Callable[[], Result], device: str, processes: int | None, backend: Backend
) -> Result:
    with _locks(device, processes):
        return work()


@contextmanager
def _locks(device: str, processes: int | None, *, cores: bool = True) -> Iterator[None]:
    """A GPU for each process. Without one, trainings take turns, since torch uses every core.

    They are taken where the work runs, so always after Dask's GPU resource. In the other order,
    two trainings could wait for each other.
    """
    with holding_gpus(device, processes) as has_gpu, ExitStack() as stack:
        if cores and not has_gpu:
            while not _CORES.acquire(timeout=POLL_SECONDS):
                check_stops()
            stack.callback(_CORES.release)
        yield


def _train_here(job: Job, store: Store | None) -> Outcome:
    if not job.settings.epochs:
        return train(job), Hardware.for_training(job.settings)
    hardware = report_hardware(job.settings, job.label)
    with _scratch(store) if is_worth_staging(job.data) else nullcontext() as folder:
        # Trainings on several cards would hold each other up in one interpreter.
        is_apart = len(gpus_for("auto")) > 1 and job.settings.device != "cpu"
        return train(_with_staged(job, folder), Rendezvous() if is_apart else None), hardware


def _train_on_node(job: Job, store: Store | None, folder: Path | None, node: Node) -> Outcome:
    """`folder` is for the staged rows. If the machine does not see it, it makes its own."""
    settings, is_first = job.settings, node.index == 0
    hardware = Hardware.for_training(settings)
    gpus = [*gpus_for(settings.device)]
    found = node.gather((hardware, gpus, (node.host, os.getpid())))
    _require_alike([one[0] for one in found], {gpu for one in found for gpu in one[1]})
    # Workers within one process have one lock for the cores.
    has_own_process = [one[2] for one in found].index(found[node.index][2]) == node.index
    with _locks(settings.device, settings.processes, cores=has_own_process), ExitStack() as stack:
        node.ready()
        if is_first:
            hardware = report_hardware(settings, job.label, node.count)
        if folder:
            is_shared = os.access(folder, os.W_OK)
            folder = folder if is_shared else stack.enter_context(_scratch(store))
            write_files(job.data, folder, Rank(node.index, node.count), STAGING if is_first else "")
            node.gather(None)
        job = _with_staged(job, folder, STAGING if is_first else "")
        return train(job, stack.enter_context(rendezvous_of(node))), hardware


def _require_alike(nodes: list[Hardware], gpus: set[str]) -> None:
    kinds = {f"{one.device.split()[0].partition(':')[0]} in {one.precision}" for one in nodes}
    if len(kinds) > 1:
        raise InputError(
            f"The nodes would compute differently: on {' and on '.join(sorted(kinds))}. Set "
            "`device` and `precision` to what all of them have."
        )
    if "mps" in gpus:
        raise InputError("torch cannot train on MPS with `nodes`. Set `device: cpu`.")
    if 0 < len(gpus) < (processes := sum(one.processes for one in nodes)):
        raise InputError(
            f"The {processes} processes of the nodes need a GPU each, and have {len(gpus)} between "
            "them. Lower `nodes` or `processes`, or set `device: cpu`."
        )


def _scratch(store: Store | None) -> AbstractContextManager[Path]:
    """A folder in the store, or in this machine's copy of it, that ends with the block."""
    return draft_folder(store.root / DRAFTS if store else None)


def _with_staged(job: Job, folder: Path | None, label: str = STAGING) -> Job:
    if folder is None:
        return job
    rows = staged(job.data, folder, label)
    release_freed_memory()
    return replace(job, data=rows)
