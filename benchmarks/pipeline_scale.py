"""`fit` and `predict` on Dask worker processes, from Parquet files to a folder of predictions.

    python benchmarks/pipeline_scale.py FOLDER text:200000 text:1000000 text:2500000 text:5000000

A case is KIND:ROWS, or KIND:ROWS:WORKERS for other than two workers of one thread. The data is
generated, with 5 labels a class. Each case has new workers and an empty store, and runs the default
methods. The first case that fails, passes the memory cap or fills the disk ends the whole.

All that a case writes lies in FOLDER, with a log that outlives a crash of the machine. The same
command then skips the finished cases, and goes on with the store of the unfinished one.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import dask
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import LocalCluster
from generated_text import TextGenerator
from measure import GB, hardware, print_table

from pretextlab.endpoints.certificate import security, write_certificate
from pretextlab.endpoints.credentials import tls_variables
from pretextlab.execution.dask_settings import SAFE_SETTINGS
from pretextlab.execution.processes import descendants, stop_processes
from pretextlab.seeds import generator
from pretextlab.sources.dataset import LATENT

FILE_ROWS, CLASSES, LABELS_A_CLASS = 50_000, 20, 5
SAMPLE_SECONDS, LOG_SECONDS = 0.25, 5
# Of the cap, so much is left to the driver, MLflow and the scheduler, and the workers get the rest.
OTHERS_GB = 1.2
LEAST_FREE_DISK_GB = 2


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


def generated(kind, n_rows):
    """The rows and the true classes of each file."""
    make = {"text": documents, "table": table}[kind]
    for number, start in enumerate(range(0, n_rows, FILE_ROWS)):
        yield make(number, min(FILE_ROWS, n_rows - start))


def write_files(folder, kind, n_rows):
    """Only the first rows of each class have their label."""
    folder.mkdir(exist_ok=True)
    for number, (rows, classes) in enumerate(generated(kind, n_rows)):
        codes, shown = np.asarray(classes.dictionary_encode().indices), np.zeros(len(rows), bool)
        for code in range(CLASSES * (number == 0)):
            shown[np.flatnonzero(codes == code)[:LABELS_A_CLASS]] = True
        label = pc.if_else(shown, classes, None)
        pq.write_table(rows.append_column("label", label), folder / f"{number:04d}.parquet")


def accuracy(folder, kind, n_rows):
    """Each file of the data has given one part."""
    right, parts = 0, sorted(folder.glob("part-*.parquet"))
    for part, (_, classes) in zip(parts, generated(kind, n_rows), strict=True):
        right += pc.sum(pc.equal(pq.read_table(part)["prediction"], classes)).as_py()
    return right / n_rows


def serve(work, n_workers, memory, pipe):
    """Run the scheduler and its workers, send their address, and end with the benchmark."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    size = {"n_workers": n_workers, "threads_per_worker": 1, "memory_limit": memory / n_workers}
    dask.config.set(SAFE_SETTINGS)
    with LocalCluster(**size, **local, security=security(work / "dask.pem")) as cluster:
        pipe.send(cluster.scheduler_address)
        with suppress(EOFError):
            pipe.recv()


def family(process):
    return [process, *descendants(process)]


def bytes_in(folder):
    total = 0
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(place, name).stat().st_size
    return total


class Watch:
    """Runs commands, and logs and limits what they and the cluster take together.

    Each line of the log has the seconds since its command began, and the peaks since the last line.
    Memory is the sum of the resident sizes, in which a shared library counts for each process.
    """

    def __init__(self, cluster, work, log, cap):
        self.cluster, self.work, self.log, self.cap = psutil.Process(cluster), work, log, cap
        self.cluster_cpu = {}  # By process, so that a worker which died still counts.

    def run(self, *words):
        program = [sys.executable, "-m", "pretextlab.cli.main", *words]
        with (self.work / f"{words[0]}.out").open("w") as printed:
            process = subprocess.Popen(program, stdout=printed)
        command, began, logged = psutil.Process(process.pid), time.monotonic(), 0
        before, known, peak = self._cluster_cpu(), set(self.cluster_cpu), {}
        line = {"command": words[0], "began": time.time()}
        try:
            while True:
                # Until it is waited for, an ended process still tells its CPU time.
                has_ended = command.status() == psutil.STATUS_ZOMBIE
                peak = {key: max(now, peak.get(key, 0)) for key, now in self._use(command).items()}
                is_over, seconds = peak["memory"] > self.cap, time.monotonic() - began
                if has_ended or is_over or seconds > logged + LOG_SECONDS:
                    line |= {
                        "seconds": seconds,
                        "driver_cpu": sum(command.cpu_times()[:2]),
                        "mlflow_cpu": sum(command.cpu_times()[2:4]),
                        "cluster_cpu": self._cluster_cpu() - before,
                        "new_workers": len(self.cluster_cpu.keys() - known),
                        "disk": bytes_in(self.work),
                        "free_disk": shutil.disk_usage(self.work).free,
                        "free_memory": psutil.virtual_memory().available,
                        "done": has_ended and process.wait() == 0,
                    }
                    self._write(line | peak)
                    peak, logged = {}, seconds
                    if is_over:
                        sys.exit(f"{words[0]} passed the cap of {self.cap / GB:g} GB: {self.log}")
                    if line["free_disk"] < LEAST_FREE_DISK_GB * GB:
                        sys.exit(f"The disk is nearly full: {self.log}")
                if has_ended:
                    return line["done"] or sys.exit(f"{words[0]} failed: {self.log}")
                time.sleep(SAMPLE_SECONDS)
        finally:
            stop_processes(family(command), grace_seconds=0)

    def _use(self, command):
        sizes, files, threads = [], 0, 0
        for process in [*family(command), *family(self.cluster)]:
            with suppress(psutil.Error):
                sizes.append(process.memory_info().rss)
                files, threads = files + process.num_fds(), threads + process.num_threads()
        found = {"memory": sum(sizes), "largest_process": max(sizes, default=0)}
        return found | {"open_files": files, "threads": threads}

    def _cluster_cpu(self):
        for process in family(self.cluster):
            with suppress(psutil.Error):
                self.cluster_cpu[process.pid] = sum(process.cpu_times()[:2])
        return sum(self.cluster_cpu.values())

    def _write(self, line):
        with self.log.open("a") as file:
            print(json.dumps(line), file=file, flush=True)
            os.fsync(file.fileno())


