"""Each loss against its paper's formula, written with loops over rows and dimensions."""

import math
from itertools import product
from types import SimpleNamespace

import pytest
import torch
from joint_jobs import tiny_method

from pretextlab.encoders.networks.objectives.barlow_twins import BarlowTwins
from pretextlab.encoders.networks.objectives.byol import Byol
from pretextlab.encoders.networks.objectives.dino import Dino
from pretextlab.encoders.networks.objectives.mae import Mae
from pretextlab.encoders.networks.objectives.nnclr import NnClr
from pretextlab.encoders.networks.objectives.simclr import SimClr
from pretextlab.encoders.networks.objectives.simsiam import SimSiam
from pretextlab.encoders.networks.objectives.spectral import Spectral
from pretextlab.encoders.networks.objectives.vicreg import VicReg
from pretextlab.nn.trainable import RandomNumbers, seeded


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


def plain_barlow_twins(left, right):
    n, d = left.shape

    def standardised(column):
        centred = column - sum(column) / n
        return centred / (centred @ centred / n + 1e-5).sqrt()

    total = 0
    for i, j in product(range(d), repeat=2):
        correlation = standardised(left[:, i]) @ standardised(right[:, j]) / n
        total = total + ((1 - correlation) ** 2 if i == j else 0.005 * correlation**2)
    return total


def plain_byol(z1, z2, q1, q2):
    rows = zip(z1.detach(), z2.detach(), q1, q2, strict=True)
    return sum(2 - 2 * cosine(p, y) + 2 - 2 * cosine(q, x) for x, y, p, q in rows) / len(z1)


def plain_nnclr(z1, z2, p1, p2, queue):
    total = 0
    for embeddings, predictions in ((z1.detach(), p2), (z2.detach(), p1)):
        for i, z in enumerate(embeddings):
            neighbour = max(queue, key=lambda entry, z=z: cosine(entry, z), default=z)
            terms = [(cosine(neighbour, p) / 0.3).exp() for p in predictions]
            total = total - (terms[i] / sum(terms)).log()
    return total / (2 * len(z1))


def plain_dino(teacher, student, centre):
    def softmax(scores, temperature):
        return (scores / temperature).exp() / sum((scores / temperature).exp())

    terms = [
        -softmax(targets[t] - centre, 0.2) @ softmax(scores[s], 0.5).log()
        for targets, scores in zip(teacher.detach(), student, strict=True)
        for t, s in product(range(len(targets)), range(len(scores)))
        if s != t
    ]
    return sum(terms) / len(terms)


def plain_mae(predicted, pixels, normalise):
    errors = []
    for guess, patch in zip(predicted.flatten(0, 1), pixels.flatten(0, 1), strict=True):
        mean = sum(patch) / len(patch)
        variance = sum((patch - mean) ** 2) / (len(patch) - 1)
        target = (patch - mean) / (variance + 1e-6).sqrt() if normalise else patch
        errors.append(sum((guess - target) ** 2) / len(patch))
    return sum(errors) / len(errors)


def drawn(*shape, seed=0):
    """The scales put columns on both sides of VICReg's hinge, and rows in and outside the ball."""
    values = torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    return (values * torch.linspace(0.3, 3, shape[-1])).requires_grad_()


def assert_same_value_and_gradient(found, expected, inputs):
    found = found["loss"] if isinstance(found, dict) else found
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(one, inputs) for one in (found, expected)))


@pytest.mark.parametrize("shape", [(2, 3), (7, 4)])
@pytest.mark.parametrize(
    ("objective", "plain", "arguments"),
    [
        (SimClr(temperature=0.3), plain_infonce, 2),
        (VicReg(), plain_vicreg, 2),
        (Spectral(), plain_spectral, 2),
        (SimSiam(), plain_simsiam, 4),
        (BarlowTwins(redundancy=0.005), plain_barlow_twins, 2),
        (Byol(), plain_byol, 4),
    ],
)
def test_value_and_gradient(objective, plain, arguments, shape):
    inputs = drawn(arguments, *shape)
    assert_same_value_and_gradient(objective.loss(None, *inputs), plain(*inputs), inputs)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_nnclr_searches_the_newest_embeddings_and_no_free_place_of_its_queue(size):
    objective, queue = NnClr(temperature=0.3, queue=size), []
    net = SimpleNamespace(queue=torch.zeros(size, 4, dtype=torch.float64))
    for step in range(4):
        inputs = drawn(4, 3, 4, seed=step)
        found = objective.loss(net, *inputs)
        assert_same_value_and_gradient(found, plain_nnclr(*inputs, queue), inputs)
        queue = [*inputs[0].detach(), *queue][:size]


