import socket

import dask
import psutil
import pytest
from servers import dask_pages, listening_ports, worker_processes

from pretextlab.endpoints.certificate import security, write_certificate
from pretextlab.errors import InputError, RunError
from pretextlab.execution import connection as cluster


@pytest.mark.slow
def test_the_local_cluster_works_and_listens_on_loopback_only():
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = listening()
    with cluster.connect(None) as client:
        assert client.submit(sum, [1, 2]).result() == 3
        assert {address.ip for address in listening() - before} <= {"127.0.0.1"}


@pytest.mark.slow
def test_the_local_cluster_offers_other_processes_nothing():
    before = listening_ports(psutil.Process())
    with cluster.connect(None) as client:
        assert client.scheduler.address.startswith("inproc://")
        for _, port in listening_ports(psutil.Process()) - before:
            assert dask_pages(port) == set()


@pytest.mark.slow
def test_a_tls_scheduler_of_the_users_gets_their_certificate_and_not_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    write_certificate(theirs := tmp_path / "theirs.pem")
    with worker_processes(1, security=security(theirs), processes=False) as own:
        address = own.scheduler.address
        with pytest.raises(InputError, match="your certificate"), cluster.connect(address):
            pass
        keys = ("ca-file", "client.cert", "client.key")
        settings = {f"distributed.comm.tls.{key}": str(theirs) for key in keys}
        with dask.config.set(settings), cluster.connect(address) as client:
            assert client.submit(sum, [1, 2]).result() == 3


@pytest.mark.slow
def test_the_local_cluster_has_no_profiler_to_freeze_it(profiler_on):
    with cluster.connect(None) as client:
        profiled = client.run(lambda dask_worker: "profile" in dask_worker.periodic_callbacks)
    assert list(profiled.values()) == [False]


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(RunError, match=f"answered at {address}"), cluster.connect(address):
            pass
    with pytest.raises(InputError, match="tcp://HOST:PORT"), cluster.connect("pigeon://127.0.0.1"):
        pass
