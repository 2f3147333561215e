"""With a cluster the workers do the work, side by side, and find what one process finds."""

import logging
import os
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from remote_files import put
from servers import worker_processes

import pretextlab
from pretextlab import progress
from pretextlab.execution import offloading
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.local import LOCAL
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.experiment.run import run_spec
from pretextlab.pipeline.fit.fitting import fit_model
from pretextlab.pipeline.fit.request import Request, prepare
from pretextlab.pipeline.fit.run import run_fit
from pretextlab.pipeline.grid.benchmark import run_benchmark
from pretextlab.pipeline.steps import data as reading
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.tables.source import Table
from pretextlab.sources.visibility import fingerprints, first_unseen
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.spec.loading import load_spec
from pretextlab.store.store import Store

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)).round(3), columns=[*"abc"])
ROWS["label"] = np.where(ROWS["a"] > ROWS["b"], "up", "down")
PARTS = {f"{n}.csv": ROWS[n::3].to_csv(index=False) for n in range(3)}


@pytest.fixture(scope="module")
def client():
    with worker_processes(2) as client:
        client.run(setattr, offloading, "SECONDS_IN_PLACE", 0)
        yield client


@pytest.fixture
def there(client, tmp_path):
    return Executor(Workspace(Store(str(tmp_path / "there")), DaskBackend(lambda: client)))


@pytest.fixture
def here(tmp_path):
    return Executor(Workspace(Store(str(tmp_path / "here"))))


@pytest.fixture
def meeting(tmp_path):
    (folder := tmp_path / "meeting").mkdir()
    yield str(folder)
    assert str(os.getpid()) not in os.listdir(folder) and len(os.listdir(folder)) == 2  # noqa: PTH208


def curves(run, methods, budgets):
    spec = load_spec(
        {
            "source": {"kind": "digits"},
            "views": {"kind": "half"},
            "methods": {name: {"use": "x1", "head": head} for name, head in methods.items()},
            "evaluation": {"budgets": budgets, "draws": 3},
        }
    )
    return run_methods(run, spec, read_source(run, spec.source, 0)).summary.curves


@pytest.mark.slow
def test_methods_run_side_by_side(there, here, meeting):
    ridges = {f"m{alpha}": {"kind": "ridge", "alpha": alpha} for alpha in (1, 100)}
    meets = {"kind": "witnesses:MeetingRidge", "folder": meeting}
    found = curves(there, {name: head | meets for name, head in ridges.items()}, ["all"])
    assert found == curves(here, ridges, ["all"])


@pytest.mark.slow
def test_the_draws_of_one_slow_curve_run_side_by_side(there, here, meeting):
    head = {"kind": "witnesses:MeetingRidge", "folder": meeting, "beyond": 10}
    found = curves(there, {"m": head}, [10, 30, 90])
    assert found == curves(here, {"m": {"kind": "ridge"}}, [10, 30, 90])


@pytest.mark.slow
def test_the_trainings_of_one_network_run_side_by_side(there, here, meeting):
    head = {"kind": "witnesses:FirstLabel"}
    found = curves(there, {"m": head | {"folder": meeting}}, [10, 30])
    assert found == curves(here, {"m": head}, [10, 30])
    assert len({point.mean for point in found if point.metric == "accuracy"}) == 2


@pytest.mark.slow
def test_a_fit_on_workers_is_the_fit_of_one_process(there, here, tmp_path):
    def fitted(run):
        prepared = prepare(run, Request.of_files(str(path), "label", (), (), (), None, 0))
        fit = fit_model(run, prepared.data, prepared.candidates, 0)
        return fit.estimate, fit.methods

    ROWS.to_csv(path := tmp_path / "rows.csv", index=False)
    assert fitted(there) == fitted(here)


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["", "local://", "memory://"])
def test_files_are_read_on_a_worker_if_all_see_them(
    there, here, scheme, tmp_path, monkeypatch, caplog
):
    put(place := f"{scheme}{tmp_path}/parts", PARTS)
    expected, ingested, on_driver = read_source(here, Table(path=place), 0), reading._ingested, []
    monkeypatch.setattr(reading, "_ingested", lambda *it: on_driver.append(it) or ingested(*it))
    with caplog.at_level(logging.INFO, "pretextlab"):
        found = read_source(there, Table(path=place), 0)
    assert (found.ref.key, found.train_inputs) == (expected.ref.key, expected.train_inputs)
    is_hidden = scheme == "memory://"
    assert bool(on_driver) == (f"Not every worker sees {place}" in caplog.text) == is_hidden


