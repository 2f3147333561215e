"""Work on several workers at once. tests/networks/test_nodes.py has the trainings."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from gated import visitors, wait_at
from lab import eventually
from servers import worker_processes

from pretextlab import progress
from pretextlab.errors import InputError, RunError
from pretextlab.execution import remote_nodes, remote_steps
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.local import LOCAL
from pretextlab.execution.node import PeerLostError, interface_of
from pretextlab.execution.remote_nodes import on_different_machines
from pretextlab.execution.workers import Workers

PATIENCE = 300


@pytest.fixture(scope="module")
def client():
    with worker_processes(2, processes=False, resources={"GPU": 2}) as found:
        yield found


def test_workers_are_chosen_on_as_many_machines_as_there_are():
    a1, a2, a3, b = "tcp://a:1", "tcp://a:2", "tcp://a:3", "tls://b:1"
    assert on_different_machines(dict.fromkeys([a1, a2, a3, b], True), 2) == [a1, b]
    assert on_different_machines(dict.fromkeys([a1, a2, a3, b], True), 3) == [a1, b, a2]
    assert on_different_machines({a1: True, a2: False, a3: True}, 2) == [a1, a3]
    assert on_different_machines({a1: True, a2: True, b: False}, 2) == []


def test_an_address_names_its_interface():
    assert interface_of("127.0.0.2") == interface_of("127.0.0.1") in ("lo", "lo0")
    with pytest.raises(RunError, match="--interface"):
        interface_of("203.0.113.7")


@pytest.mark.slow
def test_too_few_workers_get_one_message(client, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_NODE_SECONDS", "0")
    with pytest.raises(InputError, match=r"`nodes: 2` needs a cluster.*--cluster"):
        LOCAL.require_nodes(2)
    backend = DaskBackend(lambda: client, workers := Workers())
    backend.require_nodes(2)
    with pytest.raises(InputError, match=r"needs 3 worker\(s\), and the cluster has 2"):
        backend.require_nodes(3)
    with pytest.raises(InputError, match=r"declare 4 GPU\(s\) each, and the cluster has 0"):
        backend.run_on_nodes(print, [1, 2], gpus=4)
    workers.requested = 4
    backend.require_nodes(4)
    with pytest.raises(InputError, match=r"SLURM request has 4.*slurm-jobs"):
        backend.require_nodes(5)


@pytest.mark.slow
def test_runs_that_each_want_all_workers_take_turns(client):
    def work(node):
        node.ready()
        progress.emit(progress.Losses(node.index, {}))
        return node.gather((node.index, threading.get_ident()))

    def run(backend):
        events = []
        with progress.listening(events.append):
            (first, here), (second, there) = backend.run_on_nodes(work, [1, 2], gpus=2)
        return first, second, here != there, sorted(event.step for event in events)

    backends = [DaskBackend(lambda: client) for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(run, [*backends, backends[0]], timeout=PATIENCE))
    assert found == [(0, 1, True, [0, 1])] * 4


@pytest.mark.slow
def test_the_cause_is_raised_and_not_the_loss_of_a_peer(client, monkeypatch):
    def work(node):
        if node.index == 0:
            raise PeerLostError("It is gone.")
        time.sleep(0.5)
        raise OSError("the disk is full")

    def lose(node):
        raise PeerLostError("It is gone.")

    backend = DaskBackend(lambda: client)
    monkeypatch.setattr(remote_nodes, "SECONDS_FOR_THE_CAUSE", PATIENCE)
    with pytest.raises(OSError, match="the disk is full"):
        backend.run_on_nodes(work, [1, 2])
    monkeypatch.setattr(remote_nodes, "SECONDS_FOR_THE_CAUSE", 0)
    monkeypatch.setattr(remote_steps, "MAX_STARTS", 2)
    with pytest.raises(RunError, match=r"again and again.*It is gone"):
        backend.run_on_nodes(lose, [1, 2])


@pytest.mark.slow
def test_the_work_goes_on_without_a_silent_worker_and_grows_with_a_new_one(tmp_path, monkeypatch):
    def work(node):
        node.ready()
        (gate := tmp_path / str(node.count)).mkdir(exist_ok=True)
        return node.gather(wait_at(gate))

    monkeypatch.setenv("PRETEXTLAB_NODE_SECONDS", "5")
    with worker_processes(2) as client, ThreadPoolExecutor(1) as pool:
        result = pool.submit(DaskBackend(lambda: client).run_on_nodes, work, [1, 2])
        eventually(lambda: len(visitors(tmp_path / "2")) == 2 or result.done())
        os.kill(silent := visitors(tmp_path / "2")[0], signal.SIGSTOP)
        try:
            eventually(lambda: visitors(tmp_path / "1") or result.done())
            (tmp_path / "2" / "open").touch()
            client.cluster.scale(3)
            found = result.result(PATIENCE)
        finally:
            for count in "12":  # Or after a failure the pool would wait for the work for ever.
                (tmp_path / count).mkdir(exist_ok=True)
                (tmp_path / count / "open").touch()
            os.kill(silent, signal.SIGCONT)
    assert len(set(found)) == 2 and silent not in found