def read_log(log):
    """Its whole lines. A crash may have cut one short."""
    lines = []
    for line in log.read_text().splitlines() if log.exists() else []:
        with suppress(ValueError):
            lines.append(json.loads(line))
    return lines


def run(folder, kind, n_rows, n_workers, cap):
    """Do what is left of a case, and return its totals over all tries."""
    work, log = folder / "work", folder / "log.jsonl"
    data, out = work / "data", work / "predictions"
    (work / "tmp").mkdir(parents=True, exist_ok=True)
    with log.open("a") as file:
        print(file=file)
    done = {line["command"] for line in read_log(log) if line["done"]}
    write_files(data, kind, n_rows)
    write_certificate(work / "dask.pem")
    os.environ.update(tls_variables(work / "dask.pem"))
    os.environ.update(PRETEXTLAB_HOME=str(work / "home"), TMPDIR=str(work / "tmp"))
    os.environ.pop("PRETEXTLAB_STORE", None)
    processes = get_context("spawn")
    ours, theirs = processes.Pipe()
    cluster = processes.Process(target=serve, args=(work, n_workers, cap - OTHERS_GB * GB, theirs))
    cluster.start()
    theirs.close()
    try:
        on_cluster, watch = ["--cluster", ours.recv()], Watch(cluster.pid, work, log, cap)
        if "fit" not in done:
            watch.run("fit", data, "--label", "label", *on_cluster)
        if "predict" not in done:
            watch.run("predict", data.name, data, "--out", out, *on_cluster)
    finally:
        members = family(psutil.Process(cluster.pid))
        ours.close()
        cluster.join(30)
        stop_processes(members, grace_seconds=0)
    return totals(read_log(log)) | {"accuracy": accuracy(out, kind, n_rows)}


def totals(lines):
    tries = {line["began"]: line for line in lines}.values()
    summed = ("seconds", "driver_cpu", "mlflow_cpu", "cluster_cpu", "new_workers")
    # The folder's size lacks the files without a name, in which ridge keeps rows.
    room = lines[0]["free_disk"] + lines[0]["disk"]
    return {
        **{key: sum(line[key] for line in tries) for key in summed},
        **{key: max(line[key] for line in lines) for key in ("memory", "open_files")},
        "disk": room - min(line["free_disk"] for line in lines),
        "fit_seconds": sum(line["seconds"] for line in tries if line["command"] == "fit"),
        "restarts": len(tries) - 2,
    }


def cpu_of(found):
    return found["driver_cpu"] + found["mlflow_cpu"] + found["cluster_cpu"]


def cells(case, found, smaller):
    """`smaller` is the result of the case before, if that differs only by having fewer rows."""
    share = ratio = ""
    if smaller:
        added = found["driver_cpu"] - smaller["driver_cpu"]
        share = f"{added / (cpu_of(found) - cpu_of(smaller)):.2%}"
        ratio = f"{found['seconds'] / smaller['seconds']:.2f}"
    return {
        "Case": case,
        "Fit, s": f"{found['fit_seconds']:.0f}",
        "With predict, s": f"{found['seconds']:.0f}",
        "Times the case before": ratio,
        "CPU s": f"{cpu_of(found):.0f}",
        "The driver's": f"{found['driver_cpu']:.1f}",
        "Its share of the added": share,
        "Peak GB": f"{found['memory'] / GB:.1f}",
        "Disk GB": f"{found['disk'] / GB:.1f}",
        "Open files": found["open_files"],
        "Workers lost": found["new_workers"],
        "Restarts": found["restarts"],
        "Accuracy": f"{found['accuracy']:.2%}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--memory", type=float, default=8, help="GB for all processes together")
    arguments = parser.parse_args()
    print(hardware())
    rows, latest = [], {}
    for case in arguments.cases:
        kind, n_rows, n_workers = [*case.split(":"), "2"][:3]
        folder = arguments.folder.absolute() / f"{kind}-{n_rows}-{n_workers}-{arguments.memory:g}"
        if not (result := folder / "result.json").exists():
            found = run(folder, kind, int(n_rows), int(n_workers), arguments.memory * GB)
            (draft := folder / "work" / result.name).write_text(json.dumps(found))
            draft.rename(result)
        shutil.rmtree(folder / "work", ignore_errors=True)
        found = json.loads(result.read_text())
        fewer, smaller = latest.get((kind, n_workers), (0, None))
        rows.append(cells(case, found, smaller if fewer < int(n_rows) else None))
        latest[kind, n_workers] = int(n_rows), found
        print(*rows[-1].values(), sep=" | ", file=sys.stderr, flush=True)
    print_table(list(rows[0]), [row.values() for row in rows])


if __name__ == "__main__":
    main()
