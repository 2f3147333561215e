"""Handing out cards, of which torch is made to report some."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import Context
from functools import partial
from threading import Barrier, Event

import pytest
import torch
from cards import pretend_cards
from training_jobs import regression_job

from pretextlab.encoders.networks import workers
from pretextlab.encoders.networks.settings import Trained
from pretextlab.encoders.pretrained.encoder import Pretrained
from pretextlab.encoders.pretrained.gpu import on_a_gpu
from pretextlab.errors import InputError
from pretextlab.execution import gpu
from pretextlab.execution.gpu import holding_gpus, own_cards, usable_cards
from pretextlab.execution.local import LOCAL
from pretextlab.execution.stopping import StoppedError, stops
from pretextlab.nn import training
from pretextlab.nn.devices import choose_device
from pretextlab.nn.hardware import Hardware

AMPERE = (8, 0)


@pytest.fixture
def cards(monkeypatch, tmp_path):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    return partial(pretend_cards, monkeypatch.setattr)


def taken_by_another(device="auto", count=1):
    """The cards that other work gets just now, or None if it would have to wait."""

    def attempt():
        stops.set((stop := Event(),))
        stop.set()
        try:
            with holding_gpus(device, count):
                return own_cards()
        except StoppedError:
            return None

    return Context().run(attempt)


def test_four_trainings_hold_four_cards_at_once(cards):
    def work():
        together.wait(60)
        return choose_device().index

    cards(*[AMPERE] * 4)
    together = Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        found = [pool.submit(workers.run_training, work, Trained(), LOCAL) for _ in range(4)]
    assert {one.result() for one in found} == {0, 1, 2, 3}


def test_cards_are_taken_all_together_or_not_at_all(cards):
    cards(*[AMPERE] * 3)
    with holding_gpus("cuda:1"):
        assert choose_device("cuda") == torch.device("cuda", 1)
        assert taken_by_another("cuda:1") is None and taken_by_another(count=None) is None
        assert taken_by_another(count=2) == [0, 2]
        with holding_gpus():
            assert own_cards() == [1]
    assert workers.run_training(own_cards, Trained(processes="all"), LOCAL) == [0, 1, 2]


@pytest.mark.parametrize(("slots", "second"), [("1", None), ("2", [0])])
def test_slots_let_runs_share_a_card(cards, monkeypatch, slots, second):
    cards(AMPERE)
    monkeypatch.setenv("PRETEXTLAB_GPU_SLOTS", slots)
    with holding_gpus():
        assert taken_by_another() == second


@pytest.mark.parametrize(
    ("built", "usable"),
    [
        (["sm_75", "sm_80", "sm_90a"], [1, 2]),
        (["sm_60", "sm_89"], [0]),
        (["sm_80", "compute_90"], [1, 2, 3]),
        (["sm_100", "sm_120"], [3]),
        (["gfx90a"], [0, 1, 2, 3]),
    ],
)
def test_a_card_without_kernels_is_skipped(cards, built, usable):
    cards((6, 1), (8, 6), (9, 0), (12, 0), built=built)
    assert usable_cards() == usable and choose_device().index == usable[0]


def test_with_only_such_a_card_auto_is_the_cpu_and_says_why(cards, monkeypatch, tmp_path):
    cards((6, 1))
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr("pretextlab.nn.hardware.DEVICE_FILES", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    found = Hardware.for_training(regression_job(device="auto").settings)
    assert found.device == "cpu" and "has no kernels" in found.warnings[0]
    with pytest.raises(InputError, match="no device `cuda` that it can use"):
        choose_device("cuda")


def test_memory_is_given_back_before_the_card_is(cards, monkeypatch):
    cards(AMPERE)
    free_meanwhile = []
    monkeypatch.setattr(
        torch.cuda, "empty_cache", lambda: free_meanwhile.append(taken_by_another())
    )
    with pytest.raises(ZeroDivisionError):
        workers.run_training(lambda: 1 / 0, Trained(), LOCAL)
    assert free_meanwhile == [None]


def test_beside_other_cards_a_training_has_a_process_of_its_own(cards, monkeypatch):
    cards(AMPERE, AMPERE)
    monkeypatch.setattr(training, "run_in_processes", lambda _, job, *rest: rest[:2])
    with holding_gpus("cuda:0"):
        train = partial(workers.train_network, regression_job(device="auto"), Trained(), LOCAL)
        where, hardware = Context().run(train)
    assert (where, hardware.device) == ((torch.device("cuda", 1), 1), "cuda (a card)")


@pytest.mark.parametrize(("rows", "device", "free"), [(100, "cuda:0", None), (1, "cpu", [0])])
def test_a_pretrained_model_borrows_a_card_for_all_but_a_few_rows(cards, rows, device, free):
    class Model(list):
        to = list.append

    cards(AMPERE)
    with on_a_gpu(model := Model(), rows, ExitStack()):
        assert taken_by_another() == free
    assert list(map(str, model)) == [device, "cpu"] and Pretrained(model="any").needs_gpu


def test_a_card_is_used_where_no_lock_can_be_made(cards, monkeypatch, tmp_path):
    cards(AMPERE)
    monkeypatch.setattr(gpu, "home", lambda: tmp_path / "no" / "such")
    assert taken_by_another() == [0]


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_real_card_is_empty_after_a_training():
    before = torch.cuda.memory_reserved()
    workers.train_network(regression_job(device="cuda"), Trained(), LOCAL)
    # cuBLAS keeps its workspaces.
    assert torch.cuda.memory_reserved() <= before + 2**27