@pytest.mark.parametrize("views", [2, 5])
def test_dino_centres_by_the_running_mean_of_earlier_steps(views):
    objective, centre = Dino(temperature=0.5, teacher_temperature=0.2), torch.zeros(4).double()
    net = SimpleNamespace(centre=centre.clone())
    for step in range(3):
        inputs = drawn(3, 2 + views, 4, seed=step)
        teacher, student = inputs.split([2, views], dim=1)
        found = objective.loss(net, teacher, student)
        assert_same_value_and_gradient(found, plain_dino(teacher, student, centre), inputs)
        centre = 0.9 * centre + 0.1 * sum(view for row in teacher.detach() for view in row) / 6


@pytest.mark.parametrize("normalise", [True, False])
def test_mae_has_the_mean_squared_error_of_each_patch(normalise):
    inputs = drawn(2, 3, 2, 5)
    found = Mae(normalise=normalise).loss(None, *inputs)
    assert_same_value_and_gradient(found, plain_mae(*inputs, normalise), inputs)


@pytest.mark.parametrize("kind", ["byol", "dino"])
@pytest.mark.parametrize("progress", [0.0, 0.3, 1.0])
def test_a_teacher_follows_with_a_momentum_that_rises_to_one(kind, progress):
    net = seeded(lambda: tiny_method({"kind": kind, "momentum": 0.6}), 0)
    student = [*net.backbone.parameters(), *net.projector.parameters()]
    if kind == "dino":
        student.append(net.prototypes.directions)
    before = [weight.detach().clone() for weight in student]
    with torch.no_grad():
        for weight in student:
            weight.mul_(-2).add_(1)
        net.after_step(progress)
    kept = 1 - (1 - 0.6) * (math.cos(math.pi * progress) + 1) / 2
    for found, old, new in zip(net.teacher.parameters(), before, student, strict=True):
        assert not found.requires_grad
        torch.testing.assert_close(found, kept * old + (1 - kept) * new)


def step_inputs(objective, rows=5, **settings):
    """A tiny method, and the views that it makes of some random images."""
    net = seeded(lambda: tiny_method(objective, **settings), 0)
    random = torch.Generator().manual_seed(0)
    images = torch.randint(256, (rows, 16, 16, 3), generator=random, dtype=torch.uint8)
    return net, net.prepare((images,), RandomNumbers(0, torch.device("cpu")))


@pytest.mark.parametrize("objective", [Byol(), NnClr(), SimSiam()])
def test_the_loss_gets_each_sides_target_and_then_each_sides_prediction(objective):
    net, views = step_inputs(objective)
    embeddings = [net.eval().projector(net.backbone(view)) for view in views]
    expected = [*embeddings, *map(net.predictor, embeddings)]
    found = objective.embed(net, *views)
    torch.testing.assert_close(found, expected)
    assert [one.requires_grad for one in found] == [False, False, True, True]


def test_dinos_teacher_sees_the_large_views_and_its_student_the_local_crops_too():
    objective = Dino(local_crops=3, local_side=0.5, standardise=False)
    net, views = step_inputs(objective)
    assert [view.shape[2] for view in views] == [6, 6, 4, 4, 4]
    teacher, student = objective.embed(net.eval(), *views)
    for at, view in enumerate(views):
        embedding, direction = net.projector(net.backbone(view))[1], net.prototypes.directions[2]
        torch.testing.assert_close(student[1, at, 2], cosine(embedding, direction))
    torch.testing.assert_close(teacher, student[:, :2])
    assert (teacher.requires_grad, student.requires_grad) == (False, True)


def test_mae_predicts_each_hidden_patch_at_its_place_from_the_others_alone():
    objective = Mae(hidden=0.75)
    net, (images, noise) = step_inputs(objective)
    predicted, pixels = objective.embed(net, images.requires_grad_(), noise)
    (gradient,) = torch.autograd.grad(predicted.square().sum(), images)
    vit, masks = net.backbone.network, set()
    positions = [vit.positions(images, width) for width in (vit.width, objective.decoder_width)]

    def cut(image):
        corners = product(range(0, 8, 2), repeat=2)
        return [image[:, y : y + 2, x : x + 2].permute(1, 2, 0).flatten() for y, x in corners]

    for row, image in enumerate(images):
        patches = cut(image)
        seen = [at for at, patch in enumerate(cut(gradient[row])) if patch.any()]
        hidden = [[one.equal(target) for one in patches].index(True) for target in pixels[row]]
        assert (len(seen), sorted(seen + hidden)) == (4, list(range(16)))
        masks.add(tuple(seen))
        # As in the paper: the decoder gets all tokens, in the image's own order.
        codes = vit.encode(torch.stack(patches)[None, seen], positions[0][seen])[0]
        tokens = [net.mask_token] * 16
        for at, code in zip(seen, codes, strict=True):
            tokens[at] = net.to_decoder(code)
        whole = net.to_pixels(net.decoder(torch.stack(tokens)[None] + positions[1]))[0]
        torch.testing.assert_close(predicted[row], whole[hidden])
    assert len(masks) == len(images)
