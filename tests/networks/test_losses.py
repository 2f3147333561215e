"""Each loss against its paper's formula, written with loops over rows and dimensions."""

import pytest
import torch

from pretextlab.encoders.networks.objectives.simclr import SimClr
from pretextlab.encoders.networks.objectives.simsiam import SimSiam
from pretextlab.encoders.networks.objectives.spectral import Spectral
from pretextlab.encoders.networks.objectives.vicreg import VicReg


def cosine(u, v):
    return u @ v / (u @ u).sqrt() / (v @ v).sqrt()


def plain_infonce(left, right):
    z = [row for pair in zip(left, right, strict=True) for row in pair]

    def one_way(i, j):
        others = sum((cosine(z[i], z[k]) / 0.3).exp() for k in range(len(z)) if k != i)
        return -((cosine(z[i], z[j]) / 0.3).exp() / others).log()

    return sum(one_way(k, k + 1) + one_way(k + 1, k) for k in range(0, len(z), 2)) / len(z)


def plain_vicreg(left, right):
    n, d = left.shape
    total = 25 * sum((left[i, j] - right[i, j]) ** 2 for i in range(n) for j in range(d)) / (n * d)
    for z in (left, right):
        mean = sum(z) / n
        for j in range(d):
            for k in range(d):
                covariance = sum((row[j] - mean[j]) * (row[k] - mean[k]) for row in z) / (n - 1)
                hinge = 25 * max(0, 1 - (covariance + 1e-4).sqrt()) if j == k else 0
                total = total + (hinge if j == k else covariance**2) / d
    return total


def plain_spectral(left, right):
    def in_ball(z):
        return z if z @ z <= 10 else z * (10 / (z @ z)).sqrt()

    n, f, g = len(left), [in_ball(z) for z in left], [in_ball(z) for z in right]
    negatives = sum((f[i] @ g[j]) ** 2 for i in range(n) for j in range(n) if i != j)
    return -2 / n * sum(f[i] @ g[i] for i in range(n)) + negatives / (n * (n - 1))


def plain_simsiam(z1, z2, p1, p2):
    rows = zip(z1, z2, p1, p2, strict=True)
    return sum(-cosine(p, y.detach()) / 2 - cosine(q, x.detach()) / 2 for x, y, p, q in rows) / len(
        z1
    )


@pytest.mark.parametrize("shape", [(2, 3), (7, 4)])
@pytest.mark.parametrize(
    ("objective", "plain", "arguments"),
    [
        (SimClr(temperature=0.3), plain_infonce, 2),
        (VicReg(), plain_vicreg, 2),
        (Spectral(), plain_spectral, 2),
        (SimSiam(), plain_simsiam, 4),
    ],
)
def test_value_and_gradient(objective, plain, arguments, shape):
    random = torch.Generator().manual_seed(0)
    # The scales put columns on both sides of VICReg's hinge, and rows inside and outside the ball.
    drawn = torch.randn(arguments, *shape, generator=random, dtype=torch.float64)
    inputs = (drawn * torch.linspace(0.3, 3, shape[1])).requires_grad_()
    found, expected = objective.loss(None, *inputs), plain(*inputs)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(one, inputs) for one in (found, expected)))
