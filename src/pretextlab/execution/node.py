"""One of several machines that do a piece of work together, as that work sees it."""

import ipaddress
import socket
from typing import Protocol, TypeVar

import psutil

from pretextlab.errors import RunError

Value = TypeVar("Value")


class PeerLostError(RunError):
    """A process that shares the work has died or stopped answering."""


class Node(Protocol):
    """What `Backend.run_on_nodes` gives its work on each worker."""

    index: int
    count: int
    host: str
    """The IP address at which the other nodes reach this one."""

    def gather(self, value: Value) -> list[Value]:
        """Wait until every node has called this, and return their values in order."""

    def ready(self) -> None:
        """Say that this node holds all its locks. Until all nodes do, no other group starts."""


def interface_of(host: str) -> str:
    """The name of the network interface that has the IP address `host`."""
    wanted = ipaddress.ip_address(host)
    for name, addresses in psutil.net_if_addrs().items():
        for one in addresses:
            if one.family in (socket.AF_INET, socket.AF_INET6):
                own = ipaddress.ip_address(one.address.partition("%")[0])
                if own == wanted or (own.is_loopback and wanted.is_loopback):
                    return name
    raise RunError(
        f"A Dask worker goes by the address {host}, which no network interface of its machine has. "
        "Start it with --interface, naming the network that the machines share."
    )
