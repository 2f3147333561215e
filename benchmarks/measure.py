"""What the benchmarks share: a stopwatch, the memory of a process tree, and the hardware's name."""

import platform
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

GB = 1e9


@dataclass
class Measurement:
    seconds: float = 0.0
    peak_bytes: int = 0
    """The most resident memory that the process and all its descendants held at one time."""
    result: Any = None

    @property
    def peak_gb(self):
        return self.peak_bytes / GB


def tree_memory(process):
    """Resident bytes. Shared libraries count once for each process, so this errs upward."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_info().rss
    return total


@contextmanager
def measuring(pid=None, interval=0.1):
    """Times the block, and samples the memory of `pid` (default: ours) with its children."""
    process, measurement, finished = psutil.Process(pid), Measurement(), threading.Event()

    def sample():
        while not finished.wait(interval):
            measurement.peak_bytes = max(measurement.peak_bytes, tree_memory(process))

    measurement.peak_bytes = tree_memory(process)
    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    start = time.perf_counter()
    try:
        yield measurement
    finally:
        measurement.seconds = time.perf_counter() - start
        finished.set()
        sampler.join()


def measure_call(function, *args, **kwargs):
    """`result` is what the call returned."""
    with measuring() as measurement:
        measurement.result = function(*args, **kwargs)
    return measurement


def median_call(function, repeats):
    """The middle one, by time, of several calls."""
    runs = sorted((measure_call(function) for _ in range(repeats)), key=lambda run: run.seconds)
    return runs[len(runs) // 2]


def measure_command(command, **popen_options):
    """`result` is the command's standard output. A failed command raises."""
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen_options) as process,
        measuring(process.pid) as measurement,
    ):
        measurement.result, _ = process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, measurement.result)
    return measurement


def relative_error(found, wanted):
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def hardware():
    name = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next(line for line in lines if line.startswith("model name")).partition(": ")[2]
    return f"{name}, {psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"


def print_table(header, rows):
    """As Markdown, ready for the docs."""
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
