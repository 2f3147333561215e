"""No training row can be read from a default model, and the same attempts read other models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from row_reading import what_is_readable

import pretextlab
from pretextlab.encoders.pretext.learners import kernel
from pretextlab.pipeline.advice.run import starter_spec
from pretextlab.pipeline.fit import request
from pretextlab.pipeline.user_source import source_for
from pretextlab.sources import blocks
from pretextlab.spec.recipes import Recipe

pytestmark = pytest.mark.slow
COLUMNS, TFIDF, RIDGE = {"kind": "columns"}, {"kind": "tfidf"}, {"kind": "ridge"}
WORDS = [f"{a}{b}{c}x" for a in "bcdfghjklm" for b in "aeiou" for c in "bcdfghjklmnp"]


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRETEXTLAB_HOME", str(tmp_path_factory.mktemp("home")))
        yield


def generated(kind, count):
    """The data, its classes, its numbers and its names. The last five rows are copies of one."""
    random = np.random.default_rng(count)
    classes, order = np.arange(count) % 3, np.minimum(np.arange(count), count - 5)
    width = {"vectors": 160, "image": 16 * 16}.get(kind, 12)
    raw = (random.normal(size=(count, width)) + random.normal(size=(3, width))[classes])[order]
    names = [f"zq{number}person" for number in order]
    texts = [" ".join(random.choice(WORDS[100 * one :][:400], 20)) for one in classes]
    texts = [f"{texts[at]} {name}" for at, name in zip(order, names, strict=True)]
    table = pd.DataFrame(raw).add_prefix("c")
    table["town"] = [*(f"town {one}" for one in order[:-7] % 4), *names[-7:]]
    if kind == "image":
        raw = (128 + 30 * raw).clip(0, 255).astype(np.uint8)
    data = {
        "table": lambda: table,
        "text": lambda: texts,
        "vectors": lambda: pd.DataFrame({"vector": list(raw)}),
        "mixed": lambda: table.assign(text=texts),
        "image": lambda: list(raw.reshape(-1, 16, 16)),
    }[kind]()
    return data, classes[order], None if kind == "text" else raw, names


def readable_after_a_fit(folder, kind, count, *, numbers=False, encoder=None):
    data, classes, raw, names = generated(kind, count)
    labels = classes + np.random.default_rng(0).random(count) * numbers
    labels[24:-5] = np.nan
    estimator = pretextlab.FewLabelRegressor if numbers else pretextlab.FewLabelClassifier
    estimator(encoder=encoder).fit(data, labels).save(folder / "model")
    return what_is_readable(folder / "model", data, raw, names)


def readable_after_a_run(folder, kind, count, **changes):
    data, classes, raw, names = generated(kind, count)
    data = pd.DataFrame({"text": data}) if kind == "text" else data
    data.assign(label=classes).to_parquet(path := folder / "data.parquet")
    source = source_for(str(path), "label", (), (), None)
    spec = yaml.safe_load(starter_spec(source, 0)[0])
    spec["methods"] = {name: one for name, one in spec["methods"].items() if "psi" in name}
    spec["source"] |= {"label": None, "ignore": ["label"], "test_fraction": 0}
    result = pretextlab.run(spec | changes)
    model = Path(result.summary["folder"]) / "model"
    return what_is_readable(model, data, raw, names), result.summary["warnings"]


@pytest.mark.parametrize(
    ("kind", "count", "numbers"),
    [
        ("table", 30, True),
        ("table", 300, False),
        ("text", 30, False),
        ("text", 130, True),
        ("vectors", 130, False),
        ("mixed", 130, False),
        ("image", 130, False),
    ],
)
@pytest.mark.filterwarnings("error:.*keeps training rows")
def test_no_row_is_read_from_a_default_fit(tmp_path, kind, count, numbers):
    assert readable_after_a_fit(tmp_path, kind, count, numbers=numbers) == set()


@pytest.mark.filterwarnings("error:.*keeps training rows")
@pytest.mark.parametrize("job", ["tags", "names", "numbers"])
def test_no_row_is_read_from_a_fit_for_another_job(tmp_path, job):
    data, classes, raw, names = generated("table" if job == "numbers" else "text", 130)
    model, labels = {
        "tags": (
            pretextlab.FewLabelTagger(),
            [[one, 3 + at % 2] for at, one in enumerate(classes)],
        ),
        "names": (
            pretextlab.FewLabelClassifier(classes={it: WORDS[it] for it in range(3)}),
            classes,
        ),
        "numbers": (pretextlab.FewLabelRegressor(), np.exp(classes + np.arange(130) / 99)),
    }[job]
    model.fit(data, [*labels[:24], *[None] * 106]).save(tmp_path / "model")
    assert what_is_readable(tmp_path / "model", data, raw, names) == set()


def test_no_row_is_read_from_a_fit_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 100)
    monkeypatch.setattr(kernel, "MOST_LEFT_OUT_ROWS", 200)
    assert readable_after_a_fit(tmp_path, "table", 300) == set()


def test_no_row_is_read_from_a_fit_on_a_pretrained_model(tmp_path):
    pytest.importorskip("sentence_transformers")
    import transformers

    transformers.set_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(words), hidden_size=160, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path / "bert")
    (tmp_path / "bert/vocab.txt").write_text("\n".join(words))
    assert readable_after_a_fit(tmp_path, "text", 130, encoder=str(tmp_path / "bert")) == set()


@pytest.mark.parametrize(("kind", "count"), [("table", 130), ("text", 40)])
def test_no_row_is_read_from_a_run_of_the_spec_that_init_writes(tmp_path, kind, count):
    found, warnings = readable_after_a_run(tmp_path, kind, count)
    assert found == set() and "keeps training rows" not in str(warnings)


def psi(learner, x1):
    return {"kind": "pretext", "views": {"kind": "features", "x1": x1}, "learner": learner}


@pytest.mark.parametrize(
    ("kind", "encoder", "head", "expected"),
    [
        ("table", psi({"kind": "nearest"}, COLUMNS), RIDGE, {"rows", "mapped rows"}),
        ("vectors", psi({"kind": "rbf", "landmarks": 40}, COLUMNS), RIDGE, {"rows"}),
        ("mixed", COLUMNS, {"kind": "forest", "split": "random"}, {"leaves"}),
        ("text", TFIDF, {"kind": "neighbours"}, {"rows"}),
        ("image", {"kind": "pixels"}, {"kind": "svm"}, {"rows"}),
    ],
)
def test_a_part_that_keeps_rows_gives_them_away_and_says_so(
    tmp_path, monkeypatch, kind, encoder, head, expected
):
    monkeypatch.setattr(
        request, "for_a_fit", lambda *_, **__: {"mine": Recipe(encoder, head, weight=1)}
    )
    with pytest.warns(match="mine: this method keeps training rows"):
        assert readable_after_a_fit(tmp_path, kind, 130) >= expected


@pytest.mark.parametrize(
    ("kind", "encoder", "expected"),
    [
        ("table", COLUMNS | {"numbers": "quantile"}, {"names", "cells", "ends"}),
        ("text", TFIDF, {"names", "words of a text"}),
        ("text", {"kind": "svd", "of": TFIDF}, {"span"}),
    ],
)
def test_parts_that_are_not_pooled_give_away_pieces_of_rows(
    tmp_path, monkeypatch, kind, encoder, expected
):
    monkeypatch.setattr(
        request, "for_a_fit", lambda *_, **__: {"mine": Recipe(encoder, RIDGE, weight=1)}
    )
    assert readable_after_a_fit(tmp_path, kind, 130) >= expected


def test_a_run_says_that_its_model_keeps_rows(tmp_path):
    methods = {"psi": {"encoder": psi({"kind": "kernel_ridge"}, COLUMNS)}}
    found, warnings = readable_after_a_run(tmp_path, "table", 130, methods=methods)
    assert "rows" in found and "psi: this method keeps training rows" in str(warnings)
