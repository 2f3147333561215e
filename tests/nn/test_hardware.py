from dataclasses import replace

import psutil
import pytest
import torch
from cards import pretend_cards
from torch import nn
from training_jobs import TINY, mask_of, regression_job

from pretextlab import progress
from pretextlab.execution.gpu import has_workstation_gpu
from pretextlab.nn import hardware, trainer, training
from pretextlab.nn.batches import Rank
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.trainer import Trainer, TrainingSettings


@pytest.mark.parametrize(
    ("card", "device", "visible", "warned"),
    [
        (True, "auto", "0", True),
        (False, "auto", "0", False),
        (True, "cpu", "0", False),
        (True, "auto", "", False),
    ],
)
def test_the_hardware_is_recorded_and_an_unusable_gpu_warned_of(
    card, device, visible, warned, tmp_path, monkeypatch, caplog
):
    (tmp_path / ("nvidia0" if card else "null")).touch()
    monkeypatch.setattr(hardware, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    events = []
    with progress.listening(events.append):
        found = training.report_hardware(
            TrainingSettings(1, 4, 0.1, 0, 0, device, "bfloat16", False, 3), "It"
        )
    assert progress.Facts({"device": "cpu", "precision": "bfloat16", "processes": 3}) in events
    assert bool(found.warnings) == ("RUNS ON THE CPU" in caplog.text) == warned


@pytest.mark.parametrize(
    ("cuda", "gigabytes", "battery", "expected"),
    [
        (True, 24, None, True),
        (True, 16, "full", False),
        (True, 6, None, False),
        (False, 24, None, False),
    ],
)
def test_only_a_large_card_outside_a_laptop_counts(cuda, gigabytes, battery, expected, monkeypatch):
    pretend_cards(monkeypatch.setattr, *[(8, 0)] if cuda else [], gigabytes=gigabytes)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: battery)
    assert has_workstation_gpu() == expected


@pytest.mark.parametrize(("batch", "synchronised"), [(64, True), (256, False)])
def test_only_the_generator_is_synchronised_and_only_on_small_shares(
    batch, synchronised, monkeypatch
):
    monkeypatch.setattr(trainer, "DistributedDataParallel", lambda module, **_: module)
    convert = trainer.synchronise_norms
    monkeypatch.setattr(
        trainer, "synchronise_norms", lambda part, _: convert(part, torch.device("cuda"))
    )
    objective = Inpainting(mask_of("center", (32, 32, 3)), TINY, adversarial=0.01)
    Trainer(objective, TrainingSettings(1, batch, 0.1), torch.device("cpu"), Rank(0, 4))
    generator, discriminator = (
        {type(one) for one in part.modules()} for part in objective.children()
    )
    assert (nn.SyncBatchNorm in generator) == synchronised
    assert {nn.SyncBatchNorm, nn.BatchNorm2d} & discriminator == {nn.BatchNorm2d}


def test_a_scaled_batch_gives_each_process_a_whole_one(monkeypatch):
    monkeypatch.setattr(training, "run_in_processes", lambda _, job, *rest: job.settings)
    settings = training.train(replace(regression_job(processes=4), scale_batch=True))
    assert (settings.batch_size, settings.learning_rate) == (4 * 32, 2 * 0.02)
