from functools import partial

import numpy as np
import pytest
import torch
from joint_jobs import OBJECTIVES, first_gradients
from torch import nn

from pretextlab.nn import gathering
from pretextlab.nn.batches import ALONE
from pretextlab.nn.processes import run_in_processes


@pytest.mark.slow
def test_two_processes_give_the_gradients_of_one():
    cpu = torch.device("cpu")
    one = first_gradients(OBJECTIVES, cpu, ALONE)
    two = run_in_processes(first_gradients, OBJECTIVES, cpu, 2)
    for name in OBJECTIVES:
        assert np.linalg.norm(two[name] - one[name]) < 1e-4 * np.linalg.norm(one[name]), name


@pytest.mark.parametrize("settings", [{}, {"affine": False, "momentum": None}])
def test_shared_statistics_equal_those_of_the_whole_batch(settings, monkeypatch):
    """The second half of the batch stands for another process."""

    class WithTanh(nn.BatchNorm2d):
        def forward(self, inputs):
            return super().forward(inputs).tanh()

    def with_the_others(own):
        sizes.append(own.shape)
        variance, mean = torch.var_mean(rows[4:], (0, 2, 3), correction=0)
        return torch.cat([own, torch.stack([mean, variance])[None]])

    random, sizes = torch.Generator().manual_seed(0), []
    rows = (100 + torch.randn(8, 3, 2, 2, generator=random)).requires_grad_()
    plain, shared = WithTanh(3, **settings), WithTanh(3, **settings)
    gathering.synchronise_norms(shared, torch.device("cpu"))
    monkeypatch.setattr(gathering, "gathered", with_the_others)
    outputs = shared(rows[:4]), plain(rows)[:4]
    close = partial(torch.testing.assert_close, atol=1e-4, rtol=1e-4)
    close(*outputs)
    close(*(torch.autograd.grad(one.square().sum(), rows) for one in outputs))
    close(shared.state_dict(), plain.state_dict())
    close(shared.eval()(rows), plain.eval()(rows))
    assert sizes == [(1, 2, 3)]