@pytest.mark.slow
def test_with_a_store_at_a_url_the_pieces_that_share_files_keep_to_one_worker(client, tmp_path):
    def labels_of(store):
        def work(backend):
            os.environ["PRETEXTLAB_HOME"] = str(tmp_path / "home")
            return reading.ingest(
                Workspace(Store(store), backend), Table(path=str(tmp_path / "parts")), 0
            )

        events = []
        with progress.listening(events.append):
            DaskBackend(lambda: client).run(work)
        return {event.label for event in events if isinstance(event, progress.Advance)}

    put(tmp_path / "parts", PARTS)
    spread = "Hashing the files, on the workers"
    assert spread in labels_of(str(tmp_path / "store"))
    assert spread not in labels_of(f"local://{tmp_path}/bucket")


@pytest.mark.slow
def test_the_driver_of_a_fit_downloads_no_row(client, tmp_path, monkeypatch):
    def summary_of(store, backend):
        request = Request.of_files(f"{url}/parts", "label", (), (), (), None, 0)
        run = Executor(Workspace(Store(store), backend))
        summary = run_fit(run, request, Mock(), [f"{url}/more.csv"])
        return summary.estimate, summary.check

    url, rows = f"local://{tmp_path}/bucket", ROWS.assign(id=[f"r{n}" for n in range(90)])
    put(url, {"more.csv": rows[::3][["id", "label"]].to_csv(index=False)})
    rows.loc[::3, "label"] = None
    put(url, {f"parts/{n}.parquet": rows[30 * n :][:30].to_parquet(index=False) for n in range(3)})
    client.run(lambda: os.environ.update(PRETEXTLAB_HOME=str(tmp_path / "workers")))
    monkeypatch.setenv("PRETEXTLAB_HOME", str(home := tmp_path / "driver"))
    found = summary_of(f"{url}/store", DaskBackend(lambda: client))
    # One file tells a table from images.
    assert [path.parent.name for path in home.rglob("*.parquet")] == ["parts"]
    assert found == summary_of(str(tmp_path / "here"), LOCAL) and found[1].rows == 30


@pytest.mark.slow
def test_the_driver_of_a_run_or_a_benchmark_downloads_no_row(client, tmp_path, monkeypatch):
    put(tmp_path / "parts", PARTS)
    shared = {"evaluation": {"budgets": [20], "draws": 2}}
    keys = {
        "source": {"kind": "table", "path": str(tmp_path / "parts")},
        "methods": {"psi": {"views": {"kind": "columns"}}},
    }
    (tmp_path / "sets.yaml").write_text(str({"sets": {"x": keys}, "defaults": "none", **shared}))
    client.run(lambda: os.environ.update(PRETEXTLAB_HOME=str(tmp_path / "workers")))
    monkeypatch.setenv("PRETEXTLAB_HOME", str(home := tmp_path / "driver"))
    run = Executor(Workspace(Store(f"local://{tmp_path}/store"), DaskBackend(lambda: client)))
    summary = run_spec(run, load_spec(keys | shared), None)
    assert pretextlab.load(summary.folder).transform(ROWS).shape[0] == len(ROWS)
    assert not run_benchmark(run, load_benchmark(str(tmp_path / "sets.yaml")), None).failures
    assert not list(home.rglob("*.parquet")) and list(tmp_path.glob("workers/**/*.parquet"))


@pytest.mark.slow
def test_workers_hash_a_dataset_when_it_is_made_and_when_it_is_found(there, here, tmp_path):
    def read():
        events = []
        with progress.listening(events.append):
            data = read_source(Executor(there.workspace), source, 0)
        spread = [it for it in events if getattr(it, "label", "").endswith("files, on the workers")]
        # The one file of the source is hashed in place.
        assert spread and data.digest == expected.digest
        return data.ref

    ROWS.assign(split=["train", "test"] * 45).to_csv(path := tmp_path / "rows.csv", index=False)
    expected = read_source(here, source := Table(path=str(path), split="split"), 0)
    made, found = read(), read()
    assert made.computed and not found.computed
    next(there.workspace.store.folder(made).glob("train/*")).write_bytes(b"damaged")
    assert read().computed


def test_a_copy_at_the_same_path_is_not_the_file(tmp_path):
    put(tmp_path, PARTS)
    seen = fingerprints(Table(path=str(tmp_path)))
    assert first_unseen(seen) is None
    file, copy = tmp_path / "1.csv", tmp_path / "copy"
    copy.write_bytes(file.read_bytes())
    os.utime(copy, ns=(0, file.stat().st_mtime_ns))
    copy.replace(file)
    assert first_unseen(seen) == str(file)
