"""Novelty in the estimator, a saved model and `predict`, and the rows that `suggest` chooses."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from topic_texts import topic_texts
from typer.testing import CliRunner

import pretextlab
from pretextlab import FewLabelClassifier
from pretextlab.cli.main import app
from pretextlab.errors import InputError

pytestmark = pytest.mark.slow
TEXTS, TOPICS = topic_texts(400, topics=4)
NEW, NEW_TOPICS = topic_texts(120, topics=4, seed=1)
FIRST = np.arange(400) < 24
# The last topic has no label.
LABELS = np.where(FIRST & (TOPICS < 3), np.array(list("abcd"))[TOPICS], None)


@pytest.fixture(scope="module")
def model():
    return FewLabelClassifier().fit(TEXTS, LABELS)


def suggested(folder, name, *options):
    """What the command prints, and its sheet."""
    arguments = [folder / "pool.csv", "--label", "topic", "-n", 8, "--out", folder / name, *options]
    done = CliRunner().invoke(app, ["suggest", *map(str, arguments)], catch_exceptions=False)
    return done.stdout, pd.read_csv(folder / name)


def test_texts_of_a_topic_without_labels_are_novel(model):
    found = model.novelty(NEW)
    assert ((found >= 0) & (found <= 1)).all() and roc_auc_score(NEW_TOPICS == 3, found) > 0.95
    assert model.novelty(["", "words never seen"]).tolist() == [1, 1]
    np.testing.assert_allclose(model.novelty(NEW[:1]), found[:1], atol=1e-3)


def test_a_saved_model_and_predict_give_the_same_novelty(model, tmp_path):
    model.save(tmp_path / "model")
    found = model.novelty(NEW)
    np.testing.assert_array_equal(pretextlab.load(tmp_path / "model").novelty(NEW), found)
    pd.DataFrame({"text": NEW}).to_csv(tmp_path / "new.csv", index=False)
    pretextlab.predict(tmp_path / "model", tmp_path / "new.csv", tmp_path / "out.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["novelty"], found, atol=1e-3)


def test_rows_of_a_table_are_novel_though_no_training_row_was_like_them():
    random, codes = np.random.default_rng(0), np.arange(400) % 4
    rows = 4 * random.normal(size=(4, 6))[codes] + random.normal(size=(400, 6))
    train = np.flatnonzero(codes < 3)[:150]
    model = FewLabelClassifier().fit(rows[train], np.where(train < 20, codes[train], None))
    assert roc_auc_score(codes[200:] == 3, model.novelty(rows[200:])) > 0.9


def test_suggest_begins_with_the_topic_that_has_no_label_and_says_so(tmp_path):
    rows, reasons = pretextlab.suggest(TEXTS, 8, LABELS, return_reasons=True)
    assert reasons == ["novel", *["uncertain"] * 7] and TOPICS[rows[0]] == 3
    assert len(set(rows)) == 8 and pd.isna(LABELS[rows]).all()
    pd.DataFrame({"text": TEXTS, "topic": LABELS}).to_csv(tmp_path / "pool.csv", index=False)
    printed, sheet = suggested(tmp_path, "sheet.csv")
    assert "The first row stands for a group that resembles no known class" in printed
    assert TOPICS[TEXTS.index(sheet["text"][0])] == 3


def test_no_group_is_novel_once_every_topic_has_labels():
    _, reasons = pretextlab.suggest(TEXTS, 8, np.where(FIRST, TOPICS, None), return_reasons=True)
    assert reasons == ["uncertain"] * 8


def tags_of(row):
    return [["x"], ["x", "y"], [], ["z"]][TOPICS[row]]


def test_suggest_takes_tags_and_a_row_with_no_tag_has_a_label():
    lists = [tags_of(row) if row < 24 else None for row in range(400)]
    rows, reasons = pretextlab.suggest(TEXTS, 376, lists, return_reasons=True)
    assert sorted(rows) == list(range(24, 400)) and set(reasons) == {"uncertain"}
    ticks = pd.DataFrame([{tag: float(tag in row) for tag in "xyz"} for row in lists[:24]])
    by_ticks = pretextlab.suggest(TEXTS, 6, ticks.reindex(range(400)))
    assert by_ticks.tolist() == pretextlab.suggest(TEXTS, 6, lists).tolist()
    assert (
        pretextlab.suggest(TEXTS, 2, [[], *[None] * 399], return_reasons=True)[1] == ["typical"] * 2
    )


def test_sheets_of_tags_are_taken_back(tmp_path):
    pd.DataFrame({"text": TEXTS}).to_csv(tmp_path / "pool.csv", index=False)
    options, seen = ["--set", "source.task=tags"], []
    for name in ("one.csv", "two.csv", "three.csv"):
        printed, sheet = suggested(tmp_path, name, *options)
        assert "`a; b`" in printed and ("unsure" in printed) == bool(seen)
        seen += (rows := [TEXTS.index(text) for text in sheet["text"]])
        sheet["topic"] = ["; ".join(tags_of(row)) or "none" for row in rows]
        sheet.to_csv(tmp_path / name, index=False)
        options += ["--labels", tmp_path / name]
    assert len(set(seen)) == 24


def test_whole_numbers_are_numbers_if_the_task_says_so():
    prices = np.where(FIRST & (TOPICS < 3), 100.0 * TOPICS + np.arange(400), np.nan)
    rows, reasons = pretextlab.suggest(TEXTS, 6, prices, task="numbers", return_reasons=True)
    assert np.isnan(prices[rows]).all() and reasons == ["uncertain"] * 6
    with pytest.raises(InputError, match="classes, numbers, tags"):
        pretextlab.suggest(TEXTS, 6, prices, task="regression")
