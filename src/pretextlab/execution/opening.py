"""Chooses the backend of a run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.lazy import PerProcess
from pretextlab.execution.local import LOCAL, LocalBackend
from pretextlab.execution.threads import restoring_blas_threads

if TYPE_CHECKING:
    from pretextlab.execution.connection import Connection


@contextmanager
def open_backend(cluster: str | None = None, *, dask: bool = False) -> Iterator[Backend]:
    """The Dask cluster at the address `cluster`, or of new jobs for "slurm"; else this machine.

    With `dask`, this machine's backend gives ridge the cluster of `pretextlab up`, or else one of
    threads. That is connected when it is first needed, and kept for the run.
    """
    with restoring_blas_threads(), ExitStack() as stack:

        @PerProcess
        def connection() -> "Connection":
            with importing:
                from pretextlab.endpoints.addresses import dask_address
                from pretextlab.execution.connection import Connection

            return Connection(cluster or dask_address(), stack)

        if cluster:
            # At once: a wrong address should fail before the data is read.
            yield connection().backend()
        else:
            yield LocalBackend(lambda: connection().client()) if dask else LOCAL
