"""A killed process leaves the old result or the new one, and its drafts go at the next use."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from lab import environment

from pretextlab.errors import InputError
from pretextlab.store.drafts import draft_folder, new_folder, remove_abandoned_drafts

KILLING = Path(__file__).parents[1] / "support" / "killing.py"


@pytest.mark.slow
@pytest.mark.parametrize("work", ["save", "predict", "folder", "run"])
def test_twenty_kills_leave_whole_results_and_no_drafts(work, tmp_path):
    # A fork has none of its parent's threads, so the libraries are to start none.
    variables = environment(tmp_path, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    command = [sys.executable, KILLING, work, tmp_path]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    kills = json.loads(done.stdout)
    assert len(kills) == 20 and {kill["left"] for kill in kills} == {"old", "new"}
    assert sum(bool(kill["drafts"]) for kill in kills) >= 5
    assert [kill["drafts_after_use"] for kill in kills] == [[]] * 20


def abandoned_in(parent):
    with draft_folder(parent) as folder:
        pass
    folder.mkdir()
    (lock := folder.with_name(f"{folder.name}.lock")).touch()
    return folder, lock


def test_only_abandoned_drafts_are_removed(tmp_path):
    (mine := tmp_path / ".pretextlab-home").mkdir()
    with draft_folder(tmp_path) as live:
        dead, _ = abandoned_in(tmp_path)
        with draft_folder(tmp_path):
            assert live.exists() and not dead.exists()
    assert list(tmp_path.iterdir()) == [mine]


def test_another_machines_draft_stays_for_a_week_since_its_lock_may_not_show(tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "another machine")
        folder, lock = abandoned_in(tmp_path)
    remove_abandoned_drafts(tmp_path)
    assert folder.exists()
    os.utime(lock, (0, 0))
    remove_abandoned_drafts(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_new_folder_replaces_none_and_a_failure_leaves_none(tmp_path):
    with pytest.raises(OSError, match="full"), new_folder(tmp_path / "a") as draft:
        (draft / "file").touch()
        raise OSError("full")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="exists"), new_folder(tmp_path):
        pass
