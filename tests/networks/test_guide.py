"""The guide's own method, as it stands on its page."""

import logging
import re
from pathlib import Path

import numpy as np
import pytest

import pretextlab
from pretextlab.encoders.networks.objectives import BUILT_IN
from pretextlab.errors import RunError

PAGE = (Path(__file__).parents[2] / "docs/how-to/own-network.md").read_text()
FILES = dict(re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))
# An augmentation that changes nothing, and kills the second process in its 12th step, once.
KILLER = """
import os, signal, pathlib, torch, pretextlab

class Killer(pretextlab.Augmentation):
    def augment(self, rows, draws):
        global views
        views += 1
        order = pathlib.Path(os.environ["KILL_ORDER"])
        if views == 2 * 12 and draws.rank.index == 1 and order.exists():
            order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

views = 0
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_method_is_short_and_new_and_has_a_teacher():
    assert len(FILES["moco.py"].splitlines()) < 60
    assert "moco" not in BUILT_IN and "pretextlab.Teacher(" in FILES["moco.py"]


@pytest.mark.slow
def test_it_trains_on_two_processes_and_resumes_to_the_same_weights(folder, monkeypatch, caplog):
    (folder / "killer.py").write_text(KILLER)
    monkeypatch.setenv("KILL_ORDER", str(folder / "order"))

    def weights(home, processes):
        monkeypatch.setenv("PRETEXTLAB_HOME", str(folder / home))
        encoder = {
            "kind": "joint_embedding",
            "objective": "moco:MoCo",
            "augmentation": ["standard", "killer:Killer"],
            # Adam's first steps would blow up the rounding of gradients that are nearly 0.
            "optimizer": "sgd",
            "widths": [4, 8],
            "epochs": 2,
            "device": "cpu",
            "precision": "float32",
            "processes": processes,
            "checkpoint_seconds": 0,
        }
        spec = {"source": {"kind": "digits"}, "methods": {"moco": {"encoder": encoder}}}
        result = pretextlab.run(spec | {"evaluation": {"budgets": [20], "draws": 2}})
        state = pretextlab.load(result.summary["folder"]).torch_module().state_dict()
        return np.concatenate([one.flatten() for one in state.values()])

    unbroken = weights("unbroken", 2)
    np.testing.assert_allclose(weights("alone", 1), unbroken, atol=2e-3)
    (folder / "order").touch()
    with pytest.raises(RunError, match="status -9"):
        weights("killed", 2)
    with caplog.at_level(logging.INFO, "pretextlab"):
        np.testing.assert_array_equal(weights("killed", 2), unbroken)
    assert re.search("resumes at step 1[01] of 2", caplog.text)


@pytest.mark.slow
def test_its_own_figure_reaches_mlflow_and_it_runs_in_a_sweep(folder, lab, monkeypatch):
    quicker = ["methods.simclr=null", "methods.untrained=null", "methods.moco.encoder.widths=[8]"]
    options = [word for setting in quicker for word in ("--set", setting)]
    done = lab.run("run", "moco.yaml", *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    client = lab.mlflow_client(monkeypatch)
    runs = client.search_runs([client.get_experiment_by_name("moco").experiment_id])
    (moco,) = (run.info.run_id for run in runs if "key_found" in run.data.metrics)
    assert [one.step for one in client.get_metric_history(moco, "key_found")] == [1, 2, 3, 4, 5]

    done = lab.run("sweep", "temperatures.yaml", *options, cwd=folder)
    assert "2 of 2 points finished" in done.stdout, done.stderr
    validated = done.stdout.partition("Validation accuracy")[2]
    cold, warm = re.findall(r"moco temperature=0.[15] +(\d.*%)", validated)
    assert cold != warm


@pytest.mark.slow
def test_the_other_parts_run_from_python(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[-1], names := {})
    assert names["result"].curves["mean"].max() > 0.7
