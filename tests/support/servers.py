"""Real PostgreSQL, S3 and other servers on loopback, each ended with the test that started it."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from lab import eventually

from pretextlab.endpoints.network import why_unreachable
from pretextlab.execution.processes import descendants, stop_processes


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def refusing_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@contextmanager
def background(command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            root = psutil.Process(process.pid)
            stop_processes([root, *descendants(root)], grace_seconds=5)
        process.wait()


def wait_for_server(url, process, log):
    def answers():
        assert process.poll() is None, log.read_text()
        return why_unreachable(url) is None

    eventually(answers)


def is_let_into_dask(address, security=None):
    from distributed import Client

    try:
        Client(address, security=security, timeout=2, set_as_default=False).close()
    except OSError:
        return False
    return True


def listening_ports(*processes):
    """(host, port) of each."""
    found = [one for process in processes for one in process.net_connections()]
    return {tuple(one.laddr) for one in found if one.status == psutil.CONN_LISTEN}


def dask_pages(port):
    """What the HTTP port of a scheduler or worker serves, but for the list itself."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/sitemap.json"
    ) as reply:
        return set(json.load(reply)["paths"]) - {r"/sitemap.json"}


@contextmanager
def s3_server(folder, host="127.0.0.1", certificate=None):
    """moto with a bucket `lab`. Yields variables that point every S3 client at it, and only it.

    With the file of a `certificate` and its key, it speaks TLS.
    """
    port, log = free_port(), folder / "moto.log"
    endpoint = f"{'https' if certificate else 'http'}://{host}:{port}"
    variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    command = [sys.executable, "-m", "moto.server", "-H", host, "-p", str(port)]
    if certificate:
        script = Path(__file__).with_name("tls_s3.py")
        command = [sys.executable, "-P", script, host, str(port), certificate]
    with background(command, log, env=os.environ | variables) as process:
        eventually(lambda: "Running on" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        bucket = urllib.request.Request(f"{endpoint}/lab", method="PUT")
        trusting = ssl.create_default_context(cafile=certificate)
        urllib.request.urlopen(bucket, context=trusting).close()
        yield variables


@contextmanager
def postgres_server(setup_sql):
    """PostgreSQL with the user `lab`, after running a file of SQL. Yields its port."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if found[-1] is None:
        pytest.skip("needs PostgreSQL's server programs (initdb, postgres)")
    programs, port = Path(found[-1]).resolve().parent, str(free_port())
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        data, options = f"{folder}/data", {"user": user, "cwd": folder}
        initdb = [programs / "initdb", data, "-U", "lab", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        where = ["-h", "127.0.0.1", "-p", port]
        server = [programs / "postgres", "-D", data, *where, "-k", folder, "-F"]
        with background(server, Path(folder) / "log", **options):
            eventually(lambda: subprocess.call([programs / "pg_isready", "-q", *where]) == 0)
            psql = [programs / "psql", *where, "-U", "lab", "-d", "postgres", "-f", setup_sql]
            subprocess.run(psql, check=True, capture_output=True)
            yield int(port)


@contextmanager
def worker_processes(count, threads=1, host="127.0.0.1", **options):
    """A client of a Dask cluster, by default on loopback."""
    import dask
    from distributed import Client, LocalCluster

    protocol = "tls" if "security" in options else "tcp"
    options |= {"protocol": protocol, "host": host, "dashboard_address": "127.0.0.1:0"}
    with (
        # Or LocalCluster gives up a worker that is slow to restart.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=count, threads_per_worker=threads, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
