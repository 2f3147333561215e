"""Which commit, packages and hardware a summary names, from real repositories."""

import getpass
import json
import shutil
import socket
import subprocess
import time
from importlib.metadata import version
from threading import Event

import pytest
from repositories import committed, git

from pretextlab.execution import machine
from pretextlab.execution.local import LocalBackend
from pretextlab.parts import code
from pretextlab.parts.kept_code import SourceFile
from pretextlab.pipeline.git_state import git_state
from pretextlab.pipeline.provenance import as_deployment, provenance_now, with_workers

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project/inner").mkdir(parents=True)
    (tmp_path / "project/inner/parts.py").write_text("A = 1\n")
    monkeypatch.chdir(tmp_path / "project/inner")
    return tmp_path / "project"


def state(*files):
    found = provenance_now([SourceFile(file.parent, file.name, b"") for file in files])
    return found.commit, found.dirty


def test_the_commit_is_that_of_the_working_folder_and_changes_make_it_dirty(project):
    assert state() == (None, None)
    git(project, "init")
    assert state() == (None, None)
    commit, parts = committed(project), project / "inner/parts.py"
    (project / "predictions.csv").write_text("an output")
    (project / "new.py").write_text("B = 2\n")
    assert state() == state(parts, project.parent / "outside.py") == (commit, False)
    assert state(parts, project / "new.py") == (commit, True)
    parts.write_text("A = 2\n")
    assert state() == (commit, True)


def test_without_git_there_is_no_commit(project, monkeypatch):
    committed(project)
    monkeypatch.setenv("PATH", "")
    assert state() == (None, None)


def test_a_deployment_takes_the_folder_of_its_file_or_else_of_its_code(project, monkeypatch):
    commit = committed(project)
    monkeypatch.chdir(project.parent)
    monkeypatch.setattr(code, "_folders", [])
    with as_deployment():
        assert state() == (None, None)
        assert state(project / "inner/parts.py") == (commit, False)
        code.search_in([project / "inner"])
        assert state() == (commit, False)
    assert state() == (None, None)


@pytest.mark.parametrize(
    ("key", "dirty"),
    [
        ("core.fsmonitor", False),
        ("filter.own.clean", False),
        ("filter.own.process", False),
        ("filter.a=b.clean", None),
    ],
)
def test_no_program_that_a_repository_names_is_run(project, tmp_path, key, dirty):
    (project / ".gitattributes").write_text(f"*.py filter={key.split('.')[1]}\n")
    commit, witness = committed(project), tmp_path / "ran"
    git(project, "config", key, f"touch {witness}; false")
    (project / "inner/parts.py").write_text("A = 1\n")  # The same, but git must read it to know.
    index = (project / ".git/index").read_bytes()
    assert git_state(project) == (commit, dirty) and not witness.exists()
    assert (project / ".git/index").read_bytes() == index
    subprocess.run(["git", "status"], cwd=project, capture_output=True)
    assert witness.exists()


def test_it_names_packages_and_hardware_but_no_person_host_or_address(project):
    committed(project)
    git(project, "remote", "add", "origin", "https://ada:hunter2@localhost/project")
    found = provenance_now([])
    assert found.packages["scikit-learn"] == version("scikit-learn") and "python" in found.packages
    assert found.hardware.cores >= 1 and found.hardware.memory_gb > 0 and found.hardware.cpu
    told = json.dumps([found.model_dump(), found.tags(), found.sentences()])
    assert [word for word in ("hunter2", "localhost", str(project)) if word in told] == []
    words = set(told.replace('"', " ").split())
    assert not words & {getpass.getuser(), socket.gethostname()}


def test_workers_are_counted_by_kind_and_a_silent_one_is_not_waited_for(monkeypatch):
    class Cluster(LocalBackend):
        is_cluster, answers = True, Event()

        def on_every_worker(self, question):
            self.answers.wait(60)
            return [question(), question()]

    monkeypatch.setattr(machine, "SECONDS", 0.05)
    here, began = provenance_now([]), time.monotonic()
    assert with_workers(here, Cluster()).hardware.workers == []
    assert time.monotonic() - began < 59
    Cluster.answers.set()
    monkeypatch.undo()
    (workers,) = with_workers(here, Cluster()).hardware.workers
    assert (workers.count, workers.cpu) == (2, here.hardware.cpu)
