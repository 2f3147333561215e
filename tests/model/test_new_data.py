"""A fitted model on new data: from files in any spelling, from Python, and through a server."""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lab import eventually
from table_files import csv_text, workbook
from topic_texts import topic_texts
from typer.testing import CliRunner

import pretextlab
from pretextlab.cli.main import app
from pretextlab.errors import InputError
from pretextlab.model.prediction import predict_file
from pretextlab.model.saving import read_model

RELEASED = Path(__file__).parents[1] / "formats"
CODES, CITIES = ["01234", "02139", "K1A"], ["Köln", "Nîmes", "São Paulo, SP"]
NOTES = ["café ouvert", 'the "late" parcel; again', "crème brûlée for two", "parcel\nlost"]
FLAGS = [("True", "False"), ("TRUE", "FALSE"), ("1", "0"), ("1.0", "0.0")]


def orders(count, seed):
    random = np.random.default_rng(seed)
    minutes = pd.to_timedelta(random.integers(700 * 1440, size=count), "min")
    return pd.DataFrame(
        {
            "code": random.choice(CODES, count),
            "city": random.choice(CITIES, count),
            "paid": random.random(count) < 0.5,
            "gift": random.integers(2, size=count),
            "price": random.integers(4 * 500, 4 * 3000, count) / 4,
            "when": pd.Timestamp("2023-01-01") + minutes,
            "wait": pd.to_timedelta(random.integers(1, 3000, count), "min"),
            "note": [f"{' '.join(random.choice(NOTES, 3))} today" for _ in range(count)],
        }
    )


@pytest.fixture(scope="module")
def model():
    """Every column counts towards its label, so that a misread cell changes the prediction."""
    frame = orders(90, 0)
    terms = [
        *(frame["code"] == CODES[0], frame["city"] == CITIES[0], frame["paid"], frame["gift"]),
        *(frame["price"] / 1500, frame["when"].dt.day_of_week > 3, frame["wait"].dt.days),
        frame["note"].str.count("café"),
    ]
    return pretextlab.FewLabelRegressor().fit(frame, np.sum(terms, axis=0, dtype=float))


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(folder := tmp_path_factory.mktemp("saved") / "model")
    return folder


def or_missing(values):
    return st.one_of(values, values, values, st.none())


