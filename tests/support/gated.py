"""An encoder whose fit lasts until the test opens a gate, so that no test depends on timing."""

import os
import shutil
import time
from pathlib import Path
from uuid import uuid4

import numpy as np
import yaml

import pretextlab
from pretextlab import progress
from pretextlab.encoders.networks import workers
from pretextlab.encoders.networks.settings import Trained
from pretextlab.execution import gpu


def wait_at(gate):
    """Leaves a file in `gate` for each arrival, and another for each departure."""
    visit = f"{os.getpid()}-{uuid4().hex}"
    Path(gate, f"arrived-{visit}").touch()
    try:
        while not Path(gate, "open").exists():
            progress.advance("Waiting at the gate", 0, 1)
            time.sleep(0.05)
    finally:
        Path(gate, f"left-{visit}").touch()
    return os.getpid()


def visitors(gate, what="arrived"):
    """The process id of each visit."""
    return [int(path.name.split("-")[1]) for path in Path(gate).glob(f"{what}-*")]


class Projection(pretextlab.Encoder):
    gate: str
    width: int = 8
    test: str = ""
    """In the store key. Tests share a store, and a fit that is found there meets no gate."""
    unkeyed = frozenset({"gate"})

    def fit(self, training):
        wait_at(self.gate)
        axes = np.random.default_rng(training.seed).normal(size=(64, self.width))
        return pretextlab.State(arrays={"axes": axes})

    def restore(self, state, inputs):
        def transform(rows):
            images = [np.frombuffer(image, np.uint8) for image in rows["pixels"].to_pylist()]
            return np.stack(images) @ state.arrays["axes"]

        return transform


class Network(Trained):
    """Asks for a GPU, and spares the worker the import of torch."""

    def __reduce_ex__(self, protocol):
        return Network, ()


def train(workspace, network, gate, number):
    """A step that takes a training's locks, as on a worker with a GPU of its own."""
    gpu.gpus_for, gpu._empty_cache = lambda _: {f"of-{os.getpid()}": 0}, lambda **_: None
    return workers.run_training(lambda: wait_at(gate), network, workspace.backend)


def write_sweep(folder, widths):
    """Writes gated.yaml and a sweep of it, widths.yaml. Returns the gate."""
    (gate := folder / "gate").mkdir()
    shutil.copy(__file__, folder)
    encoder = {"kind": "gated:Projection", "gate": str(gate), "test": folder.name}
    spec = {
        "source": {"kind": "digits"},
        "methods": {"mine": {"encoder": encoder}},
        "evaluation": {"budgets": [50], "draws": 2},
    }
    sweep = {"spec": "gated.yaml", "grid": {"methods.mine.encoder.width": widths}}
    (folder / "gated.yaml").write_text(yaml.safe_dump(spec))
    (folder / "widths.yaml").write_text(yaml.safe_dump(sweep))
    return gate
