"""Tiny training jobs. They are here, and not in a test, so that other processes can import them."""

import os
import signal
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from torch import distributed

from pretextlab.nn.batches import InMemory
from pretextlab.nn.context_encoder import Architecture
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.masks import make_mask
from pretextlab.nn.perceptron import Regression
from pretextlab.nn.trainer import TrainingSettings
from pretextlab.nn.training import Job, train

TINY = Architecture((8, 16), 16)
VIEWS = {
    "center": {"size": 0.5},
    "half": {"hide": "left"},
    "stripes": {"hide": "odd_rows"},
    "box": {"top": 0.1, "bottom": 0.2, "left": 0.0, "right": 0.7},
    "random_blocks": {"grid": 4, "fraction": 0.25},
    "color": {},
    "denoise": {"noise": 0.1},
}


def mask_of(kind, shape=(16, 16, 3)):
    return make_mask(kind, shape, **VIEWS[kind])


class Killed(Inpainting):
    """Gets SIGKILL in the step that KILL_AT_STEP names."""

    steps = 0

    def prepare(self, batch, draws):
        self.steps += 1
        if str(self.steps) == os.environ.get("KILL_AT_STEP"):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().prepare(batch, draws)


def inpainting_job(checkpoint=None, **settings):
    """Every source of randomness is on: order, augmentation and fresh blocks. 4 steps an epoch."""
    random = np.random.default_rng(0)
    shades, noise = random.integers(0, 200, (30, 1, 1, 1)), random.integers(0, 56, (30, 16, 16, 3))
    images = (shades + noise).astype(np.uint8)
    build = partial(Killed, mask_of("random_blocks"), TINY, 0.01, True, images[:4])
    chosen = TrainingSettings(
        **{"epochs": 3, "batch_size": 8, "learning_rate": 0.01, "device": "cpu"} | settings
    )
    return Job(build, InMemory((images,)), chosen, checkpoint=checkpoint, checkpoint_seconds=0)


@dataclass(frozen=True)
class FailsInSecondRank(InMemory):
    def load(self, number):
        if distributed.get_rank() == 1:
            raise OSError("the disk is gone")
        return super().load(number)


def regression_job(shards=InMemory, **settings):
    random = np.random.default_rng(0)
    x1 = random.normal(size=(128, 5)).astype("f4")
    columns = x1, np.abs(x1[:, :2]), np.ones(128, "f4")
    scaling = {"x1_mean": [0] * 5, "x1_scale": [1] * 5, "x2_mean": [0, 0], "x2_scale": [1]}
    chosen = {"epochs": 20, "batch_size": 32, "learning_rate": 0.02, "precision": "float32"}
    chosen = TrainingSettings(**chosen | {"device": "cpu"} | settings)
    return Job(partial(Regression, [32], scaling), shards(columns), chosen)


if __name__ == "__main__":
    train(inpainting_job(Path(sys.argv[1])))