ROWS = st.fixed_dictionaries(
    {
        "code": or_missing(st.sampled_from([*CODES, "99999"])),
        "city": or_missing(st.sampled_from(CITIES)),
        "paid": or_missing(st.booleans()),
        "gift": or_missing(st.booleans()),
        "price": st.integers(4 * 500, 4 * 3000).map(lambda quarters: quarters / 4),
        "when": or_missing(
            st.integers(0, 10**6).map(lambda n: pd.Timestamp("2023-01-01") + pd.Timedelta(n, "min"))
        ),
        "wait": or_missing(st.integers(0, 3000).map(lambda n: pd.Timedelta(n, "min"))),
        "note": or_missing(st.lists(st.sampled_from(NOTES), min_size=1, max_size=3).map(" ".join)),
    }
)
SPELLINGS = st.fixed_dictionaries(
    {
        "form": st.sampled_from([*",;\t|", "jsonl", "json", "parquet", "xlsx"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "typed": st.booleans(),
        "flags": st.sampled_from(FLAGS),
        "zeros": st.booleans(),
        "number": st.sampled_from(["{}", "{:.2f}", "{:,.2f}", "${:,.2f}", "{:.8e}"]),
        "decimal": st.sampled_from(".,"),
        "date": st.sampled_from(
            ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"]
        ),
        "duration": st.sampled_from([str, pd.Timedelta.isoformat, pd.Timedelta.to_pytimedelta]),
        "missing": st.sampled_from(["", "NA", "#N/A"]),
        "name": st.sampled_from([str, str.upper]),
        "order": st.permutations(range(8)),
    }
)


def spelt(name, value, how):
    """A cell as a person or a spreadsheet might write it."""
    if value is None:
        return "" if name == "note" else how["missing"]
    match name:
        case "code":
            return value if how["zeros"] else value.lstrip("0")
        case "paid" | "gift":
            return how["flags"][not value]
        case "price":
            marks = str.maketrans(".,", ".," if how["decimal"] == "." else ",.")
            return how["number"].format(value).translate(marks)
        case "when":
            return value.strftime(how["date"])
        case "wait":
            return str(how["duration"](value))
    return value


def write(records, how, path):
    names = [list(records[0])[position] for position in how["order"]]
    header, form = list(map(how["name"], names)), how["form"]
    rows = [[record[name] for name in names] for record in records]
    if form in ",;\t|" or not how["typed"]:
        rows = [[spelt(name, record[name], how) for name in names] for record in records]
    frame = pd.DataFrame(rows, columns=header)
    if form == "parquet":
        frame.to_parquet(path)
    elif form == "xlsx":
        path.write_bytes(workbook({"Data": [header, *rows]}))
    elif form in ("json", "jsonl"):
        frame.to_json(path, orient="records", lines=form == "jsonl", date_format="iso")
    else:
        text = csv_text([header, *rows], form, quoting=how["quoting"])
        path.write_bytes(text.encode(how["encoding"]))


@settings(max_examples=40, phases=[Phase.generate])
@given(st.lists(ROWS, max_size=6), SPELLINGS)
def test_a_table_in_any_spelling_gets_the_predictions_of_its_dataframe(
    model, tmp_path, records, how
):
    # Without a day beyond the 12th, no reader could tell the order of day and month.
    last = orders(1, 1).assign(gift=True, when=pd.Timestamp("2024-03-25"))
    records = [*records, *last.to_dict("records")]
    write(records, how, tmp_path / "new")
    predict_file(model.predictor_, tmp_path / "new", tmp_path / "out.parquet")
    found = pd.read_parquet(tmp_path / "out.parquet")["prediction"]
    np.testing.assert_allclose(found, model.predict(pd.DataFrame(records)), atol=1e-5)


def test_every_column_counts_and_a_rows_batch_does_not(model):
    frame, other = orders(30, 2), orders(30, 3)
    expected = model.predict(frame)
    for name in frame:
        assert np.abs(model.predict(frame.assign(**{name: other[name]})) - expected).max() > 0.01
    alone = [model.predict(frame[row : row + 1])[0] for row in range(5)]
    np.testing.assert_allclose(alone, expected[:5], atol=1e-5)


@pytest.mark.parametrize(("command", "out"), [("predict", "out.csv"), ("embed", "out.parquet")])
def test_another_unit_stops_a_command_unless_it_is_allowed(saved, tmp_path, command, out):
    frame = orders(40, 2)
    frame.assign(price=100 * frame["price"]).to_csv(new := tmp_path / "new.csv", index=False)
    words = [command, str(saved), str(new), "--out", str(tmp_path / out)]
    with pytest.raises(InputError, match=r"new\.csv is unlike .* column 'price'.*--allow-shift"):
        CliRunner().invoke(app, words, catch_exceptions=False)
    assert list(tmp_path.iterdir()) == [new]
    assert "Wrote 40 " in CliRunner().invoke(app, [*words, "--allow-shift"]).stdout


def test_another_unit_stops_a_loaded_model_unless_it_is_allowed(saved):
    frame = orders(40, 2).eval("price = 100 * price")
    for method in (None, json.loads((saved / "model.json").read_text())["default"]):
        with pytest.raises(InputError, match=r"column 'price'.*allow_shift=True"):
            pretextlab.load(saved, method).transform(frame)
        assert len(pretextlab.load(saved, method, allow_shift=True).transform(frame)) == 40


def test_swapped_columns_without_a_header_are_named(model, tmp_path):
    frame = orders(40, 2)
    frame.to_csv(tmp_path / "new.csv", index=False, header=False)
    assert predict_file(model.predictor_, tmp_path / "new.csv", tmp_path / "out.csv") == 40
    swapped = frame.assign(gift=frame["price"], price=frame["gift"])
    swapped.to_csv(tmp_path / "new.csv", index=False, header=False)
    with pytest.raises(InputError, match=r"column 'gift'.*column 'price'.*order of the columns"):
        predict_file(model.predictor_, tmp_path / "new.csv", tmp_path / "out.csv")


def test_a_label_that_depends_on_the_weekday_is_learned():
    frame = orders(500, 0)[["when", "price"]]
    busy = frame["when"].dt.day_of_week.isin([0, 5])
    fitted = pretextlab.FewLabelClassifier().fit(frame[:90], busy[:90])
    later = frame[90:].assign(when=frame["when"] + pd.Timedelta(weeks=150))
    assert fitted.score(later, busy[90:]) > 0.95


def test_a_text_with_no_known_word_gets_the_confidence_of_a_guess(tmp_path):
    texts, topics = topic_texts(150)
    pretextlab.FewLabelClassifier().fit(texts, topics).save(tmp_path / "model")
    found = pretextlab.load(tmp_path / "model").predict_proba(
        ["ξένες λέξεις", "?!", None, texts[0]]
    )
    np.testing.assert_allclose(found[:3], [np.bincount(topics) / 150] * 3, atol=0.02)
    assert found[3].max() > 0.6


@pytest.mark.parametrize("release", ["v2/runs/table", "v2/fits/table"])
def test_a_released_model_knows_its_categories_in_other_spellings(release, tmp_path):
    """A copy is edited so that it knows the code 007, which no fixture has."""
    folder = shutil.copytree(RELEASED / release / "model", tmp_path / "model")
    for state in folder.glob("*/state.json"):
        state.write_text(state.read_text().replace('"red"', '"007"'))
    names = json.loads((folder / "dataset.json").read_text())["inputs"]
    rows = pd.DataFrame(dict.fromkeys(names, 0.5) | {"shade": ["red", "007", 7, "unseen"]})
    methods = json.loads((folder / "model.json").read_text())["methods"]
    expected, found = (
        np.hstack([pretextlab.load(one, method).transform(rows) for method in methods])
        for one in (RELEASED / release / "model", folder)
    )
    np.testing.assert_array_equal(found, expected[[3, 0, 0, 3]])
    assert not np.array_equal(expected[0], expected[3])


def test_a_released_model_gets_its_schema_at_loading():
    info = read_model(RELEASED / "v1/table/model").info
    assert info.schema.features == info.inputs and info.schema.header[-1] == "label"
    assert info.schema.columns[-1].known == ("q", "p")
    assert (info.dialect.separator, info.dialect.has_header) == (",", True)


@pytest.fixture
def server(saved, tmp_path):
    """Posts to MLflow's own scoring server."""
    from pretextlab.tracking.mlflow_model import log_model

    def copy(run_id, folder, name):
        shutil.copytree(folder, tmp_path / name, dirs_exist_ok=True)

    def answers():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return client.get("/ping").is_success

    log_model(SimpleNamespace(log_artifacts=copy), "run", saved)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    command = ["mlflow", "models", "serve", "-m", "model", "--env-manager", "local", "-p", port]
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    process = psutil.Popen(command, cwd=tmp_path, env=variables, stdout=subprocess.DEVNULL)
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False
        ) as client:
            eventually(answers)
            yield lambda **request: client.post("/invocations", **request)
    finally:
        for each in (started := [*process.children(recursive=True), process]):
            each.kill()
        psutil.wait_procs(started, 10)


@pytest.mark.slow
def test_a_served_model_gives_the_answers_of_predict(model, server, tmp_path):
    frame = orders(30, 2)
    broken = frame.assign(price=frame["price"].astype(object).where(frame.index > 0, "#DIV/0!"))
    for rows in (frame, frame.assign(note=None), frame[frame["code"] != "K1A"][:1], broken):
        rows.to_csv(new := tmp_path / "new.csv", index=False)
        predict_file(model.predictor_, new, tmp_path / "out.csv")
        records = json.loads(rows.to_json(orient="records", date_format="iso"))
        for reply in (
            server(content=new.read_bytes(), headers={"Content-Type": "text/csv"}),
            server(json={"dataframe_records": records}),
        ):
            found = pd.DataFrame(reply.json()["predictions"])["prediction"]
            expected = pd.read_csv(tmp_path / "out.csv")["prediction"]
            np.testing.assert_allclose(found, expected, atol=1e-5)
    example = json.loads((tmp_path / "model/input_example.json").read_text())
    assert server(json={"dataframe_split": example}).is_success
    in_cents = frame.eval("price = 100 * price").to_csv(index=False)
    refused = server(content=in_cents, headers={"Content-Type": "text/csv"})
    assert refused.status_code == 400 and "PRETEXTLAB_ALLOW_SHIFT=1" in refused.text
