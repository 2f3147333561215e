"""An image that cannot be read keeps its row, and gets no answer."""

import base64
import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from image_files import pack

import pretextlab
from pretextlab.errors import InputError
from pretextlab.model.embedding import embed_file
from pretextlab.model.prediction import predict_file
from pretextlab.sources.images import decode

RELEASED = Path(__file__).parents[1] / "formats" / "v2"
GOOD = list(pd.read_parquet(RELEASED / "data/images-new.parquet")["image"])
IMAGES = [b"junk", b"", *GOOD[:4], GOOD[4][:60], *GOOD[4:]]
READABLE = np.array([image in GOOD for image in IMAGES])


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="module")
def model():
    return pretextlab.load(RELEASED / "fits/images")


def written(path, images):
    if path.suffix != ".parquet":
        return pack(path, {f"{row:03}.png": image for row, image in enumerate(images)})
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"image": [image or None for image in images]}), path)
    return path


@pytest.mark.parametrize("form", ["a.parquet", "folder", "a.zip", "a.tar.gz"])
def test_predict_and_embed_leave_its_row_empty_and_count_it(
    model, form, tmp_path, caplog, monkeypatch
):
    # The first piece then has no readable image.
    monkeypatch.setattr(decode, "MOST_IN_A_PIECE", 2)
    path = written(tmp_path / form, IMAGES)
    for out in ("p.parquet", "p.csv"):
        assert predict_file(model.predictor_, path, tmp_path / out) == len(IMAGES)
    assert "3 unreadable images, of 11 in" in caplog.text
    found = pq.read_table(tmp_path / "p.parquet")
    for column in ("prediction", "confidence"):
        assert found[column].is_valid().to_pylist() == READABLE.tolist()
    assert found["prediction"].drop_null().to_pylist() == model.predict(GOOD).tolist()
    with (tmp_path / "p.csv").open() as file:
        assert [row[1:] != ["", ""] for row in csv.reader(file)][1:] == READABLE.tolist()

    embed_file(model.predictor_.embedding, path, tmp_path / "e.parquet")
    vectors = np.stack(pd.read_parquet(tmp_path / "e.parquet")["embedding"])
    assert np.isnan(vectors[~READABLE]).all()
    np.testing.assert_allclose(vectors[READABLE], model.transform(GOOD), atol=1e-5)


@pytest.mark.parametrize("bad", [b"junk", None])
def test_no_row_is_lost_from_a_file_that_has_few_readable_images_or_none(model, bad, tmp_path):
    for name, images in {"a": [bad] * 3, "b": [*[bad] * 100, GOOD[0]], "c": GOOD}.items():
        written(tmp_path / "parts" / f"{name}.parquet", images)
    assert predict_file(model.predictor_, tmp_path / "parts", tmp_path / "p.csv") == 112
    assert pd.read_csv(tmp_path / "p.csv")["prediction"].isna().tolist() == [1] * 103 + [0] * 9


@pytest.mark.parametrize("bad", [b"junk", GOOD[0][:60], None, np.nan])
def test_an_estimator_names_it(model, bad):
    for method in (model.predict, model.predict_proba, model.transform):
        with pytest.raises(InputError, match="Image 1 "):
            method([GOOD[0], bad])


@pytest.mark.slow
def test_a_served_model_answers_for_the_other_images(model, tmp_path):
    from mlflow.pyfunc import load_model, scoring_server

    from pretextlab.tracking.mlflow_model import log_model

    def copy(run_id, folder, name):
        shutil.copytree(folder, tmp_path / name, dirs_exist_ok=True)

    def answer(images):
        records = [{"image": base64.b64encode(image).decode() or None} for image in images]
        body = json.dumps({"dataframe_records": records})
        schema = served.metadata.get_input_schema()
        reply = scoring_server.invocations(body, "application/json", served, schema)
        return json.loads(reply.response, parse_constant=pytest.fail)["predictions"]

    log_model(SimpleNamespace(log_artifacts=copy), "run", RELEASED / "fits/images/model")
    served = load_model(str(tmp_path / "model"))
    found = np.array(answer(IMAGES))
    assert found[~READABLE].tolist() == [{"prediction": None, "confidence": None}] * 3
    assert [row["prediction"] for row in found[READABLE]] == model.predict(GOOD).tolist()
    with pytest.raises(InputError, match="not an image file in base64"):
        served.predict(pd.DataFrame({"image": ["/a/path.png"]}))
