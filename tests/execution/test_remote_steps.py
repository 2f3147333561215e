"""Work on real worker processes, some of which declare a GPU that they do not have."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from cards import pretend_cards
from distributed import Client, get_worker
from gated import Network, train, visitors, wait_at
from lab import eventually
from servers import worker_processes
from stepping import SMALL, mean_of, write_treebank

from pretextlab import progress
from pretextlab.encoders.networks.workers import run_training
from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.execution import remote_steps
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.gpu import own_cards
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.loading import load_spec
from pretextlab.store.store import Store

pytestmark = pytest.mark.slow
PATIENCE = 300


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PRETEXTLAB_WAIT_MINUTES", "5")
    (tmp_path / "gate").mkdir()
    return tmp_path / "gate"


@pytest.fixture
def in_background(gate):
    with ThreadPoolExecutor(8) as pool:
        yield pool.submit
        (gate / "open").touch()


cluster_of = partial(worker_processes, threads=2)


def test_a_lost_worker_costs_the_step_in_hand_unless_that_step_kills_every_worker(
    gate, in_background, monkeypatch
):
    def fail(backend):
        raise InputError("bad")

    def get_further_and_die(backend):
        (gate / f"epoch-{os.getpid()}").touch()
        epochs = len(list(gate.glob("epoch-*")))
        progress.advance("Training", epochs, 3)
        return epochs if epochs == 3 else os._exit(1)

    monkeypatch.setattr(remote_steps, "MAX_STARTS", 2)
    with cluster_of(1) as client:
        backend = DaskBackend(lambda: client)
        with pytest.raises(InputError, match="bad"):
            backend.run(fail)
        assert backend.run(get_further_and_die) == 3
        with pytest.raises(RunError, match=r"step greedy lost its worker again.*memory"):
            backend.run(lambda _: os._exit(1), name="greedy")


def test_a_step_that_loses_a_connection_starts_again_but_not_for_ever(gate):
    def reach_the_store(at_try, backend):
        (gate / f"{at_try}-{len(list(gate.glob(f'{at_try}-*')))}").touch()
        if (tries := len(list(gate.glob(f"{at_try}-*")))) < at_try:
            raise TransientError("The store does not answer")
        return tries

    with cluster_of(1, processes=False) as client:
        backend = DaskBackend(lambda: client)
        assert backend.run(partial(reach_the_store, 4)) == 4
        with pytest.raises(TransientError, match="store does not answer"):
            backend.run(partial(reach_the_store, 5))


def test_four_gpu_workers_hold_four_trainings_at_once_and_one_may_be_lost(gate, in_background):
    with cluster_of(4, resources={"GPU": 1}) as client:
        run = Executor(Workspace(Store(), DaskBackend(lambda: client)))
        five = in_background(run.each, lambda n: run(train, Network(), gate, n), range(5))
        eventually(lambda: len(visitors(gate)) >= 4 or five.done())
        assert len(visitors(gate)) == len(set(visitors(gate))) == 4
        os.kill(lost := visitors(gate)[0], signal.SIGKILL)
        (gate / "open").touch()
        trained_in = five.result(PATIENCE)
    assert len(trained_in) == 5 and not {lost, os.getpid()} & set(trained_in)


def test_a_worker_that_declares_two_cards_gives_one_to_each_training(
    gate, in_background, monkeypatch
):
    def work():
        wait_at(gate)
        return own_cards()

    pretend_cards(monkeypatch.setattr, (8, 0), (8, 0))
    with cluster_of(1, processes=False, resources={"GPU": 2}) as client:
        backend = DaskBackend(lambda: client)
        both = [in_background(run_training, work, Network(), backend) for _ in range(2)]
        eventually(lambda: len(visitors(gate)) == 2 or any(one.done() for one in both))
        (gate / "open").touch()
        assert sorted(one.result(PATIENCE) for one in both) == [[0], [1]]


def test_a_training_waits_for_the_gpu_worker_that_left(gate, monkeypatch):
    with cluster_of(1, processes=False, resources={"GPU": 1}) as client:
        backend = DaskBackend(lambda: client)
        assert backend.has_gpu_worker()
        client.cluster.scale(0)
        eventually(lambda: not client.nthreads())
        monkeypatch.setenv("PRETEXTLAB_WAIT_MINUTES", "0")
        with pytest.raises(RunError, match="No GPU worker came"):
            run_training(partial(pytest.fail, "it ran here"), Network(), backend)


def test_an_experiment_and_a_sweep_share_the_gpu_of_up(gate, in_background):
    """The sweep's step has Dask's resource but not yet the lock when the experiment asks."""

    def holds_the_lock():
        from filelock import FileLock, Timeout

        try:
            with FileLock(gate.parent / "home" / "locks" / "gpu-card0-0", blocking=False):
                return False
        except Timeout:
            return True

    def step_of_a_sweep(backend):
        from cards import pretend_cards

        pretend_cards(setattr, (8, 0))
        wait_at(gate)
        return run_training(holds_the_lock, Network(), backend)

    with cluster_of(1, resources={"GPU": 1}) as sweep:
        cluster = sweep.cluster
        with Client(cluster, set_as_default=False) as experiment:
            first = in_background(DaskBackend(lambda: sweep).run, step_of_a_sweep, gpu=True)
            eventually(lambda: visitors(gate) or first.done())
            second = in_background(
                run_training, holds_the_lock, Network(), DaskBackend(lambda: experiment)
            )
            eventually(lambda: len(cluster.scheduler.tasks) == 2 or second.done())
            (gate / "open").touch()
            assert first.result(PATIENCE) and second.result(PATIENCE)


def test_out_of_core_ridge_on_a_worker_is_given_the_whole_cluster(gate, monkeypatch):
    from pretextlab.ridge.distributed import blocks

    real, seen = blocks.fit_blocks, []

    def noting(client, *arguments, **named):
        seen.append((get_worker().address, set(client.nthreads())))
        return real(client, *arguments, **named)

    monkeypatch.setattr(blocks, "fit_blocks", noting)
    only_psi = ["methods={raw: null, psi_latent: null}", "diagnostics.enabled=false"]
    settings = [*SMALL, *only_psi]
    monkeypatch.setattr(Dataset, "is_large", lambda dataset: True)
    spec = load_spec("sst", data=str(write_treebank(gate)), overrides=settings)
    with cluster_of(2, processes=False) as client:
        run = Executor(Workspace(Store(), DaskBackend(lambda: client)))
        summary = run_methods(run, spec, run.here(ingest, spec.source, spec.seed)).summary
        ((directing, helping),) = seen
        assert directing in helping and helping == set(client.nthreads())
    assert mean_of(summary.as_json(), "psi_exact", 40) > 0.8
