"""Small ridge problems, a reference that shares no code with the solvers, and Dask clusters."""

import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from distributed import Client
from generated_text import TextGenerator
from lab import eventually
from scipy import linalg, sparse
from servers import background, free_port

IN_MEMORY = ["iterative", "primal", "dual", "sums"]
ignore_edges = pytest.mark.filterwarnings(
    "ignore::pretextlab.ridge.alpha_grid.AlphaAtEdgeWarning",
    "error::sklearn.exceptions.ConvergenceWarning",
)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def reference(X, Y, alpha, weights=None):
    """coef (k, d) and intercept, by QR of the centred rows stacked on sqrt(alpha) I."""
    X, Y = dense(X).astype(np.longdouble), Y.astype(np.longdouble)
    weights = np.ones(len(X)) if weights is None else weights
    x_mean, y_mean = np.average(X, 0, weights), np.average(Y, 0, weights)
    roots, d = np.sqrt(weights)[:, None], X.shape[1]
    q, r = linalg.qr(
        np.vstack([roots * (X - x_mean), alpha**0.5 * np.eye(d)]).astype(float), mode="economic"
    )
    coef = linalg.solve_triangular(r, q[: len(X)].T @ (roots * (Y - y_mean)).astype(float)).T
    return coef, (y_mean - coef @ x_mean).astype(float)


def distance(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def noisy_linear(n, d, k, density=1.0, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(1, 1, (n, d)) * (random.random((n, d)) < density)
    Y = X @ random.normal(size=(d, k)) / (d * density) ** 0.5 + random.normal(5, noise, (n, k))
    return (X if density == 1 else sparse.csr_array(X)), Y


def small_corpus(folder, rows=3000, rows_per_part=500):
    generator = TextGenerator(n_words=150, n_topics=4, mean_length=12, topical_share=0.7)
    return generator.write(folder, rows, rows_per_part=rows_per_part)


def threaded_cluster(**options):
    return Client(
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        set_as_default=False,
        **{"n_workers": 1, "threads_per_worker": 2, **options},
    )


@contextmanager
def process_cluster(folder, n_workers):
    """`dask scheduler` and `dask worker` on loopback: a client, the scheduler, workers by name."""
    port, log, dask = str(free_port()), folder / "dask.log", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            background([*dask, "scheduler", "--port", port, *local], log)
        )
        workers = {}
        for name in (f"worker-{number}" for number in range(n_workers)):
            options = [
                "--name",
                name,
                "--nthreads",
                "1",
                "--no-nanny",
                "--memory-limit",
                "4GB",
            ]
            command = [*dask, "worker", address, *options, *local, "--local-directory", folder]
            workers[name] = stack.enter_context(background(command, log))
        eventually(lambda: log.read_text().count("Registered to") == n_workers)
        client = Client(address, timeout=3, set_as_default=False)
        stack.callback(client.close, timeout=2)
        client.wait_for_workers(n_workers, timeout=120)
        yield client, scheduler, workers
