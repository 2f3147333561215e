"""`fit` and `predict` on Dask worker processes, from Parquet files to a prediction for every row.

    python benchmarks/pipeline_scale.py text:100000 text:1000000 table:1000000 text:300000:1

A case is KIND:ROWS, or KIND:ROWS:WORKERS for other than two workers of one thread. The data is
generated, with 5 labels a class. Each case has new workers and an empty store, and runs the default
methods. Memory is that of the commands, MLflow, the scheduler and the workers together.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import LocalCluster
from generated_text import TextGenerator
from measure import hardware, measuring, print_table

from pretextlab.endpoints.certificate import security, write_certificate
from pretextlab.endpoints.credentials import tls_variables
from pretextlab.execution.dask_settings import SAFE_SETTINGS
from pretextlab.seeds import generator
from pretextlab.sources.dataset import LATENT

FILE_ROWS, CLASSES, LABELS_A_CLASS = 50_000, 20, 5


def documents(number, count):
    """So few words tell the topic that no method gets every document right."""
    rows = TextGenerator(n_topics=CLASSES, topical_share=0.15).part("train", number, count)
    return rows.select(["text"]), rows[LATENT].combine_chunks()


def table(number, count):
    """50 noisy, bent measurements of 8 hidden quantities, in which each class is a cluster."""
    fixed, random = generator(0, "generated table"), generator(0, "generated table", number)
    centres, mixing = 1.5 * fixed.normal(size=(CLASSES, 8)), fixed.normal(size=(8, 50)) / 4
    classes = random.integers(CLASSES, size=count)
    values = np.tanh((centres[classes] + random.normal(size=(count, 8))) @ mixing)
    values += 0.3 * random.normal(size=values.shape)
    columns = {f"x{position}": column for position, column in enumerate(values.T)}
    return pa.table(columns), pa.array([f"class {one}" for one in range(CLASSES)]).take(classes)


def write_files(folder, kind, n_rows):
    """The true classes. Only the first rows of each class have theirs in the files."""
    folder.mkdir()
    truth = []
    for number, start in enumerate(range(0, n_rows, FILE_ROWS)):
        make = {"text": documents, "table": table}[kind]
        rows, classes = make(number, min(FILE_ROWS, n_rows - start))
        truth.append(classes.dictionary_encode())
        codes, shown = np.asarray(truth[-1].indices), np.zeros(len(rows), bool)
        for code in range(CLASSES * (number == 0)):
            shown[np.flatnonzero(codes == code)[:LABELS_A_CLASS]] = True
        label = pc.if_else(shown, classes, None)
        pq.write_table(rows.append_column("label", label), folder / f"{number:04d}.parquet")
    return pa.chunked_array(truth)


def cpu_of_cluster():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def cpu_of_commands():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(folder, kind, n_rows, n_workers, memory):
    data, out = folder / "data", folder / "predictions.parquet"
    truth = write_files(data, kind, n_rows)
    os.environ["PRETEXTLAB_HOME"] = str(folder / "home")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    size = {"n_workers": n_workers, "threads_per_worker": 1, "memory_limit": memory / n_workers}
    dask.config.set(SAFE_SETTINGS)
    write_certificate(certificate := folder / "dask.pem")
    os.environ.update(tls_variables(certificate))
    with LocalCluster(**size, **local, security=security(certificate)) as cluster:
        on_cluster = ["--cluster", cluster.scheduler_address]

        def command(*words):
            program = [sys.executable, "-m", "pretextlab.cli.main"]
            return subprocess.check_output([*program, *words, *on_cluster])

        before = cpu_of_commands(), cpu_of_cluster()
        with measuring(interval=1) as whole:
            start = time.perf_counter()
            summary = json.loads(command("fit", data, "--label", "label", "--json"))
            fit_seconds = time.perf_counter() - start
            command("predict", summary["id"], data, "--out", out)
        driver, others = cpu_of_commands() - before[0], cpu_of_cluster() - before[1]
    predicted = pq.read_table(out, columns=["prediction"])["prediction"]
    right = pc.mean(pc.equal(predicted, truth.cast(pa.string()))).as_py()
    return [
        f"{kind}, {n_rows:,}",
        n_workers,
        f"{fit_seconds:.0f}",
        f"{whole.seconds:.0f}",
        f"{driver + others:.0f}",
        f"{driver / (driver + others):.1%}",
        f"{whole.peak_gb:.1f}",
        f"{right:.2%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--memory", type=float, default=6, help="GB for all workers together")
    arguments = parser.parse_args()
    print(hardware())
    rows = []
    for case in arguments.cases:
        kind, n_rows, n_workers = [*case.split(":"), 2][:3]
        with tempfile.TemporaryDirectory() as folder:
            rows.append(
                run(Path(folder), kind, int(n_rows), int(n_workers), arguments.memory * 1e9)
            )
        print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    header = ["Rows", "Workers", "Fit, s", "With predictions, s", "CPU s", "Driver's share"]
    print_table([*header, "Peak GB", "Accuracy"], rows)


if __name__ == "__main__":
    main()
