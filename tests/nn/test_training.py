import os
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import training_jobs
from training_jobs import FailsInSecondRank, inpainting_job, regression_job

from pretextlab import progress
from pretextlab.errors import DivergedError, InputError, RunError
from pretextlab.nn import checkpoints
from pretextlab.nn.training import train


def watched(job):
    events = []
    with progress.listening(events.append):
        weights = train(job)
    return weights, [event for event in events if isinstance(event, progress.Losses)], events


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[n], second[n]) for n in first)


@pytest.mark.slow
def test_a_killed_run_ends_with_the_weights_and_losses_of_an_unbroken_one(tmp_path):
    path = tmp_path / "run.safetensors"
    threads = str(torch.get_num_threads())
    environment = os.environ | {"KILL_AT_STEP": "7", "OMP_NUM_THREADS": threads}
    killed = subprocess.run([sys.executable, training_jobs.__file__, path], env=environment)
    assert killed.returncode == -signal.SIGKILL
    assert checkpoints.load_checkpoint(path)[1]["step"] == 6

    job, built = inpainting_job(path), []
    resumed = watched(replace(job, build=lambda: built.append(job.build()) or built[0]))
    unbroken = watched(inpainting_job())
    assert built[0].steps == 6
    assert same(resumed[0], unbroken[0])
    assert resumed[1] == unbroken[1]


def test_a_crash_while_saving_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    path = tmp_path / "run.safetensors"
    checkpoints.save_checkpoint(path, {"w": torch.ones(2)}, {"step": 1})

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        checkpoints.save_checkpoint(path, {"w": torch.zeros(2)}, {"step": 2})
    tensors, header = checkpoints.load_checkpoint(path)
    assert (header["step"], tensors["w"].tolist()) == (1, [1, 1])


def test_a_damaged_or_foreign_checkpoint_is_not_resumed(tmp_path, caplog):
    path = tmp_path / "run.safetensors"
    expected = train(inpainting_job(epochs=1))
    path.write_bytes(b"rubbish")
    assert same(train(inpainting_job(path, epochs=1)), expected)
    assert not same(train(inpainting_job(path, epochs=1, seed=1)), expected)
    assert same(train(inpainting_job(path, epochs=1)), expected)
    assert "is damaged" in caplog.text
    assert "from other settings" in caplog.text


def test_training_goes_on_where_no_checkpoint_may_be_written(tmp_path, monkeypatch, caplog):
    def refuse(descriptor):
        raise PermissionError("not yours")

    monkeypatch.setattr(os, "fsync", refuse)
    assert same(train(inpainting_job(tmp_path / "run", epochs=1)), train(inpainting_job(epochs=1)))
    assert caplog.text.count("goes on without checkpoints") == 1


@pytest.mark.slow
def test_the_adversarial_objective_compiles_to_one_graph_that_trains_alike(monkeypatch):
    # Traced as by default, but not turned into C++, which takes minutes.
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager", fullgraph=True))
    compiled = watched(inpainting_job(epochs=1, precision="float32", compile=True))[1]
    plain = watched(inpainting_job(epochs=1, precision="float32"))[1]
    assert compiled[0].values == pytest.approx(plain[0].values, rel=1e-3)


def test_training_reports_progress_losses_and_pictures():
    _, losses, events = watched(inpainting_job())
    assert [each.step for each in losses] == [1, 2, 3]
    assert set(losses[0].values) == {"loss", "l2", "adversarial", "discriminator", "held_out_l2"}
    assert progress.Advance("training", 12, 12) in events
    assert (events[-1].pixels.shape, events[-1].pixels.dtype) == ((3 * 18, 4 * 18, 3), np.uint8)


def test_training_leaves_torchs_own_random_stream_alone():
    before = torch.get_rng_state()
    train(inpainting_job(epochs=1))
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_each_precision_learns(precision):
    _, losses, _ = watched(regression_job(precision=precision))
    assert losses[-1].values["loss"] < 0.1 * losses[0].values["loss"]


def test_a_loss_that_is_no_number_stops_the_run():
    with pytest.raises(DivergedError, match="Lower the learning rate"):
        train(regression_job(learning_rate=1e30))


def test_running_out_of_memory_gets_a_remedy():
    def build():
        raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.")

    with pytest.raises(RunError, match=r"with 32 rows of a batch.*Lower `batch_size`") as caught:
        train(replace(regression_job(), build=build))
    assert caught.value.__context__ is None  # Its traceback would keep the tensors.


def test_fewer_processes_than_were_planned_take_the_same_steps():
    planned = replace(regression_job(epochs=2, batch_size=10), scale_batch=True).shared_among(3)
    assert same(
        train(planned), train(regression_job(epochs=2, batch_size=30, learning_rate=0.02 * 3**0.5))
    )
    assert regression_job().shared_among(3).rows_per_step == 30


def test_a_checkpoint_at_a_url_is_resumed(url, caplog):
    caplog.set_level("INFO", "pretextlab")
    job = replace(regression_job(epochs=1), checkpoint=f"{url}/a/run", checkpoint_seconds=0)
    assert same(train(job), train(job))
    assert caplog.text.count("resumes at step 3 of 4") == 1


def test_a_missing_device_is_named():
    with pytest.raises(InputError, match="no device `cuda:99`"):
        train(regression_job(device="cuda:99"))


@pytest.mark.slow
def test_two_processes_reach_the_weights_of_one():
    """Each sees half of every batch, so this holds only if their gradients are averaged."""
    alone, _, _ = watched(regression_job())
    shared, losses, _ = watched(regression_job(processes=2))
    for name, expected in alone.items():
        np.testing.assert_allclose(shared[name], expected, atol=1e-4)
    assert len(losses) == 20


@pytest.mark.slow
def test_an_adversarial_run_of_two_processes_is_killed_and_one_resumes_it(tmp_path, monkeypatch):
    job = inpainting_job(tmp_path / "run.safetensors", processes=2)
    monkeypatch.setenv("KILL_AT_STEP", "7")
    with pytest.raises(RunError, match="ended with status -9"):
        train(job)
    monkeypatch.setenv("KILL_AT_STEP", "8")  # Which only a run from the start would reach.
    _, losses, _ = watched(inpainting_job(job.checkpoint))
    assert [each.step for each in losses] == [1, 2, 3]
    assert losses[-1].values["l2"] < losses[0].values["l2"]


@pytest.mark.slow
def test_an_error_in_one_process_reaches_the_caller():
    with pytest.raises(OSError, match="the disk is gone"):
        train(regression_job(FailsInSecondRank, processes=2))


@pytest.mark.slow
def test_the_torch_code_imports_with_torch_numpy_scipy_and_pillow_alone():
    script = """
import importlib, pkgutil, sys
for name in "pyarrow pydantic safetensors sklearn pandas dask yaml fsspec numba rich".split():
    sys.modules[name] = None
import pretextlab.nn as package
for module in pkgutil.iter_modules(package.__path__):
    importlib.import_module(f"{package.__name__}.{module.name}")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("compiled", [False, True])
def test_cuda_trains_and_resumes(tmp_path, compiled):
    job = inpainting_job(tmp_path / "run", device="cuda", processes=None, compile=compiled)
    _, losses, _ = watched(job)
    assert losses[-1].values["l2"] < losses[0].values["l2"]
    assert watched(job)[1][:2] == losses[:2]
