"""From Parquet text to psi on Dask worker processes: growth with rows, memory, and with workers.

    python benchmarks/corpus_scale.py [--small N] [--large N] [--scaling N] [--folder PATH]

The documents are generated. A time covers counting the vocabulary, making the views, choosing
alpha and fitting. Memory is that of the driver, the scheduler and the workers together.
"""

import argparse
import tempfile
import time
from pathlib import Path

from distributed import Client
from generated_text import TextGenerator
from measure import hardware, measuring, print_table, relative_error

from pretextlab.encoders.pretext.views.text import SentenceHalves
from pretextlab.execution.dask_profiler import disable_profiler
from pretextlab.progress import listening
from pretextlab.ridge.distributed.corpus.fit import fit_corpus
from pretextlab.ridge.distributed.corpus.word_counts import fit_text_view_on_cluster
from pretextlab.sources.dataset import Dataset

WARM_UP_ROWS = 4000


def corpus(folder, n_rows):
    folder = folder / str(n_rows)
    if (folder / "dataset.json").exists():
        return Dataset(folder)
    return TextGenerator().write(folder, n_rows, rows_per_part=min(100_000, n_rows // 4))


def learn(client, dataset, **options):
    view = fit_text_view_on_cluster(client, SentenceHalves(), dataset, seed=0)
    return fit_corpus(client, dataset, view, **options)


def run(folder, n_rows, n_workers):
    dataset, stages = corpus(folder, n_rows), {}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    size = {"n_workers": n_workers, "threads_per_worker": 1, "memory_limit": 6e9 / n_workers}
    disable_profiler()
    with Client(**size, **local, security=True) as client:
        # Imports and compiled kernels are loaded before the clock starts.
        learn(client, corpus(folder, WARM_UP_ROWS), alphas=[1e4])

        def note(event):
            stages.setdefault(event.label, time.perf_counter())

        with listening(note), measuring(interval=0.25) as measured:
            measured.result = learn(client, dataset)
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
    parser.add_argument("--folder", type=Path, help="keep the generated corpora here")
    arguments = parser.parse_args()
    small, large, scaling = arguments.small, arguments.large, arguments.scaling or arguments.large
    print(hardware())
    with tempfile.TemporaryDirectory() as temporary:
        cases = dict.fromkeys([(small, 2), (large, 2), (scaling, 2), (scaling, 1)])
        runs = {case: run(arguments.folder or Path(temporary), *case) for case in cases}
    print_table(
        ["Documents", "Workers", "Seconds", "Peak GB", "Solver", "Alpha"],
        [
            [
                f"{rows:,}",
                workers,
                f"{one.seconds:.1f}",
                f"{one.peak_gb:.1f}",
                one.result.solver_,
                f"{one.result.alpha_:g}",
            ]
            for (rows, workers), one in runs.items()
        ],
    )
    growth = runs[large, 2].seconds / runs[small, 2].seconds
    print(f"{large / small:g} times the documents take {growth:.1f} times as long.")
    one, two = runs[scaling, 1], runs[scaling, 2]
    error = relative_error(two.result.coef_, one.result.coef_)
    print(
        f"Two workers are {one.seconds / two.seconds:.2f} times as fast as one; "
        f"their coefficients differ by {error:.1e}."
    )


if __name__ == "__main__":
    main()
