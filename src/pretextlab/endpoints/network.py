"""Loopback ports, and asking a server whether it is there."""

import os
import re
import socket

from pretextlab.urls import without_password

LOOPBACK = "127.0.0.1"


def listen(preferred_port: int = 0) -> socket.socket:
    """A listening loopback socket, on any free port if the preferred one is taken.

    A server that inherits it cannot lose its port while it starts, and early callers just wait.
    """
    try:
        return socket.create_server((LOOPBACK, preferred_port), backlog=512)
    except OSError:
        return socket.create_server((LOOPBACK, 0), backlog=512)


def url_of(listener: socket.socket, scheme: str = "http") -> str:
    return f"{scheme}://{LOOPBACK}:{listener.getsockname()[1]}"


def is_same_port(address: str, ours: str) -> bool:
    """Whether `address` names the loopback port of one of our addresses, by whatever scheme."""
    found = re.fullmatch(r"(\w+://)?(localhost|127\.0\.0\.1):(\d+)(/api)?/?", address)
    return found is not None and ours.removesuffix("/api").endswith(f"//{LOOPBACK}:{found[3]}")


def is_databricks(tracking_uri: str) -> bool:
    return tracking_uri.partition("://")[0] == "databricks"


def why_unreachable(base_url: str, timeout: float = 5) -> str | None:
    """Returns None if a Prefect or MLflow server answers there, and else the reason in words."""
    import http.client
    import ssl
    import urllib.error
    import urllib.request

    try:
        health = f"{without_password(base_url).rstrip('/')}/health"
        urllib.request.build_opener().open(health, timeout=timeout).close()
    except urllib.error.HTTPError as error:
        # Credentials and certificates are for the real client, which has the user's settings.
        return f"HTTP status {error.code}" if error.code >= 500 else None
    except urllib.error.URLError as error:
        return None if isinstance(error.reason, ssl.SSLError) else str(error.reason)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return str(error) or type(error).__name__
    return None


def bypass_proxy_for_loopback() -> None:
    """If this process has a proxy, add loopback to the hosts that are reached without it."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        return
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    hosts = [host.strip() for host in listed.split(",") if host.strip()]
    if LOOPBACK not in hosts and "*" not in hosts:
        for name in ("no_proxy", "NO_PROXY"):
            os.environ[name] = ",".join([*hosts, LOOPBACK])
