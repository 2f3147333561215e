"""Machines of their own on this one: network namespaces on a bridge, which end with the test."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from lab import PATIENCE, SCRIPTS, eventually

IP = shutil.which("ip", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
REPOSITORY = Path(__file__).resolve().parents[2]
SOFTWARE = ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", sys.base_prefix, sys.prefix]
# `ip netns exec` has made these mounts private, so they end with the command.
BOOT = """set -e
disk=$0 script=$2; hostname "$1"; shift 2
for folder; do mkdir -p "$disk$folder"; mount --bind -o ro "$folder" "$disk$folder"; done
for one in /dev /proc /sys; do mkdir -p "$disk$one"; mount --rbind $one "$disk$one"; done
mount --bind "$disk/shm" "$disk/dev/shm"; mount --bind "$disk/hosts" "$disk/etc/hosts"
exec chroot "$disk" sh -ec "cd; $script"
"""


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    bridge: str

    def command(self, *words, hidden):
        """A command line that runs on this host, to which the folder `hidden` looks empty."""
        script = 'mount -t tmpfs none "$0" && exec "$@"'
        return [IP, "netns", "exec", self.name, "sh", "-c", script, hidden, *words]

    def processes(self):
        return list(map(int, ip("netns", "pids", self.name).split()))

    def kill(self):
        """End all its processes at once, with no chance to tidy up."""

        def none_left():
            for pid in (pids := self.processes()):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        eventually(none_left)

    def cut_off(self):
        """Its packets vanish, and neither side is told."""
        ip("link", "set", self.name, "nomaster")

    def reconnect(self):
        ip("link", "set", self.name, "master", self.bridge)


class Machine:
    """A host whose root is the folder `disk`. Of this machine it sees the software, read-only."""

    def __init__(self, host, disk, variables):
        self.host, self.disk, self.name = host, disk, disk.name
        self.home = disk / "home" / self.name
        for folder in (self.home, disk / "tmp", disk / "var/tmp", disk / "shm"):
            folder.mkdir(parents=True)
        (disk / "hosts").write_text(f"127.0.0.1 localhost\n{host.address} {self.name}\n")
        path = f"{SCRIPTS}:/usr/bin:/bin:/usr/sbin:/sbin"
        self.variables = {"HOME": f"/home/{self.name}", "PATH": path, **variables}

    def command(self, script):
        """A command line that runs a shell's `script` in the home. It needs `variables`."""
        software = sorted({*filter(os.path.exists, SOFTWARE), str(REPOSITORY)})
        boot = ["unshare", "--uts", "sh", "-c", BOOT, self.disk, self.name, script, *software]
        return [IP, "netns", "exec", self.host.name, *boot]

    def run(self, script):
        """Its standard output."""
        options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
        done = subprocess.run(self.command(script), env=self.variables, timeout=PATIENCE, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def ip(*words):
    return subprocess.run([IP, *words], check=True, capture_output=True, text=True).stdout


@contextmanager
def hosts(count):
    """Yields the address at which the hosts reach this process, and the hosts."""
    if os.geteuid() != 0 or IP is None:
        pytest.skip("needs root and iproute2's `ip`")
    # In the range that is set aside for tests of networks (RFC 2544).
    bridge, network = f"ptl{os.getpid()}", f"198.18.{os.getpid() % 256}"
    found = [Host(f"{bridge}h{n}", f"{network}.{n + 2}", bridge) for n in range(count)]
    with ExitStack() as stack:
        try:
            ip("link", "add", bridge, "type", "bridge")
            stack.callback(ip, "link", "delete", bridge)
            for host in found:
                ip("netns", "add", host.name)
                stack.callback(ip, "netns", "delete", host.name)
                stack.callback(host.kill)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"may not make network namespaces here: {error.stderr.strip()}")
        ip("address", "add", f"{network}.1/24", "dev", bridge)
        ip("link", "set", bridge, "address", "02:00:00:00:00:01", "up")
        for host in found:
            ip("link", "add", host.name, "type", "veth", "peer", "net0", "netns", host.name)
            stack.callback(ip, "link", "delete", host.name)
            ip("link", "set", host.name, "master", bridge, "up")
            ip("-n", host.name, "address", "add", f"{host.address}/24", "dev", "net0")
            for interface in ("lo", "net0"):
                ip("-n", host.name, "link", "set", interface, "up")
        yield f"{network}.1", found
