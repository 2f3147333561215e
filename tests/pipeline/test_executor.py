import logging
import subprocess
import sys
from pathlib import Path
from threading import Barrier, Event

import pytest

from pretextlab import progress
from pretextlab.pipeline.steps import executor
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.store import Store

PATIENCE = 60


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "cores", lambda: 2)
    return Executor(Workspace(Store(str(tmp_path))))


def test_independent_steps_overlap_and_keep_their_own_log_and_progress(run):
    both, heard = Barrier(2, timeout=PATIENCE), {}

    def step(workspace, name):
        both.wait()
        logging.getLogger("pretextlab.step").info("from %s", name)
        progress.advance(name, 1, 2)
        return name.upper()

    def listened_to(call):
        progress.emit_the_log()
        with progress.listening(heard.setdefault(call.title, []).append):
            return call.work()

    def branch(name):
        with run.for_method(name):
            return run(step, name)

    run.wrapper = listened_to
    assert run.each(branch, "ab") == ["A", "B"]
    assert heard == {
        f"step {name}": [
            progress.Logged(logging.INFO, f"from {name}", "pretextlab.step"),
            progress.Advance(name, 1, 2),
        ]
        for name in "ab"
    }


def test_a_step_runs_once_however_many_branches_ask(run):
    calls = []

    def step(workspace, number):
        calls.append(number)
        return number**2

    assert run.each(lambda n: run(step, n % 3), range(99)) == [0, 1, 4] * 33
    assert sorted(calls) == [0, 1, 2]


def test_a_failure_stops_its_own_branches_and_no_others(run):
    started, attempts = Event(), []

    def long_step(workspace):
        attempts.append(len(attempts))
        started.set()
        for _ in range(100 * PATIENCE if attempts == [0] else 0):
            progress.advance("working", 0, 1)
            Event().wait(0.01)
        return attempts[-1]

    def failing():
        started.wait(PATIENCE)
        raise KeyError("bad")

    def doomed():
        with pytest.raises(KeyError):
            run.each(lambda branch: branch(), [lambda: run(long_step), failing])

    def healthy():
        started.wait(PATIENCE)
        return run(long_step)

    assert run.each(lambda point: point(), [doomed, healthy]) == [None, 1]


@pytest.mark.slow
def test_mypy_refuses_swapped_arguments(tmp_path):
    root = Path(__file__).parents[2]
    source = (root / "src/pretextlab/pipeline/experiment/methods.py").read_text()
    swapped = source.replace("run(embed, data, labels,", "run(embed, labels, data,")
    assert swapped != source
    (tmp_path / "swapped.py").write_text(swapped)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "swapped.py"]
    found = subprocess.run(
        command, cwd=root, env={"MYPYPATH": "src"}, capture_output=True, text=True
    )
    assert 'has incompatible type "CurveLabels"; expected "Data"' in found.stdout
    assert "Found 2 errors" in found.stdout
