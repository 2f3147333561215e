from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from joint_jobs import tiny_method
from torch import nn

from pretextlab.encoders.networks.optimizers.lars import Lars
from pretextlab.encoders.networks.optimizers.sgd import Sgd
from pretextlab.nn.optimizer_state import optimizer_tensors, restore_optimizer
from pretextlab.nn.perceptron import Regression
from pretextlab.nn.trainable import seeded
from pretextlab.nn.trainer import Trainer, TrainingSettings

CPU = torch.device("cpu")


def test_lars_follows_its_papers_algorithm():
    random = np.random.default_rng(0)
    plain = [random.normal(size=(3, 2)), random.normal(size=3), np.zeros((2, 2))]
    weights, velocities = [torch.tensor(one) for one in plain], [0, 0, 0]
    optimizer = Lars(trust=0.1, momentum=0.8).build([{"params": weights, "weight_decay": 0.3}])
    for rate in (0.5, 0.2, 0.7):
        for at, weight in enumerate(plain):
            gradient = random.normal(size=weight.shape)
            weights[at].grad = torch.tensor(gradient)
            size, slope = np.linalg.norm(weight), np.linalg.norm(gradient)
            local = 0.1 * size / (slope + 0.3 * size) if weight.ndim > 1 and size else 1
            velocities[at] = 0.8 * velocities[at] + rate * local * (gradient + 0.3 * weight)
            weight -= velocities[at]
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
    for found, expected in zip(weights, plain, strict=True):
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("constant", [0.5, 1, 1, 1, 1]),
        ("linear", [0.5, 0.9, 0.5, 0.4, 0.2]),
        ("step", [0.5, 1, 1, 0.1, 0.01]),
        ("cosine", [0.5, 0.9755, 0.5, 0.3455, 0.0955]),
    ],
)
def test_a_schedule_rises_and_then_falls(schedule, expected):
    part = Sgd(schedule=schedule, warm_up=0.2)
    assert [part.rate_share(at, 10) for at in (0, 1, 5, 6, 8)] == pytest.approx(expected, abs=1e-4)


class PlainRegression(Regression):
    def create_optimizer(self, groups):
        return torch.optim.SGD(groups)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(accumulate=st.integers(2, 5), size=st.integers(2, 6))
def test_accumulated_batches_take_the_step_of_one_large_batch(accumulate, size):
    scaling = {"x1_mean": [0] * 3, "x1_scale": [1] * 3, "x2_mean": [0], "x2_scale": [1]}
    x1 = torch.randn(accumulate * size, 3, generator=torch.Generator().manual_seed(size))
    found = []
    for count in (1, accumulate):
        model = seeded(lambda: PlainRegression([4], scaling), 0)
        chosen = TrainingSettings(1, len(x1) // count, 0.1, precision="float32", accumulate=count)
        assert chosen.rows_per_step(1000, 1) == len(x1)
        values = Trainer(model, chosen, CPU).step((x1, x1[:, :1], torch.ones(len(x1))), 0.1)
        found.append((values, model.state_dict()))
    torch.testing.assert_close(*found)


def test_a_clipped_step_is_as_long_as_its_limit():
    net = tiny_method(optimizer={"kind": "sgd", "momentum": 0, "clip": 0.01})
    before = torch.cat([one.detach().flatten() for one in net.parameters()])
    images = torch.arange(4 * 16 * 16 * 3).remainder(251).byte().view(4, 16, 16, 3)
    Trainer(net, TrainingSettings(1, 4, 1.0, precision="float32"), CPU).step((images,), 1.0)
    after = torch.cat([one.detach().flatten() for one in net.parameters()])
    assert (after - before).norm().item() == pytest.approx(0.01, rel=1e-2)


class Counting(torch.optim.SGD):
    """It keeps plain numbers, for each parameter and for its group."""

    def step(self):
        for group in self.param_groups:
            group["lr"] *= 0.9
            for weight in group["params"]:
                self.state[weight]["count"] = self.state[weight].get("count", 0) + 1
                weight.data -= group["lr"] * weight.grad / self.state[weight]["count"]


@pytest.mark.parametrize("make", [Counting, torch.optim.RMSprop, torch.optim.NAdam])
def test_any_optimizer_resumes_from_its_tensors(make):
    def step(model, optimizer):
        optimizer.zero_grad()
        model(torch.eye(3)).square().sum().backward()
        optimizer.step()

    first = nn.Linear(3, 2)
    step(first, unbroken := make(first.parameters(), lr=0.1))
    second = deepcopy(first)
    resumed = make(second.parameters(), lr=0.1)
    restore_optimizer(resumed, deepcopy(optimizer_tensors(unbroken)))
    step(first, unbroken)
    step(second, resumed)
    torch.testing.assert_close(second.state_dict(), first.state_dict(), rtol=0, atol=0)
