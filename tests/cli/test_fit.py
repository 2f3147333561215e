"""suggest, fit and predict as commands, and the model under MLflow."""

import base64
import csv
import io
import json
import os
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest
from lab import SCRIPTS, eventually
from PIL import Image
from records import mlflow
from sklearn.datasets import load_digits
from topic_texts import tagged_texts, topic_texts

from pretextlab.execution.processes import descendants, stop_processes
from pretextlab.sources.columns.tags import tags_in

pytestmark = pytest.mark.slow
TEXTS, TOPICS = topic_texts(400)
NAMES = np.array(["=1+1", "Straße", "Sport, live"])


def succeeded(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def filled(sheet):
    rows = pd.read_csv(sheet)
    rows["topic"] = NAMES[TOPICS[rows["id"].str[1:].astype(int)]]
    rows.to_csv(sheet, index=False)
    return set(rows["id"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    pool = pd.DataFrame({"id": [f"r{row}" for row in range(400)], "text": TEXTS})
    pool.to_csv(folder / "pool.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def summary(lab, folder):
    data, chosen = ("pool.csv", "--label", "topic"), []
    rounds = {"one.csv": (), "two.csv": ("--labels", "one.csv"), "check.csv": ("--random",)}
    for sheet, options in rounds.items():
        printed = succeeded(
            lab.run("suggest", *data, "-n", 12, "--out", sheet, *options, cwd=folder)
        )
        assert ("biased" in printed) == (sheet != "check.csv")
        chosen.append(filled(folder / sheet))
    assert not chosen[0] & chosen[1]
    sheets = ("--labels", "one.csv", "--labels", "two.csv", "--check", "check.csv")
    return json.loads(succeeded(lab.run("fit", *data, *sheets, "--json", cwd=folder)))


@contextmanager
def served(lab, model):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    variables = {
        **lab.exports,
        "PATH": f"{SCRIPTS}{os.pathsep}{lab.env['PATH']}",
    }
    command = ["mlflow", "models", "serve", "-m", model, "--env-manager", "local", "-p", str(port)]
    server = psutil.Popen(command, env=lab.env | variables, stdout=subprocess.DEVNULL)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)

    def answers():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return client.get("/ping").is_success

    try:
        eventually(answers)
        yield lambda rows: client.post("/invocations", json={"dataframe_records": rows})
    finally:
        stop_processes([*descendants(server), server], 10)


def test_a_fit_takes_back_the_filled_sheets(lab, summary):
    assert (summary["data"]["rows"], summary["data"]["labelled"]) == (400, 24)
    assert summary["estimate"]["interval"][0] < summary["estimate"]["value"]
    assert summary["check"]["value"] > 0.8 and 9 <= summary["check"]["rows"] <= 12
    assert summary["conclusion"] in succeeded(lab.run("runs", summary["id"]))


def test_predictions_are_one_a_row_and_text_stays_text(lab, summary, folder):
    new = pd.DataFrame({"id": ["@first", "blank", "last"], "text": [TEXTS[0], "", TEXTS[1]]})
    new.to_csv(folder / "new.csv", index=False)
    for out in ("out.csv", "out.parquet"):
        succeeded(lab.run("predict", "pool", "new.csv", "--out", out, cwd=folder))
    exact = pd.read_parquet(folder / "out.parquet")
    assert list(exact) == ["name", "prediction", "confidence", "novelty"]
    assert exact["name"].tolist() == new["id"].tolist()
    assert exact["prediction"][[0, 2]].tolist() == NAMES[TOPICS[:2]].tolist()
    assert exact["confidence"].idxmin() == 1
    with (folder / "out.csv").open(encoding="utf-8-sig") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=@"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("predict", "pool", "pool.csv", "--out", "pool.csv"), "holds no predictions"),
        (("suggest", "pool.csv", "-n", 5, "--out", "one.csv"), "may hold your labels"),
        (("suggest", "pool.csv", "-n", 999, "--out", "many.csv"), "Ask for 1 to 400"),
        (("fit", "pool.csv"), "has no labels"),
    ],
)
def test_mistakes_get_one_message_and_lose_nothing(lab, summary, folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = lab.run(*arguments, cwd=folder)
    assert done.returncode == 2 and message in done.stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_registered_and_served_model_gives_the_predictions_of_predict(lab, summary, folder):
    mlflow(lab, "POST", "registered-models/create", name="topics")
    run_id = summary["mlflow_run_id"]
    source = {"source": f"runs:/{run_id}/model", "run_id": run_id}
    mlflow(lab, "POST", "model-versions/create", name="topics", **source)
    succeeded(lab.run("predict", summary["id"], "pool.csv", "--out", "all.parquet", cwd=folder))
    expected = pd.read_parquet(folder / "all.parquet")
    with served(lab, "models:/topics/1") as ask:
        found = pd.DataFrame(ask([{"text": text} for text in TEXTS]).json()["predictions"])
    assert found["prediction"].tolist() == expected["prediction"].tolist()
    np.testing.assert_allclose(found["confidence"], expected["confidence"], atol=1e-6)


def test_the_deployment_fits_images_and_their_server_opens_no_path(lab, tmp_path):
    digits = load_digits(n_class=2)
    for row, (image, digit) in enumerate(zip(digits.images[:60], digits.target, strict=False)):
        (tmp_path / "scans" / str(digit)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(15 * image)).save(tmp_path / "scans" / str(digit) / f"{row}.png")
    data = f"data={tmp_path / 'scans'}"
    succeeded(lab.prefect("deployment", "run", "fit/custom", "-p", data, "--watch"))
    run_id = json.loads(succeeded(lab.run("runs", "scans", "--json")))["mlflow_run_id"]
    Image.fromarray(np.uint8(15 * digits.images[-1])).save(png := io.BytesIO(), "PNG")
    with served(lab, f"runs:/{run_id}/model") as ask:
        (answer,) = ask([{"image": base64.b64encode(png.getvalue()).decode()}]).json()[
            "predictions"
        ]
        refused = ask([{"image": str(tmp_path / "scans" / "0" / "0.png")}])
    assert answer["prediction"] == str(digits.target[-1])
    assert refused.status_code == 400 and "base64" in refused.text


def test_a_fit_says_which_predictions_to_trust(summary):
    assert sorted(one["name"] for one in summary["reliability"]["classes"]) == sorted(NAMES)
    assert [one["target"] for one in summary["reliability"]["thresholds"]] == [0.9, 0.95]
    assert summary["reliability"]["thresholds"][1]["confidence"] is None  # 24 labels cannot tell.
    assert "Where the model errs" in Path(summary["folder"], "report.html").read_text()


def test_the_deployment_fits_tags_which_predict_writes_and_a_server_gives(lab, tmp_path):
    texts, tags = tagged_texts(200, ("billing", "=login", "late"))
    cells = ["; ".join(own) or "none" for own in tags[:80]] + [""] * 120
    split = ["test"] * 20 + ["train"] * 180
    rows = pd.DataFrame({"text": texts, "tags": cells, "split": split})
    rows.to_csv(data := tmp_path / "tickets.csv", index=False)
    options = f"data={data}", "label=tags", 'overrides=["source.task=tags", "source.split=split"]'
    succeeded(lab.deployment_run("fit/custom", *options))
    summary = json.loads(succeeded(lab.run("runs", "tickets", "--json")))
    assert summary["data"]["classes"] == Counter(tag for own in tags[20:80] for tag in own)
    assert summary["check"]["rows"] == 20 and summary["check"]["value"] > 0.8
    succeeded(lab.run("predict", "tickets", data, "--out", out := tmp_path / "out.csv"))
    with served(lab, f"runs:/{summary['mlflow_run_id']}/model") as ask:
        answers = ask([{"text": text} for text in texts]).json()["predictions"]
    found = [one["prediction"] for one in answers]
    assert np.mean([own == it for own, it in zip(tags, found, strict=True)]) > 0.8
    assert [tags_in(cell, ";") for cell in pd.read_csv(out)["prediction"]] == found


def test_the_deployment_fits_class_names_alone_and_a_server_gives_them(lab, folder):
    (names := folder / "names.txt").write_text("\n".join(f"n{it}: t{it}w1 t{it}w2" for it in "012"))
    pd.DataFrame({"text": TEXTS}).to_csv(data := folder / "unread.csv", index=False)
    succeeded(lab.deployment_run("fit/custom", f"data={data}", f"classes={names}"))
    summary = json.loads(succeeded(lab.run("runs", "unread", "--json")))
    assert summary["estimate"]["value"] is None and "there is no estimate" in summary["answer"]
    with served(lab, f"runs:/{summary['mlflow_run_id']}/model") as ask:
        found = pd.DataFrame(ask([{"text": text} for text in TEXTS]).json()["predictions"])
    assert list(found) == ["prediction", "confidence", "novelty"]
    assert np.mean(found["prediction"] == [f"n{topic}" for topic in TOPICS]) > 0.9
