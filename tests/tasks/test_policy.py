import errno
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.execution.gpu import gpu_lock
from pretextlab.tasks.policy import is_transient


def test_only_faults_that_pass_are_retried():
    assert is_transient(TransientError()) and is_transient(ConnectionResetError())
    lasting = [InputError(), RunError(), OSError(errno.ENOSPC, "full"), KeyError(), MemoryError()]
    assert not any(map(is_transient, lasting))


@pytest.mark.parametrize(("slots", "at_once"), [("1", False), ("2", True)])
def test_runs_take_turns_at_the_gpu(tmp_path, monkeypatch, slots, at_once):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    monkeypatch.setenv("PRETEXTLAB_GPU_SLOTS", slots)
    entered = Event()

    def second():
        with gpu_lock():
            entered.set()

    with ThreadPoolExecutor(1) as pool:
        with gpu_lock():
            pool.submit(second)
            assert entered.wait(60 if at_once else 0.3) is at_once
        assert entered.wait(60)
