import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from stepping import SMALL, Stepper, write_treebank

import pretextlab
from pretextlab.errors import InputError
from pretextlab.model.embedding import embed_file
from pretextlab.model.saving import open_model
from pretextlab.sources.dataset import LABEL
from pretextlab.spec.loading import load_spec
from pretextlab.store.runs import model_folder


def finished(spec, folder):
    """Rows, their embeddings in the run, and the run's folder. The store is then removed."""
    run = Stepper(spec, folder / "store")
    run.publish(folder / "run")
    found = run.rows("test"), run.features(spec.export or "psi_exact", "test"), folder / "run"
    shutil.rmtree(folder / "store")
    return found


@pytest.fixture(scope="module")
def text_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    return finished(load_spec("sst", data=str(write_treebank(folder)), overrides=SMALL), folder)


def embeddings_in(path):
    return np.stack(pq.read_table(path)["embedding"].to_numpy())


@pytest.mark.slow
def test_a_new_process_gives_the_embeddings_of_the_run(text_run, tmp_path):
    rows, expected, run = text_run
    (tmp_path / "new.csv").write_text("\n".join(["text", *rows["text"].to_pylist()]))
    command = ["embed", run, tmp_path / "new.csv", "--out", tmp_path / "out.parquet"]
    subprocess.run([sys.executable, "-m", "pretextlab.cli.main", *command], check=True)
    np.testing.assert_array_equal(embeddings_in(tmp_path / "out.parquet"), expected)


def test_the_loader_gives_a_transformer_that_works_in_a_pipeline(text_run):
    rows, expected, run = text_run
    texts, labels, psi = rows["text"].to_pylist(), rows[LABEL].to_pylist(), pretextlab.load(run)
    np.testing.assert_array_equal(psi.transform(texts), expected)
    pipeline = clone(make_pipeline(psi, LogisticRegression(C=1e4))).fit(texts[:20], labels[:20])
    assert pipeline.score(texts[20:], labels[20:]) > 0.8
    assert not np.array_equal(pretextlab.load(run, "psi_latent").transform(texts), expected)


def test_a_run_holds_no_pickle(text_run):
    kinds = {path.suffix for path in text_run[2].rglob("*") if path.is_file()}
    shown = {".csv", ".png", ".pdf", ".svg", ".tex", ".html"}
    assert kinds == {".json", ".yaml", ".safetensors", *shown}


def test_mistakes_are_explained_and_destroy_nothing(text_run, tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    with pytest.raises(InputError, match="No finished run is called 'sst'"):
        pretextlab.load("sst")
    with pytest.raises(InputError, match="Use psi_exact, psi_latent"):
        pretextlab.load(text_run[2], "raw")
    model, data = open_model(model_folder(text_run[2])), tmp_path / "new.csv"
    data.write_text("text\ngood1 word2\n")
    with pytest.raises(InputError, match="exists and holds no embeddings"):
        embed_file(model, data, data)
    with pytest.raises(InputError, match=r"missing\.csv"):
        embed_file(model, tmp_path / "missing.csv", tmp_path / "out.parquet")
    assert set(tmp_path.iterdir()) == {data, tmp_path / "home"}
    assert data.read_text() == "text\ngood1 word2\n"


@pytest.mark.slow
def test_a_combined_psi_embeds_image_files(tmp_path):
    spec = tmp_path / "spec.yaml"
    spec.write_text(
        "source: {kind: digits}\nviews: {kind: half}\nexport: psi\n"
        "methods: {psi: {views: [{hide: top}, {hide: bottom}]}}\n"
        "evaluation: {budgets: [20], draws: 2}\ndiagnostics: {enabled: false}\n"
    )
    rows, expected, run = finished(load_spec(str(spec)), tmp_path)
    (tmp_path / "new").mkdir()
    for index, pixels in enumerate(rows["pixels"].to_pylist()[:5]):
        Image.frombytes("L", (8, 8), pixels).save(tmp_path / "new" / f"{index}.png")
    embed_file(open_model(model_folder(run)), tmp_path / "new", tmp_path / "out.parquet")
    np.testing.assert_allclose(embeddings_in(tmp_path / "out.parquet"), expected[:5], atol=1e-5)


def test_images_without_labels_give_a_psi_and_no_curves(tmp_path):
    (tmp_path / "images").mkdir()
    pixels = np.random.default_rng(0).integers(256, size=(30, 8, 8), dtype=np.uint8)
    for index, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / "images" / f"{index}.png")
    (tmp_path / "spec.yaml").write_text(
        "source: {kind: images, path: images, size: 8, color: grey}\nviews: {kind: half}"
    )
    run = Stepper(load_spec(str(tmp_path / "spec.yaml")), tmp_path / "store")
    summary = run.publish(tmp_path / "run")
    assert summary["curves"] == [] and "not scored" in summary["conclusion"]
    assert pretextlab.load(tmp_path / "run").transform(list(pixels[:2])).shape == (2, 32)
