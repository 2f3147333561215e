"""Data and outputs at URLs give what they give at paths."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from image_files import pack, png
from lab import Lab
from remote_files import content_of, put
from stepping import write_treebank
from typer.testing import CliRunner

from pretextlab import FewLabelClassifier
from pretextlab.cli.main import app
from pretextlab.errors import InputError
from pretextlab.model.embedding import embed_file
from pretextlab.model.prediction import predict_file
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.user_source import source_for
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.spec.loading import load_spec, spec_yaml
from pretextlab.spec.sweep import load_sweep
from pretextlab.store.outputs import Output
from pretextlab.store.store import Store
from pretextlab.urls import SecretInUrlError, absolute

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)).round(3), columns=[*"abc"])
ROWS = ROWS.assign(
    id=[f"r{n}" for n in range(60)], label=np.where(ROWS["a"] > ROWS["b"], "up", "down")
)
PARTS = {f"{n}.csv": ROWS[n::2].drop(columns="label").to_csv(index=False) for n in range(2)}
LABELS = ROWS[["id", "label"]].to_csv(index=False)
IMAGES = {f"{n:02}.png": png(5 * n) for n in range(20)}
IMAGE_LABELS = "file,label\n" + "".join(f"{n:02}.png,{'ab'[n % 2]}\n" for n in range(20))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRETEXTLAB_HOME", str(tmp_path_factory.mktemp("home")))
        return FewLabelClassifier().fit(ROWS[[*"abc"]], ROWS["label"]).predictor_


def read(source):
    """Through a stored spec, as a run is repeated."""
    spec = load_spec({"source": source, "methods": {"x": {"encoder": {"kind": "columns"}}}})
    stored = yaml.safe_load(spec_yaml(spec))
    assert stored["source"].items() >= source.items()
    return ingest(Workspace(Store()), load_spec(stored).source, 0)


@pytest.mark.parametrize("kind", ["table", "images", "sst"])
def test_a_source_at_a_url_is_the_dataset_of_the_same_files_here(url, tmp_path, kind):
    trees = {file.name: file.read_text() for file in write_treebank(tmp_path / "t").iterdir()}
    files = {
        "table": PARTS | {"labels.csv": LABELS},
        "images": IMAGES | {"labels.csv": IMAGE_LABELS},
        "sst": trees,
    }[kind]

    def source(folder):
        labels = {} if kind == "sst" else {"labels": [f"{folder}/labels.csv"]}
        return {"kind": kind, "path": f"{folder}"} | labels

    put(f"{url}/set", files)
    there, here = read(source(f"{url}/set")), read(source(pack(tmp_path / "set", files)))
    assert there.has_labels and (there.ref.computed, here.ref.computed) == (True, False)


def test_a_changed_file_is_read_again_and_a_bad_one_is_named_by_its_url(url):
    source = {"kind": "table", "path": f"{url}/a.csv", "label": "label"}
    found = []
    for rows in (ROWS, ROWS, ROWS[::-1]):
        put(url, {"a.csv": rows.to_csv(index=False)})
        found.append(read(source).digest)
    assert found[0] == found[1] != found[2]
    put(url, {"a.csv": PARTS["0.csv"]})
    with pytest.raises(InputError, match=f"^{url}/a.csv"):
        read(source)


def test_predictions_and_embeddings_go_from_url_to_url(url, predictor, tmp_path):
    put(f"{url}/new", PARTS)
    here = pack(tmp_path / "new", PARTS)
    predict_file(predictor, here.as_uri(), (tmp_path / "here.csv").as_uri())
    for _ in range(2):
        assert predict_file(predictor, f"{url}/new/*.csv", f"{url}/out/p.csv") == 60
        embed_file(predictor.embedding, f"{url}/new", f"{url}/e.parquet")
    expected = (tmp_path / "here.csv").read_bytes().replace(bytes(here), f"{url}/new".encode())
    assert content_of(f"{url}/out/p.csv") == expected
    names = pd.read_parquet(io.BytesIO(content_of(f"{url}/e.parquet")))["name"]
    assert names[0] == f"{url}/new/0.csv:2"

    with pytest.raises(InputError, match="exists and holds no predictions"):
        predict_file(predictor, here, f"{url}/new/0.csv")
    with pytest.raises(InputError, match="exists and holds no embeddings"):
        embed_file(predictor.embedding, here, f"{url}/new/0.csv")
    put(url, {"new/2.csv": "a,b,c\n1,many,3\n"})
    with pytest.raises(InputError, match=f"{url}/new/2.csv.*many"):
        predict_file(predictor, f"{url}/new", f"{url}/out/p.csv")
    assert content_of(f"{url}/out/p.csv") == expected


@pytest.mark.slow
def test_an_output_that_cannot_be_written_is_refused_before_the_work(s3):
    put("s3://lab/folder", {"a": "a file"})
    for out in ("s3://misspelt/p.csv", "s3://lab/folder", "http://127.0.0.1/p.csv"):
        with pytest.raises(InputError, match="cannot be written"):
            Output(out)


def test_init_and_suggest_find_images_at_a_url_and_write_them_beside_the_sheet():
    def command(*words):
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    put("memory://shots/all", IMAGES)
    source = yaml.safe_load(command("init", "memory://shots/all"))["source"]
    assert (source["kind"], source["path"]) == ("images", "memory://shots/all")
    columns = pd.DataFrame({"image": list(IMAGES.values())})
    put("memory://shots", {"a.parquet": columns.to_parquet()})
    out = "memory://shots/sheet.csv"
    command("suggest", "memory://shots/a.parquet", "-n", "2", "--random", "--out", out)
    shown = pd.read_csv(io.BytesIO(content_of(out)))["image"]
    assert [content_of(f"memory://shots/{name}") in IMAGES.values() for name in shown] == [True] * 2


def test_the_sets_of_a_benchmark_may_start_from_a_url(tmp_path):
    (file := tmp_path / "b.yaml").write_text("sets: {a: {source: {path: t/a.csv}}}")
    assert load_benchmark(str(file), "memory://sets/").source("a").path == "memory://sets/t/a.csv"


@pytest.mark.parametrize(
    "url",
    [
        "memory://KEY:hun/ter2@lab/a.csv",
        "memory://me:hunter2@lab/a.csv",
        "http://hunter2@127.0.0.1/a.csv",
        "http://127.0.0.1/a.csv?X-Amz-Expires=60&X-Amz-Signature=hunter2",
        "simplecache::memory://me:hunter2@lab/a.csv",
    ],
)
def test_a_url_with_a_secret_is_refused_and_not_repeated(url, tmp_path):
    grid = {"spec": "sst", "grid": {"source.path": ["trees", url]}}
    (tmp_path / "grid.yaml").write_text(yaml.safe_dump(grid))
    (tmp_path / "sets.yaml").write_text("sets: {a: {source: {path: a.csv}}}")
    for load in (
        lambda: load_spec("sst", data=url),
        lambda: load_sweep(str(tmp_path / "grid.yaml")),
        lambda: load_benchmark(str(tmp_path / "sets.yaml"), url),
        lambda: source_for("a.csv", None, settings=[f'labels=["{url}"]']),
        lambda: Output(url),
    ):
        with pytest.raises(SecretInUrlError) as raised:
            load()
        assert "ter2" not in str(raised.value)


def test_names_and_ports_are_no_secrets_and_a_file_url_is_a_path():
    for url in ("sftp://me@host:22/a.csv", "http://host:80/a@1.csv?dl=1", "s3://b/key=1/a.csv"):
        assert absolute(url) == url
    assert absolute(Path("/my data/a.csv").as_uri()) == "/my data/a.csv"


@pytest.mark.slow
def test_the_commands_go_from_a_bucket_to_a_bucket(s3, s3_variables, tmp_path):
    def printed(*words):
        done = lab.run(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    lab, data = Lab(tmp_path / "home", s3_variables), "s3://lab/loop/parts"
    put(data, PARTS)
    put("s3://lab/loop", {"labels.csv": LABELS})
    summary = json.loads(printed("fit", data, "--labels", "s3://lab/loop/labels.csv", "--json"))
    assert f"path: {data}\n" in Path(summary["folder"], "spec.yaml").read_text()
    printed("predict", "parts", data, "--out", "s3://lab/loop/p.csv")
    predicted = pd.read_csv(io.BytesIO(content_of("s3://lab/loop/p.csv")), index_col="name")
    assert (predicted["prediction"][ROWS["id"]] == list(ROWS["label"])).mean() > 0.9
    labels = ("--set", "labels=s3://lab/loop/labels.csv")
    printed("advise", data, *labels, "--out", "s3://lab/loop/a.yaml")
    assert yaml.safe_load(content_of("s3://lab/loop/a.yaml"))["source"]["path"] == data
