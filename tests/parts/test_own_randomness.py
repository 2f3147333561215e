"""Code from outside the package and the global generators of torch, NumPy and Python."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
import torch
from encoding import fit, image_rows, images_of
from image_sets import noise_images

import pretextlab
from pretextlab.execution.global_generators import global_stream
from pretextlab.execution.local import LOCAL
from pretextlab.heads import BUILT_IN
from pretextlab.heads.base import Examples, Head
from pretextlab.parts.registry import resolve

IMAGES = noise_images(8)
SMALL = {"epochs": 1, "batch_size": 4, "projector": [4, 4], "device": "cpu"}


def drawn(count=3):
    """(count, 3), with pauses in which other threads could draw."""
    draws = [lambda: torch.rand(1).item(), np.random.rand, random.random]
    return np.array([[time.sleep(0.002) or draw() for draw in draws] for _ in range(count)])


def states():
    numpy = np.random.get_state()  # noqa: NPY002
    return torch.get_rng_state().tolist(), numpy[1].tolist(), numpy[2], random.getstate()


class Drawing:
    def fit(self, training):
        return pretextlab.State(arrays={"drawn": drawn()})


class Noise(Drawing, pretextlab.Encoder):
    def restore(self, state, inputs):
        offset = state.arrays["drawn"].sum(axis=0) + drawn(1)
        return lambda rows: offset + drawn(len(rows))


class Guess(Drawing, pretextlab.Head):
    def predict(self, state, features):
        return state.arrays["drawn"][0] + drawn(len(features))


class Halves(pretextlab.FittedView):
    def split(self, rows):
        return drawn(len(rows)), drawn(len(rows))


class Masks(Drawing, pretextlab.View):
    def restore(self, state, inputs):
        return Halves()


class Noisy(torch.nn.Linear):
    def __init__(self, shape):
        super().__init__(3, 3)

    def forward(self, images):
        return super().forward(images.mean((2, 3)) + torch.tensor(drawn(1)).float())


def test_each_result_is_the_same_alone_and_beside_the_others(tmp_path):
    dataset, rows = images_of(tmp_path, IMAGES), image_rows(IMAGES)
    networks = [{"backbone": f"{__name__}:Noisy"}, {"widths": [4]}]
    joint = [resolve("encoder", {"kind": "joint_embedding", **SMALL, **it}) for it in networks]
    examples = Examples(np.eye(3), np.arange(3), 3)
    jobs = [
        *(lambda part=part: fit(part, dataset)[0](rows) for part in (Noise(), *joint)),
        lambda: fit(Noise(), dataset, seed=1)[0](rows),
        lambda: Guess().predict(Guess().fit(examples), np.eye(3)),
        lambda: fit(Masks(), dataset)[0].visible(rows),
    ]
    before = states()
    alone = [job() for job in jobs]
    assert states() == before
    assert not np.array_equal(alone[0], alone[3])
    drawn()
    with ThreadPoolExecutor(len(jobs)) as pool:
        together = list(pool.map(lambda job: job(), jobs * 2))
    for found, expected in zip(together, alone * 2, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_code_that_waits_for_other_threads_lets_them_draw_and_keeps_its_stream():
    def piece(seed):
        with global_stream(seed, "piece"):
            return drawn(1)

    def whole():
        with global_stream(0, "whole"):
            return drawn(1), list(LOCAL.map(piece, range(4))), drawn(1)

    first, pieces, second = ThreadPoolExecutor(1).submit(whole).result(timeout=60)
    with global_stream(0, "whole"):
        np.testing.assert_array_equal(np.vstack([first, second]), drawn(2))
    np.testing.assert_array_equal(pieces, list(map(piece, range(4))))


def test_a_failure_ends_the_turn():
    with pytest.raises(KeyError), global_stream(0, "first"):
        raise KeyError
    done = Event()
    ThreadPoolExecutor(1).submit(global_stream(0, "second")(done.set))
    assert done.wait(60)


@pytest.mark.parametrize("classes", [2, None])
def test_built_in_heads_leave_the_global_generators_alone(classes):
    rows = np.random.default_rng(0).normal(size=(20, 3))
    examples, drew = Examples(rows, np.arange(20) % 2, classes, rows), []
    for kind in set(BUILT_IN) - {"resnet18", "finetune"}:
        head, before = resolve("head", {"kind": kind}), states()
        if isinstance(head, Head) and (classes or getattr(head, "takes_numbers", True)):
            head.predict(head.fit(examples), rows)
            drew += [kind] * (states() != before)
    assert not drew
