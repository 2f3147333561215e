import os

import psutil
import pytest

from pretextlab.execution import limits
from pretextlab.execution.memory import machine_memory
from pretextlab.execution.threads import cores

ALL = 64 * 2**30
V1 = "5:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/\n0::/\n"
V1_FILES = {
    "memory/memory.limit_in_bytes": "9223372036854771712",
    "memory/slurm/job_7/memory.limit_in_bytes": "3000",
    "memory/slurm/job_7/step_0/memory.limit_in_bytes": "9223372036854771712",
    "memory/slurm/job_8/memory.limit_in_bytes": "10",
    "cpu,cpuacct/cpu.cfs_quota_us": "-1",
    "cpu,cpuacct/cpu.cfs_period_us": "100000",
    "cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us": "250000",
    "cpu,cpuacct/slurm/job_7/cpu.cfs_period_us": "100000",
}
V2_FILES = {
    "user/memory.high": "2000",
    "user/cpu.max": "400000 100000",
    "user/my shell/memory.max": "max",
    "user/my shell/memory.low": "10",
    "user/my shell/cpu.max": "max 100000",
}


@pytest.mark.parametrize(
    ("groups", "files", "variables", "expected"),
    [
        (None, {}, {}, (ALL, 32)),
        (V1, V1_FILES, {}, (3000, 3)),
        ("0::/user/my shell\n", V2_FILES, {}, (2000, 4)),
        ("0::/", {"memory.max": "500", "cpu.max": "5000 100000"}, {}, (500, 1)),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "700"}, {}, (700, 32)),
        (None, {}, {"SLURM_MEM_PER_NODE": "8", "SLURM_CPUS_ON_NODE": "6"}, (8 * 2**20, 6)),
        (
            None,
            {},
            {"SLURM_MEM_PER_CPU": "3", "SLURM_CPUS_ON_NODE": "4", "SLURM_CPUS_PER_TASK": "2"},
            (12 * 2**20, 2),
        ),
        (None, {}, {"SLURM_MEM_PER_NODE": "0", "SLURM_CPUS_ON_NODE": "99"}, (ALL, 32)),
        (V1, V1_FILES, {"PRETEXTLAB_MEMORY_GB": "100"}, (100e9, 3)),
    ],
)
def test_the_tightest_limit_holds(
    tmp_path, monkeypatch, request, groups, files, variables, expected
):
    for name, text in (files | ({"groups": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    machine = psutil.virtual_memory()._replace(total=ALL)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: machine)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32), raising=False)
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(limits, "MEMBERSHIPS", tmp_path / "groups")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    limits._cgroup_limits.cache_clear()
    request.addfinalizer(limits._cgroup_limits.cache_clear)
    assert (machine_memory(), cores()) == expected
