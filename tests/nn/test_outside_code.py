import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import training_jobs
from torch import nn

from pretextlab.nn.devices import move_model
from pretextlab.nn.resnet import ResNet
from pretextlab.nn.trainable import Trainable
from pretextlab.nn.training import train


@pytest.mark.slow
def test_the_parts_of_a_script_train_in_two_processes_that_do_not_import_it(tmp_path):
    script = Path(training_jobs.__file__).with_name("script_parts.py")
    ran = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stderr.count("The script runs.") == 1
    found = json.loads(ran.stdout)
    assert found["gap"] < 1e-5 < found["spread"]


class TiedLayers(Trainable):
    def __init__(self):
        super().__init__()
        self.model = nn.Sequential(nn.Linear(5, 5), nn.Tanh(), nn.Linear(5, 5))
        self.model[2].weight = self.model[0].weight

    def forward(self, rows, *others):
        return {"loss": (self.model(rows) - rows).square().mean()}


def test_tied_weights_are_saved_and_resumed(tmp_path, caplog):
    caplog.set_level("INFO")
    job = training_jobs.regression_job(epochs=2)
    job = replace(job, build=TiedLayers, checkpoint=tmp_path / "run", checkpoint_seconds=0)
    unbroken, resumed = train(job), train(job)
    assert "resumes at step 7 of 8" in caplog.text
    for name in ("0.weight", "2.weight"):
        np.testing.assert_array_equal(resumed[name], unbroken["0.weight"])


def test_only_our_own_networks_get_their_channels_last():
    with torch.device("meta"):
        ours, theirs = ResNet(), nn.Conv2d(3, 4, 3)
    move_model(nn.ModuleList([ours, theirs]), torch.device("meta"))
    assert ours.conv1.weight.is_contiguous(memory_format=torch.channels_last)
    assert theirs.weight.is_contiguous()
