"""From Parquet text to psi on Dask worker processes: growth with rows, memory, and with workers.

    python benchmarks/corpus_scale.py [--small N] [--large N] [--scaling N] [--pairing label]

The documents are generated. A time covers counting the vocabulary, making the views and pairs,
choosing alpha and fitting. Memory is that of the driver, the scheduler and the workers together.
"""

import argparse
import tempfile
import time
from pathlib import Path

import dask
from distributed import Client
from generated_text import TextGenerator
from measure import hardware, measuring, print_table, relative_error

from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.dask_settings import SAFE_SETTINGS
from pretextlab.parts.registry import resolve
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.progress import Advance, listening
from pretextlab.store.store import Store

WARM_UP_ROWS = 4000


def corpus(store, n_rows):
    def build(draft):
        TextGenerator().write(draft.folder, n_rows, rows_per_part=min(100_000, n_rows // 4))
        return {}

    ref = store.make("dataset", {"generated": n_rows}, build)
    return Data(ref, "generated documents", n_rows, 0, False, ref.digest, ref.digest)


def learn(workspace, data, pairing, alphas=None):
    """Fit the pretext as a run does. Returns its facts and its weights."""
    settings = {
        "kind": "pretext",
        "views": {"kind": "sentence_halves"},
        "pairing": {"given": pairing},
        "learner": {"kind": "ridge", "alphas": alphas, "out_of_core": True},
    }
    fitted = fit_with_inputs(Executor(workspace), data, resolve("encoder", settings), 0)
    return fitted.ref.facts, workspace.state(fitted.ref).arrays["weights"]


def run(n_rows, n_workers, pairing):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    size = {"n_workers": n_workers, "threads_per_worker": 1, "memory_limit": 6e9 / n_workers}
    stages = {}

    def note(event):
        if isinstance(event, Advance):
            stages.setdefault(event.label, time.perf_counter())

    dask.config.set(SAFE_SETTINGS)
    with tempfile.TemporaryDirectory() as folder, Client(**size, **local, security=True) as client:
        store = Store(str(Path(folder) / "store"))
        workspace, data = Workspace(store, DaskBackend(lambda: client)), corpus(store, n_rows)
        # Imports and compiled kernels are loaded before the clock starts.
        learn(workspace, corpus(store, WARM_UP_ROWS), pairing, alphas=[1e4])
        with listening(note), measuring(interval=0.25) as measured:
            measured.result = learn(workspace, data, pairing)
        ends = [*list(stages.values())[1:], time.perf_counter()]
    spent = (
        f"{label.lower()} {end - stages[label]:.1f} s"
        for label, end in zip(stages, ends, strict=True)
    )
    total = f"{measured.seconds:.1f} s, {measured.peak_gb:.1f} GB"
    print(f"{n_rows:,} documents, {n_workers} worker(s): {total}; {', '.join(spent)}", flush=True)
    return measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=1_000_000)
    parser.add_argument("--large", type=int, default=10_000_000)
    parser.add_argument(
        "--scaling", type=int, help="rows for one worker against two (default: --large)"
    )
    parser.add_argument("--pairing", choices=["none", "label", "latent"], default="none")
    arguments = parser.parse_args()
    small, large, scaling = arguments.small, arguments.large, arguments.scaling or arguments.large
    print(hardware())
    cases = dict.fromkeys([(small, 2), (large, 2), (scaling, 2), (scaling, 1)])
    runs = {case: run(*case, arguments.pairing) for case in cases}
    print_table(
        ["Documents", "Workers", "Seconds", "Peak GB", "Solver", "Alpha"],
        [
            [
                f"{rows:,}",
                workers,
                f"{one.seconds:.1f}",
                f"{one.peak_gb:.1f}",
                one.result[0]["solver"],
                f"{one.result[0]['alpha']:g}",
            ]
            for (rows, workers), one in runs.items()
        ],
    )
    growth = runs[large, 2].seconds / runs[small, 2].seconds
    print(f"{large / small:g} times the documents take {growth:.1f} times as long.")
    one, two = runs[scaling, 1], runs[scaling, 2]
    error = relative_error(two.result[1], one.result[1])
    print(
        f"Two workers are {one.seconds / two.seconds:.2f} times as fast as one; "
        f"their coefficients differ by {error:.1e}."
    )


if __name__ == "__main__":
    main()
