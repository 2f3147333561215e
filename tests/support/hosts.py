"""Machines of their own on this one: network namespaces on a bridge, which end with the test."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

IP = shutil.which("ip", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@dataclass(frozen=True)
class Host:
    name: str
    address: str

    def command(self, *words, hidden):
        """A command line that runs on this host, to which the folder `hidden` looks empty."""
        script = 'mount -t tmpfs none "$0" && exec "$@"'
        return [IP, "netns", "exec", self.name, "sh", "-c", script, hidden, *words]

    def processes(self):
        return list(map(int, ip("netns", "pids", self.name).split()))


def ip(*words):
    return subprocess.run([IP, *words], check=True, capture_output=True, text=True).stdout


@contextmanager
def hosts(count):
    """Yields the address at which the hosts reach this process, and the hosts."""
    if os.geteuid() != 0 or IP is None:
        pytest.skip("needs root and iproute2's `ip`")
    # In the range that is set aside for tests of networks (RFC 2544).
    bridge, network = f"ptl{os.getpid()}", f"198.18.{os.getpid() % 256}"
    found = [Host(f"{bridge}h{number}", f"{network}.{number + 2}") for number in range(count)]
    with ExitStack() as stack:
        try:
            ip("link", "add", bridge, "type", "bridge")
            stack.callback(ip, "link", "delete", bridge)
            for host in found:
                ip("netns", "add", host.name)
                stack.callback(ip, "netns", "delete", host.name)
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
