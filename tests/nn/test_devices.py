"""The GPU path, as far as it can be checked without one.

The meta device holds no values, so reading one back (a host sync) raises.
"""

from functools import partial

import numpy as np
import pytest
import torch
from cards import pretend_cards
from joint_jobs import OBJECTIVES, tiny_method
from scipy import sparse
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from training_jobs import TINY, VIEWS, mask_of

from pretextlab.errors import InputError
from pretextlab.nn import devices
from pretextlab.nn.batches import Batches, InMemory, to_device
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.perceptron import Regression
from pretextlab.nn.resnet import resnet_features
from pretextlab.nn.supervised import OnVisiblePixels, SupervisedNetwork, Supervision
from pretextlab.nn.trainable import RandomNumbers
from pretextlab.nn.trainer import Trainer, TrainingSettings

META, CUDA = torch.device("meta"), torch.device("cuda")
IMAGES = np.zeros((4, 16, 16, 3), np.uint8)
SCALING = {"x1_mean": [0] * 5, "x1_scale": [1] * 5, "x2_mean": [0, 0], "x2_scale": [1]}
REST = np.ones((4, 2), "f4"), np.ones(4, "f4")
ROWS = np.eye(4, 5, dtype="f4")
RESNET = partial(OnVisiblePixels, mask_of("center"), lambda: resnet_features()[0])
CASES = {
    **{kind: (partial(Inpainting, mask_of(kind), TINY, 0.01, True), (IMAGES,)) for kind in VIEWS},
    **{name: (partial(tiny_method, name), (IMAGES,)) for name in OBJECTIVES},
    "table": (partial(tiny_method, form="dense", sample=ROWS), (ROWS,)),
    "terms": (partial(tiny_method, form="sparse"), (np.ones((4, 2, 3), "f4"),)),
    "lars": (
        partial(
            tiny_method,
            optimizer={"kind": "lars", "clip": 1},
            augmentation=["standard", "blur", "solarize"],
        ),
        (IMAGES,),
    ),
    "resnet": (
        partial(Supervision, partial(SupervisedNetwork, RESNET, IMAGES[:1], 3), True),
        (IMAGES, np.zeros(4, np.int64)),
    ),
    "dense": (partial(Regression, [4], SCALING), (np.ones((4, 5), "f4"), *REST)),
    "sparse": (
        partial(Regression, [4], SCALING),
        (sparse.csr_array(np.eye(4, 5, dtype="f4")), *REST),
    ),
}


class NothingOnTheHost(TorchDispatchMode):
    """Stricter than CUDA, which lets an index on the host pass at the price of a copy."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        for tensor in tree_leaves((args, kwargs)):
            if isinstance(tensor, torch.Tensor) and tensor.dim() and tensor.device != META:
                raise AssertionError(f"{function} was given a tensor on {tensor.device}")
        return function(*args, **kwargs or {})


def step_on_meta(objective, columns, monkeypatch):
    draws = RandomNumbers(0, torch.device("cpu"))
    draws.device = META  # Which has no generator of its own.
    monkeypatch.setattr("pretextlab.nn.trainer.RandomNumbers", lambda *_: draws)
    trainer = Trainer(objective, TrainingSettings(1, 4, 0.1), META)
    batch = tuple(to_device(column, META) for column in columns)
    with NothingOnTheHost():
        return trainer.step(batch, 0.1)


@pytest.mark.parametrize("case", CASES)
def test_a_step_keeps_every_tensor_on_the_device_and_reads_none_back(case, monkeypatch):
    build, columns = CASES[case]
    assert step_on_meta(build(), columns, monkeypatch)["loss"].device == META


def test_that_check_catches_a_tensor_left_behind_and_a_sync(monkeypatch):
    build, columns = CASES["center"]
    left_behind, syncing = build(), build()
    masking = left_behind.model.masking
    masking.__dict__["hidden"] = masking._buffers.pop("hidden")
    with pytest.raises(AssertionError, match="a tensor on cpu"):
        step_on_meta(left_behind, columns, monkeypatch)
    syncing.register_forward_hook(lambda _, inputs, values: values["loss"].item())
    with pytest.raises(RuntimeError, match="meta"):
        step_on_meta(syncing, columns, monkeypatch)


def test_batches_are_cut_on_the_device():
    (batch,) = next(Batches(InMemory((IMAGES,)), 2, 0, META).epoch(0))
    assert (batch.device, batch.dtype) == (META, torch.uint8)


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_chosen(monkeypatch, cuda, mps, chosen):
    pretend_cards(monkeypatch.setattr, *[(8, 0)] if cuda else [])
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.choose_device().type == chosen
    assert devices.device_for_inference("cuda:99").type == chosen


@pytest.mark.parametrize(
    ("card", "dtype"), [((6, 1), torch.float32), ((7, 5), torch.float16), ((9, 0), torch.bfloat16)]
)
def test_a_card_gets_the_precision_that_it_computes_in(monkeypatch, card, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: card)
    assert devices.choose_precision("auto", CUDA) == dtype


def test_the_callers_cudnn_flags_come_back_when_overlapping_work_has_ended():
    def flags():
        return torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark

    training, inference = devices.cudnn_flags(CUDA, benchmark=True), devices.cudnn_flags(CUDA)
    assert flags() == (True, False)
    training.__enter__()
    with inference:
        assert flags() == (False, True)
        training.__exit__(None, None, None)  # As another thread would.
        assert flags() == (False, False)
    assert flags() == (True, False)


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_cpu_gets_bfloat16_only_if_it_computes_in_it(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert devices.choose_precision("auto", torch.device("cpu")) == dtype


def test_each_gpu_gets_a_process(monkeypatch):
    pretend_cards(monkeypatch.setattr, *[(8, 0)] * 4)
    assert devices.count_processes(None, CUDA) == 4
    assert devices.count_processes(None, torch.device("cuda:2")) == 1
    with pytest.raises(InputError, match="offers 4"):
        devices.count_processes(8, CUDA)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("case", [case for case in CASES if case not in ("sparse", "terms")])
def test_a_step_on_cuda_never_waits_for_the_device(case):
    build, columns = CASES[case]
    trainer = Trainer(build(), TrainingSettings(1, 4, 0.001), CUDA)
    batch = tuple(to_device(column, CUDA) for column in columns)
    trainer.step(batch, 0.001)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.step(batch, 0.001)["loss"]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
