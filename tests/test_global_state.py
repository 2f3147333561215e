"""Used as a library, pretextlab changes nothing global in its caller's process.

The test runs this file as a program, so that it starts from a process that nothing has changed.
"""

import builtins
import gc
import json
import logging
import os
import signal
import subprocess
import sys
import threading
import warnings
from importlib import import_module
from pathlib import Path

import pytest

# Importing these changes some of the state. That is their doing, so it comes before any look.
LIBRARIES = (
    *("dask.array", "distributed", "matplotlib.figure", "numba", "pandas", "pooch"),
    *("pyarrow.dataset", "ruamel.yaml", "scipy.stats", "sklearn.ensemble", "torch"),
)
SPEC = """
source: {kind: digits}
views: {kind: half, hide: bottom}
methods: {raw: {use: x1}, psi: {}, on_dask: {learner: {out_of_core: true}}}
evaluation: {budgets: [20], draws: 2}
"""


def global_state():
    import dask
    import matplotlib
    import numpy as np
    import sklearn
    from threadpoolctl import threadpool_info

    known = [logging.root, *logging.root.manager.loggerDict.values()]
    loggers = [one for one in known if isinstance(one, logging.Logger)]
    importer = sys.modules["_frozen_importlib"]
    state = {
        "os.environ": os.environ.items(),
        "dask.config": flat(dask.config.config),
        "log levels": [(one.name, one.level) for one in loggers if one.level],
        # Each scheduler and worker of Dask's leaves a handler on Dask's own loggers.
        "log handlers": [
            (one.name, one.handlers)
            for one in loggers
            if one.handlers and not one.name.startswith("distributed")
        ],
        "warnings": [*warnings.filters, warnings.showwarning],
        "signals": [(number, signal.getsignal(number)) for number in signal.valid_signals()],
        "sys.path": sys.path,
        "imports": [*sys.meta_path, builtins.__import__, importer._find_and_load],
        "hooks": [sys.excepthook, threading.excepthook, sys.stdout, sys.stderr],
        "process": [Path.cwd(), gc.isenabled(), gc.get_freeze_count()],
        # Not Python's own generator, from which Dask draws.
        "generator": [hash(np.random.get_state()[1].tobytes())],  # noqa: NPY002
        "numerics": [np.geterr(), sklearn.get_config()],
        "threads": {pool["num_threads"] for pool in threadpool_info()},
        "matplotlib": dict.items(matplotlib.rcParams),
    }
    return {f"{name}: {item!r}" for name, items in state.items() for item in items}


def flat(settings, prefix=""):
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def import_all():
    package = import_module("pretextlab")
    for name in package.__all__:
        getattr(package, name)


def run():
    Path("specs").mkdir()
    Path("specs/mine.yaml").write_text(SPEC)
    import_module("pretextlab").run("specs/mine.yaml")


def fit():
    import numpy as np

    X = np.random.default_rng(0).normal(size=(120, 4))
    y = ["ab"[int(row[0] > 0)] if position < 30 else None for position, row in enumerate(X)]
    import_module("pretextlab").FewLabelClassifier().fit(X, y).predict(X)


def main():
    for library in LIBRARIES:
        import_module(library)
    changes = {}
    for use in (import_all, run, fit):
        before = global_state()
        use()
        changes[use.__name__] = sorted(before ^ global_state())
    print(json.dumps(changes))


@pytest.mark.slow
def test_importing_running_and_fitting_leave_the_process_as_it_was(tmp_path):
    from lab import environment

    # With two threads, a limit of one that is never lifted shows.
    variables = environment(tmp_path / "home", OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2")
    command = [sys.executable, "-P", __file__]
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"import_all": [], "run": [], "fit": []}


if __name__ == "__main__":
    main()
