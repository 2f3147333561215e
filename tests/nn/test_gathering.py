import numpy as np
import pytest
import torch
from joint_jobs import OBJECTIVES, first_gradients

from pretextlab.nn.batches import ALONE
from pretextlab.nn.processes import run_in_processes


@pytest.mark.slow
def test_two_processes_give_the_gradients_of_one():
    cpu = torch.device("cpu")
    one = first_gradients(OBJECTIVES, cpu, ALONE)
    two = run_in_processes(first_gradients, OBJECTIVES, cpu, 2)
    for name in OBJECTIVES:
        assert np.linalg.norm(two[name] - one[name]) < 1e-4 * np.linalg.norm(one[name]), name
