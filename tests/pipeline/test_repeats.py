"""Copies of a row must not pass for skill, in a fit, a run, advice or a check. Generated data."""

import numpy as np
import pandas as pd
import pytest
from advising import ranking_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from stepping import Stepper

import pretextlab
from pretextlab.pipeline.fit.checking import check_model
from pretextlab.pipeline.fit.fitting import fit_model
from pretextlab.pipeline.fit.request import Request, prepare
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.images.source import Images
from pretextlab.sources.repeats import without_copies
from pretextlab.sources.tables.source import Table
from pretextlab.spec.loading import load_spec
from pretextlab.store.store import Store

SPEC = {
    "name": "noise",
    "source": {"kind": "table", "label": "label"},
    "methods": {
        "nearest": {"encoder": {"kind": "columns"}, "head": {"kind": "neighbours", "k": 1}}
    },
    "evaluation": {"budgets": ["all"], "draws": 5, "metric": "accuracy"},
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))


def noise(count, copies=1, seed=0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(count, 5)).round(3)).add_prefix("x")
    rows["label"] = random.choice(["keep", "drop"], count)
    return rows.loc[rows.index.repeat(copies)].sample(frac=1, random_state=0, ignore_index=True)


def written(rows, path):
    rows.to_csv(path, index=False)
    return str(path)


def stored(folder, source):
    workspace = Workspace(Store(str(folder / "store")))
    return workspace.dataset(ingest(workspace, source, 0))


def fitted(rows):
    return pretextlab.FewLabelClassifier().fit(rows.drop(columns="label"), rows["label"])


@pytest.mark.slow
def test_a_fit_on_copies_of_noise_promises_what_one_on_the_rows_alone_does():
    five = noise(60, 5)
    found, once = fitted(five).estimate_, fitted(five.drop_duplicates()).estimate_
    assert found["interval"][0] < 0.5 < found["interval"][1]
    assert np.ptp(found["interval"]) == pytest.approx(np.ptp(once["interval"]), rel=0.1)


def test_texts_are_copies_whatever_their_case_and_spacing():
    random = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in random.integers(300, size=8)) for _ in range(30)]
    spelt = [*texts, *map(str.upper, texts), *(text.replace(" ", "  ") for text in texts)]
    model = pretextlab.FewLabelClassifier().fit(spelt, np.tile(random.integers(2, size=30), 3))
    assert model.estimate_["interval"][0] < 0.5 and model.estimate_["value"] < 0.75


def test_equal_answers_to_a_few_questions_are_no_copies():
    answers = pd.DataFrame(np.random.default_rng(0).choice(["yes", "no"], (80, 2)), columns=[*"ab"])
    assert fitted(answers.assign(label=answers["a"] != answers["b"])).estimate_["value"] == 1


def test_copies_of_answers_to_many_questions_are_copies():
    rows = noise(40, 5)
    answers = rows.drop(columns="label").round().assign(label=rows["label"])
    assert fitted(answers).estimate_["interval"][0] < 0.5


@pytest.mark.parametrize("fraction", [0, 0.25])
def test_curves_on_copies_of_noise_stay_at_chance(tmp_path, fraction):
    data = written(noise(200, 5), tmp_path / "rows.csv")
    spec = load_spec(SPEC, data=data, overrides=[f"source.test_fraction={fraction}"])
    summary = Stepper(spec, tmp_path / "store").summary
    assert summary["curves"][0]["low"] < 0.5 < summary["curves"][0]["high"]
    assert summary["data"]["scored"] == pytest.approx(200 * fraction or 200, abs=15)


def test_a_budget_that_only_copies_would_fill_takes_all_labels(tmp_path):
    overrides = ["source.test_fraction=0", "evaluation.budgets=[100]"]
    spec = load_spec(SPEC, data=written(noise(30, 5), tmp_path / "rows.csv"), overrides=overrides)
    assert Stepper(spec, tmp_path / "store").summary["n_labels"] == 30


def test_a_drawn_split_keeps_every_row_and_its_copies_together(tmp_path):
    dataset = stored(tmp_path, Table(path=written(noise(200, 5), tmp_path / "rows.csv")))
    train, test = (dataset.read(side).to_pandas() for side in ("train", "test"))
    assert sorted([*train["@row"], *test["@row"]]) == [*range(1000)]
    assert train.merge(test, on=["x0", "x1", "x2"]).empty and 150 < len(test) < 350


def test_copies_of_an_image_stay_on_one_side(tmp_path):
    for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(24, 4, 4))):
        (folder := tmp_path / "scans" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        for copy in range(3):
            Image.fromarray(np.uint8(pixels)).save(folder / f"{number}-{copy}.png")
    dataset = stored(tmp_path, Images(path=tmp_path / "scans", size=8))
    train, test = (dataset.read(side)["pixels"].to_pylist() for side in ("train", "test"))
    assert test and len(train + test) == 72 and not set(train) & set(test)


def test_own_test_rows_that_repeat_training_rows_are_not_scored(tmp_path):
    rows = noise(90)
    train = written(rows[:60], tmp_path / "train.csv")
    test = written(pd.concat([rows[20:], rows[80:]]), tmp_path / "test.csv")
    spec = load_spec(SPEC, data=train, overrides=[f"source.test={test}"])
    summary = Stepper(spec, tmp_path / "store").summary
    assert summary["data"]["scored"] == 30
    assert any(text.startswith("40 of 80 test rows repeat") for text in summary["warnings"])

    run = Executor(Workspace(Store(str(tmp_path / "store"))))
    prepared = prepare(run, Request.of_files(train, None, (), (), [f"test={test}"], None, 0))
    fit = fit_model(run, prepared.data, prepared.candidates, 0)
    check = check_model(fit, run.workspace.dataset(prepared.data), None, 0)
    assert check.rows == 30 and check.interval[0] < 0.5


@pytest.mark.slow
def test_advice_finds_nothing_in_copies_of_noise(tmp_path):
    written(noise(60, 5), path := tmp_path / "rows.csv")
    ranking = ranking_of(path, budget=40)
    assert ranking.labels_used == 60 and max(ranking.baselines.values()) < 0.7


def test_no_suggested_row_repeats_another_or_a_labelled_one():
    rows = noise(30, 4)
    inputs, labels = rows.drop(columns="label"), rows["label"].where(rows.index < 10)
    known = inputs[:10].drop_duplicates()
    chosen = inputs.iloc[pretextlab.suggest(inputs, 30 - len(known), labels)]
    assert len(pd.concat([known, chosen]).drop_duplicates()) == 30
    assert len(set(pretextlab.suggest(inputs, 100, labels))) == 100


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1), st.booleans())
def test_copies_count_once_or_share_a_group_and_no_opinion_is_lost(rows, grouped):
    keys, labels, groups = np.array(rows).T
    kept, found = without_copies(keys, labels, groups if grouped else None)
    for key in set(keys):
        given_labels, own = labels[keys == key], keys[kept] == key
        agreed = len(set(given_labels)) == 1
        assert labels[kept][own].tolist() == given_labels[: 1 if agreed else None].tolist()
        assert agreed or len(set(found[own])) == 1
