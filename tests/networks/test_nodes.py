"""Trainings with `nodes`, through `pretextlab.run`."""

import inspect
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import fsspec
import numpy as np
import psutil
import pytest
from hosts import hosts
from image_sets import noise_images
from lab import eventually
from pausing import paused_ranks
from PIL import Image
from servers import background, listening_ports, s3_server, worker_processes

import pretextlab
from pretextlab import progress
from pretextlab.endpoints.process_tokens import is_alive
from pretextlab.errors import InputError
from pretextlab.nn import batches
from pretextlab.store.state import State

pytestmark = pytest.mark.slow
PATIENCE = 600


@pytest.fixture
def gate(tmp_path, monkeypatch):
    for name in ("gate", "driver", "images/a", "images/b"):
        (tmp_path / name).mkdir(parents=True)
    for number, image in enumerate(noise_images(80, (8, 8, 3))):
        Image.fromarray(image).save(tmp_path / "images" / "ab"[number % 2] / f"{number}.png")
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "driver"))
    # The objective is a user's own, which the workers find by way of the driver's folder.
    monkeypatch.chdir(Path(inspect.getfile(paused_ranks)).parent)
    # So small a set is then staged as a large one is.
    monkeypatch.setattr(batches, "WINDOW_BYTES", 4000)
    return tmp_path / "gate"


def run(gate, cluster=None, **settings):
    """Three epochs of four steps. Plain SGD moves each weight by the sum of its gradients."""
    encoder = {
        "kind": "joint_embedding",
        "objective": {"kind": "pausing:Pausing", "gate": str(gate), "projector": [16, 8]},
        "backbone": {"kind": "convnet", "widths": [4, 8]},
        "optimizer": {"kind": "sgd", "learning_rate": 0.002},
        "pairing": {"given": "label", "pairs": 30},
        **{"epochs": 3, "batch_size": 16, "checkpoint_seconds": 0},
        **{"device": "cpu", "precision": "float32", **settings},
    }
    spec = {
        "source": {"kind": "images", "path": str(gate.with_name("images")), "size": 8},
        "methods": {"mine": {"encoder": encoder}},
        "evaluation": {"budgets": [10], "draws": 2},
        "diagnostics": {"enabled": False},
    }
    losses = {}
    with progress.listening(lambda event: note(event, losses)):
        folder = pretextlab.run(spec, cluster=cluster).summary["folder"]
    (weights,) = Path(folder).rglob("arrays.safetensors")
    arrays = State.load(weights.parent).arrays
    return np.concatenate([arrays[name].ravel() for name in sorted(arrays)]), losses


def note(event, losses):
    if isinstance(event, progress.Losses):
        losses[event.step] = event.values["loss"]


def test_nodes_without_a_cluster_are_refused_before_anything_is_fitted(gate):
    with pytest.raises(InputError, match="`nodes: 2` needs a cluster"):
        run(gate, nodes=2)
    assert not list(gate.parent.glob("driver/store/pairing/*"))


def test_a_loopback_cluster_listens_there_alone_and_a_cancelled_run_leaves_no_process(
    gate, monkeypatch
):
    def interrupt_at_the_gate():
        if len(pids := paused_ranks(gate)) == 2 and not ranks:
            ranks.extend(map(psutil.Process, pids))
            ports.update(listening_ports(psutil.Process(), *ranks) - before)
            raise KeyboardInterrupt

    ranks, ports = [], set()
    monkeypatch.setattr("pretextlab.execution.remote_nodes.check_stops", interrupt_at_the_gate)
    with worker_processes(2, processes=False) as client:
        before = listening_ports(psutil.Process())
        with pytest.raises(KeyboardInterrupt):
            run(gate, client.scheduler.address, nodes=2)
        eventually(lambda: not any(map(is_alive, ranks)))
        eventually(lambda: listening_ports(psutil.Process()) <= before)
    # The rendezvous, and gloo in each rank.
    assert len(ports) >= 3 and {host for host, _ in ports} == {"127.0.0.1"}
    assert not list(gate.parent.glob("driver/store/.drafts/*/*.npy"))


def test_two_hosts_train_as_one_process_does_although_the_first_is_killed(
    gate, monkeypatch, caplog
):
    """The hosts share no folder with the driver, and the store is a bucket."""
    caplog.set_level("INFO", "pretextlab")
    with ExitStack() as stack:
        here, machines = stack.enter_context(hosts(2))
        alone, losses = run(gate)
        for name, value in stack.enter_context(s3_server(gate.parent, here)).items():
            monkeypatch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        stack.callback(fsspec.get_filesystem_class("s3").clear_instance_cache)
        monkeypatch.setenv("PRETEXTLAB_STORE", "s3://lab/store")
        monkeypatch.setenv("PRETEXTLAB_NODE_SECONDS", "15")
        client = stack.enter_context(worker_processes(0, host=here))
        for host in machines:
            worker = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address]
            options = ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
            command = host.command(*worker, *options, hidden=gate.with_name("driver"))
            variables = os.environ | {"PRETEXTLAB_HOME": str(gate.with_name(host.name))}
            stack.enter_context(background(command, gate.with_name("log"), env=variables, cwd=gate))
        client.wait_for_workers(2, PATIENCE)
        pool = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback((gate / "open").touch)
        shared = pool.submit(run, gate, client.scheduler.address, nodes=2)
        eventually(lambda: len(paused_ranks(gate)) == 2 or shared.done(), PATIENCE)
        assert not shared.done(), shared.result()
        places = [next(h for h in machines if pid in h.processes()) for pid in paused_ranks(gate)]
        assert set(places) == set(machines)
        for pid in places[0].processes():
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: "was lost" in caplog.text or shared.done())
        (gate / "open").touch()
        weights, shared_losses = shared.result(PATIENCE)
        assert not fsspec.filesystem("s3").find("lab/store/.checkpoints")
    for said in ("2 process(es) on 2 nodes", "with 1 of 2 nodes", "resumes at step 5 of 12"):
        assert said in caplog.text
    assert shared_losses == pytest.approx(losses, rel=1e-4) and len(losses) == 3
    np.testing.assert_allclose(weights, alone, atol=1e-4)
