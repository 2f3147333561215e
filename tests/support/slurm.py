"""A real SLURM with one node, on loopback, that ends with the test."""

import getpass
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from lab import eventually
from servers import background, free_port

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=main Nodes=localhost Default=YES State=UP
PartitionName=closed Nodes=localhost State=DOWN
"""


@contextmanager
def slurm_server():
    """Yields the variables that point SLURM's commands at it. The partition `closed` never runs."""
    path = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=path)]:
        pytest.skip(f"needs SLURM (Debian's slurmctld, slurmd, slurm-client, munge): no {missing}")
    with ExitStack() as stack:
        # Not pytest's folder: a socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        text = CONFIGURATION.format(
            folder=folder, user=getpass.getuser(), ports=[free_port(), free_port()]
        )
        (folder / "slurm.conf").write_text(text)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        variables = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": path}
        environment, log = os.environ | variables, folder / "log"

        def start(*command):
            return stack.enter_context(background(command, log, env=environment, cwd=folder))

        def ask(*command):
            return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        servers = [start("munged", "-F", "--force", f"--socket={folder}/munge.socket", *files)]
        eventually((folder / "munge.socket").exists)
        servers += [start("slurmctld", "-D"), start("slurmd", "-D", "-N", "localhost")]

        def is_idle():
            assert all(server.poll() is None for server in servers), log.read_text()
            return ask("sinfo", "-h", "-p", "main", "-o", "%t").strip() == "idle"

        eventually(is_idle)
        try:
            yield variables
        finally:
            ask("scancel", "--me")
            eventually(lambda: not ask("squeue", "-h"))
