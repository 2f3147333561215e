"""Predictions, embeddings and decoded images are the same wherever their batches are done."""

import logging
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gated import visitors, wait_at
from image_files import ingested, pack, png
from lab import eventually
from remote_files import files_in, put
from servers import worker_processes
from table_files import read_new_rows

from pretextlab import FewLabelClassifier
from pretextlab.errors import InputError
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.local import LOCAL
from pretextlab.model import batches, result_parts
from pretextlab.model.embedding import embed_file
from pretextlab.model.prediction import predict_file
from pretextlab.model.results import Results
from pretextlab.model.saving import read_model
from pretextlab.sources.dataset import NAME
from pretextlab.sources.images import decode
from pretextlab.sources.visibility import Fingerprint
from pretextlab.store import output_folder
from pretextlab.store.copies import Copies
from pretextlab.store.output_folder import OutputFolder, PartsDraft

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / "formats" / "v1"
SHADES = {f"{'ab'[n % 2]}/{n:03}.png": png(n) for n in range(40)} | {"a/bad.png": b"no image"}


@pytest.fixture(scope="module")
def client():
    with worker_processes(2) as client:
        yield client


def numbers(count, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(count, 3)), columns=[*"abc"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    frame = numbers(60, 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRETEXTLAB_HOME", str(tmp_path_factory.mktemp("home")))
        return FewLabelClassifier().fit(
            frame, np.where(frame["a"] > frame["b"], "=up", 'do"wn,\nhere')
        )


@pytest.fixture
def parts(tmp_path, monkeypatch):
    """A relative path, which the workers could not follow."""
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    for number, count in enumerate([2500, 7, 300]):
        numbers(count, number).to_csv(f"parts/{number}.csv", index=False)
    return Path("parts")


@pytest.mark.parametrize("given", ["parts", "parts/*.csv", "parts/0.csv"])
def test_workers_write_what_this_machine_does(client, model, parts, given):
    def written(name, backend):
        predict_file(model.predictor_, Path(given), Path(f"{name}.csv"), backend)
        embed_file(model.predictor_.embedding, Path(given), Path(f"{name}.parquet"), backend)
        return Path(f"{name}.csv").read_bytes(), Path(f"{name}.parquet").read_bytes()

    assert written("there", DaskBackend(lambda: client)) == written("here", LOCAL)
    rows = pa.concat_tables(read_new_rows(given, model.predictor_.info))
    found = pd.read_csv("there.csv")
    assert list(found["name"]) == rows[NAME].to_pylist()
    assert list(found["prediction"].str.lstrip("'")) == list(model.predict(rows.to_pandas()))


@pytest.mark.parametrize("out", ["out.parquet", "out/"])
def test_workers_select_rows_and_keep_their_cells(client, model, parts, out):
    rows = numbers(7, 1).assign(label=["=up", None, "TODO", *["=up"] * 4])
    rows.to_csv("parts/1.csv", index=False)
    options = {"keep": ["a"], "probabilities": True, "only_unlabelled": True}
    assert (
        predict_file(model.predictor_, parts, out, DaskBackend(lambda: client), **options) == 2802
    )
    found = pd.read_parquet(out)[2500:2502]
    assert [*found["name"]] == ["parts/1.csv:3", "parts/1.csv:4"]
    assert [*found["a"]] == [*map(str, rows["a"][1:3])] and "probability_=up" in found


def test_workers_read_the_files_that_they_see_and_no_others(client, model, parts, monkeypatch):
    def read_here():
        read.clear()
        predict_file(model.predictor_, parts, Path("out.parquet"), DaskBackend(lambda: client))
        return [Path(file.place).name for file, _ in read], pq.read_table("out.parquet")

    read, reading = [], batches._batches
    monkeypatch.setattr(batches, "_batches", lambda *given: read.append(given) or reading(*given))
    names, expected = read_here()
    assert names == []
    # As if the workers had other files at these paths.
    monkeypatch.setattr(batches, "identity_of", lambda path: (0, 0))
    assert read_here() == (["0.csv", "1.csv", "2.csv"], expected)


def test_a_file_that_gives_too_much_for_one_piece_is_finished_in_batches(model, parts, monkeypatch):
    class InTurn:
        is_cluster = True

        def threads(self):
            return 1

        def map(self, function, items):
            for item in items:
                pieces.append(function(item))
                yield pieces[-1]

    pieces = []
    monkeypatch.setattr(batches, "MOST_OUTPUT_BYTES", 5000)
    results = batches.RowJob(pa.table, model.predictor_.info, 100).at(parts, InTurn())
    found = pa.concat_tables(result.rows for result in results)
    assert found.equals(pa.concat_tables(read_new_rows(parts, model.predictor_.info)))
    assert max(len(piece[0]) for piece in pieces if isinstance(piece, tuple)) == 2


def test_bad_input_on_a_worker_is_named_and_leaves_no_output(client, model, parts):
    Path("parts/2.csv").write_text("a,b,c\n1,2,3\n1,many,3\n")
    with pytest.raises(InputError, match=r"2\.csv.*many"):
        predict_file(model.predictor_, parts, Path("out.csv"), DaskBackend(lambda: client))
    assert list(Path().iterdir()) == [parts]


@pytest.mark.parametrize("out", ["out.csv", "out/"])
def test_the_verdict_on_a_shift_is_for_all_files_whatever_the_workers(client, model, parts, out):
    def verdicts():
        for backend in (LOCAL, DaskBackend(lambda: client)):
            try:
                yield predict_file(model.predictor_, parts, out, backend)
            except InputError as refusal:
                yield str(refusal)

    numbers(300, 2).eval("b = 1000 * b").to_csv("parts/2.csv", index=False)
    assert list(verdicts()) == [2807, 2807]
    numbers(2500, 0).eval("b = 1000 * b").to_csv("parts/0.csv", index=False)
    before = files_in(out)
    here, there = verdicts()
    assert here == there and "column 'b'" in here and files_in(out) == before
    assert predict_file(model.predictor_, parts, out, allow_shift=True) == 2807


def test_images_are_embedded_by_workers_with_a_released_model(client, tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MOST_IN_A_PIECE", 8)
    model, images = read_model(RELEASED / "images" / "model"), pack(tmp_path / "a.zip", SHADES)
    assert embed_file(model, images, tmp_path / "there.parquet", DaskBackend(lambda: client)) == 41
    embed_file(model, images, tmp_path / "here.parquet")
    assert (tmp_path / "there.parquet").read_bytes() == (tmp_path / "here.parquet").read_bytes()


@pytest.fixture
def idle_driver(monkeypatch):
    """Within it, this process fails if it reads a batch, or writes or hashes a part."""

    @contextmanager
    def idle():
        with monkeypatch.context() as patch:
            patch.setattr(batches, "_batches", None)
            patch.setattr(decode, "MOST_IN_A_PIECE", None)
            patch.setattr(Copies, "path", None)
            patch.setattr(PartsDraft, "add", None)
            yield patch

    return idle


@pytest.mark.parametrize("given", ["parts", "parts/*.csv", "parts/0.csv"])
def test_workers_write_the_folder_of_this_machine(client, model, parts, given, idle_driver):
    predict_file(model.predictor_, given, "here/")
    predict_file(model.predictor_, "parts", "there/")
    with idle_driver() as patch:
        patch.setattr(output_folder, "_digest", None)
        count = predict_file(model.predictor_, given, "there/", DaskBackend(lambda: client))
    assert files_in("there") == files_in("here") and count == len(pd.read_parquet("there"))


@pytest.mark.parametrize("form", ["a.zip", "tables"])
def test_workers_write_the_folder_of_images(client, tmp_path, monkeypatch, idle_driver, form):
    monkeypatch.chdir(tmp_path)
    pack(tmp_path / "a.zip", SHADES)
    table = pd.DataFrame({"image": list(SHADES.values())}).to_parquet()
    pack(tmp_path / "tables", {"0.parquet": table, "1.parquet": table})
    embed_file(model := read_model(RELEASED / "images" / "model"), form, "here/")
    with idle_driver():
        embed_file(model, form, "there/", DaskBackend(lambda: client))
    assert files_in("there") == files_in("here")


@pytest.fixture
def s3_workers(client, s3, s3_variables):
    """They keep these variables, and so reach no other S3 server."""
    client.run(lambda: os.environ.update(s3_variables))
    return DaskBackend(lambda: client)


@pytest.mark.parametrize("given", ["tables", "tables/*.parquet", "texts"])
def test_workers_go_from_a_bucket_to_a_bucket(s3_workers, model, tmp_path, idle_driver, given):
    url = f"s3://lab/{tmp_path.name}"
    for number in range(3):
        rows = numbers(20, number)
        put(url, {f"tables/{number}.parquet": rows.to_parquet(), "tables/_SUCCESS": ""})
        put(url, {f"texts/{number}.csv": rows.to_csv(index=False)})
    predict_file(model.predictor_, f"{url}/{given}", tmp_path / "here")
    with idle_driver():
        assert predict_file(model.predictor_, f"{url}/{given}", f"{url}/out/", s3_workers) == 60
    assert files_in(f"{url}/out") == files_in(tmp_path / "here")


def test_the_driver_writes_what_the_workers_cannot(client, model, parts, monkeypatch, caplog):
    def written(out):
        caplog.clear()
        predict_file(model.predictor_, parts, out, DaskBackend(lambda: client))
        return files_in(out), "all rows pass through this machine" in caplog.text

    caplog.set_level(logging.INFO, "pretextlab")
    expected, was_said = written("seen/")
    assert not was_said
    # Only this process has its memory. The second time, it also checks the earlier parts.
    assert written("memory://lab/unseen/") == written("memory://lab/unseen/") == (expected, True)
    other_files = [Fingerprint("parts", int, "another")]
    monkeypatch.setattr(result_parts, "fingerprints_at", lambda *given: other_files)
    assert written("unread/") == (expected, True)
    # As if such workers had joined after the question.
    monkeypatch.setattr(DaskBackend, "on_every_worker", lambda *given: [])
    assert written("joined/") == (expected, False)


def test_a_worker_that_is_killed_between_two_parts_leaves_none(client, model, parts, tmp_path):
    def columns_of(rows):
        if rows[NAME][0].as_py() == "parts/0.csv:2002":
            wait_at(gate)
        # So wide that each batch is a part.
        return [pa.repeat("x" * 35_000, len(rows)) if len(rows) == 2000 else rows[NAME]]

    (gate := tmp_path / "gate").mkdir()
    fields = pa.schema([("name", pa.string()), ("wide", pa.string())])
    results = Results(columns_of, fields, model.predictor_.info, "Working", 2000)
    output = OutputFolder("out", "predictions", parts)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(results.to_folder, parts, output, DaskBackend(lambda: client), False)
        try:
            eventually(lambda: visitors(gate), 120)
            assert not Path("out").exists()
            os.kill(visitors(gate)[0], signal.SIGKILL)
        finally:
            (gate / "open").touch()
        assert running.result() == 2807
    rows = pa.concat_tables(read_new_rows(parts, model.predictor_.info))
    assert pq.read_table("out", columns=["name"])["name"].equals(rows[NAME])
    assert len(visitors(gate)) == 2 and len(list(Path("out").glob("part-*"))) == 4
    assert {path.name for path in Path().iterdir()} == {"gate", "out", "parts"}
    client.wait_for_workers(2)


@pytest.mark.parametrize("form", ["folder", "a.tar.gz", "a.parquet"])
def test_workers_decode_the_dataset_of_this_machine(client, tmp_path, form):
    def parts(name, backend):
        # At this size a part holds 16 images.
        ingested(path, tmp_path / name, size=512, backend=backend)
        found = sorted(file for file in (tmp_path / name).rglob("*") if file.is_file())
        return [file.read_bytes() for file in found]

    if (path := tmp_path / form).suffix == ".parquet":
        pq.write_table(pa.table({"image": list(SHADES.values())}), path)
    else:
        pack(path, SHADES)
    assert DaskBackend(lambda: client).run(partial(parts, "there")) == parts("here", LOCAL)
    assert len(list((tmp_path / "there" / "train").iterdir())) == 3


def test_a_lost_worker_costs_only_its_batches(client, tmp_path):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(list, DaskBackend(lambda: client).map(wait_at, [tmp_path] * 8))
        eventually(lambda: len(set(visitors(tmp_path))) == 2, 120)
        os.kill(victim := visitors(tmp_path)[0], signal.SIGKILL)
        (tmp_path / "open").touch()
        assert len(running.result()) == 8 and victim not in running.result()
    assert len(visitors(tmp_path)) == 9


def test_batches_outlive_their_client(client, tmp_path):
    def current():
        if clients[-1].status != "running":
            clients.append(type(client)(client.scheduler.address, set_as_default=False))
        return clients[-1]

    clients = [type(client)(client.scheduler.address, set_as_default=False)]
    results = DaskBackend(current).map(abs, range(0, -20, -1))
    first = next(results)
    clients[0].close()
    assert [first, *results] == list(range(20))
    clients[1].close()
