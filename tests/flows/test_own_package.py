"""A separate package's parts, in a sweep on worker processes and in an exported model."""

import json
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from own_package import write_package
from PIL import Image
from stepping import mean_of

pytestmark = pytest.mark.slow
SPEC = """
source: {kind: digits}
methods:
  mine: {encoder: {kind: components}, head: {kind: class_means}}
evaluation: {budgets: [50], draws: 2}
"""
CLUSTER = """
import sys
from distributed import Client, LocalCluster
with LocalCluster(2, 1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.readline()
    print(Client(cluster).run(lambda: "little.class_means" in __import__("sys").modules))
"""


def test_its_encoder_and_head_run_on_workers_and_its_model_loads_anew(lab, tmp_path):
    installed = {"PYTHONPATH": str(write_package(tmp_path / "site"))}
    (tmp_path / "own.yaml").write_text(SPEC)
    (tmp_path / "widths.yaml").write_text(
        "spec: own.yaml\ngrid: {methods.mine.encoder.width: [1, 8, 16]}"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", CLUSTER]
    with subprocess.Popen(command, env=lab.env | installed, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        done = lab.run(
            "sweep", tmp_path / "widths.yaml", "--cluster", address, "--json", **installed
        )
        imported_on_workers = cluster.communicate("\n", timeout=120)[0]
    assert done.returncode == 0, done.stderr
    assert "True" in imported_on_workers
    summary = json.loads(done.stdout)
    assert mean_of(summary, "mine width=1", 50) < 0.5 < mean_of(summary, "mine width=16", 50)

    assert lab.run("run", tmp_path / "own.yaml", **installed).returncode == 0
    (tmp_path / "new").mkdir()
    Image.fromarray(np.zeros((8, 8), np.uint8)).save(tmp_path / "new" / "blank.png")
    embed = ("embed", "own", tmp_path / "new", "--out", tmp_path / "out.parquet")
    refused = lab.run(*embed, **installed)
    assert refused.returncode == 2 and "--allow-code" in refused.stderr
    assert lab.run(*embed, "--allow-code", **installed).returncode == 0
    assert len(pq.read_table(tmp_path / "out.parquet")["embedding"][0]) == 16
