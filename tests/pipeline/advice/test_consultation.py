import numpy as np
import pandas as pd
import pytest
from advising import read, topical_texts
from PIL import Image
from table_files import noisy_classes, numeric_table, saved

import pretextlab
from pretextlab.errors import InputError
from pretextlab.pipeline.advice import reading
from pretextlab.pipeline.advice.run import starter_spec
from pretextlab.pipeline.user_source import source_for
from pretextlab.spec.loading import load_spec


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))


def started(path, label=None, *settings, encoder=None):
    text, _ = starter_spec(source_for(path, label, (), settings, encoder), 0, encoder)
    return saved(path.parent, text, "spec.yaml")


def roles(spec):
    return {name: method.effective_role for name, method in load_spec(str(spec)).methods.items()}


def write_images(folder, *splits):
    random = np.random.default_rng(0)
    for number in range(16):
        path = folder / splits[number // 8] / ["cat", "dog"][number % 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(9, 9), dtype=np.uint8)).save(path)
    return folder


def test_few_labels_are_all_kept_unless_a_split_is_given(tmp_path, monkeypatch):
    path = saved(tmp_path, numeric_table(*noisy_classes(80, 2)))
    assert read(path)[1].test_fraction == read(path)[2].test == 0
    assert read(path, "test_fraction=0.5")[2].test == 40
    assert read(write_images(tmp_path / "split", "train", "test"))[2].test == 8
    assert read(write_images(tmp_path / "unsplit", "", ""))[2].test == 0
    monkeypatch.setattr(reading, "MIN_LABELS_TO_SPLIT", 80)
    assert read(path)[2].test == 20


def test_init_on_a_table_runs_neighbours_and_masks_against_linear_kernel_and_trees(tmp_path):
    spec = started(saved(tmp_path, numeric_table(*noisy_classes(150, 5))))
    methods = load_spec(str(spec)).methods.values()
    heads = {method.head.kind for method in methods if method.effective_role == "baseline"}
    assert heads == {"logistic", "svm", "forest", "ridge"}
    assert load_spec(str(spec)).exportable == ["psi", "psi_combined"]
    assert "given: neighbours" in spec.read_text()


def test_heads_weigh_unequal_classes_alike_where_the_metric_does(tmp_path):
    labels = np.arange(150) % 5 % 4
    spec = started(saved(tmp_path, numeric_table(noisy_classes(150, 5)[0], labels)))
    assert all(method.head.balanced for method in load_spec(str(spec)).methods.values())


def test_a_pretrained_model_is_a_baseline_and_gives_the_neighbours(tmp_path):
    path = saved(tmp_path, [["label", "text"], *topical_texts(120)])
    spec = started(path, "label", "text=text", encoder="an/encoder")
    assert roles(spec)["pretrained"] == roles(spec)["tfidf"] == "baseline"
    assert "an/encoder" in spec.read_text().partition("  psi:")[2]
    images = started(write_images(tmp_path / "images", "", ""), encoder="an/encoder")
    assert roles(images)["pretrained"] == roles(images)["pixels"] == "baseline"
    assert load_spec(str(images)).source.size == 224
    with pytest.raises(InputError, match="neither as text nor as images"):
        started(saved(tmp_path, numeric_table(*noisy_classes(40, 2))), encoder="an/encoder")


@pytest.mark.slow
def test_init_needs_no_labels_and_advise_says_so(tmp_path):
    path = saved(tmp_path, "\n".join(text for _, text in topical_texts(300)), "notes.txt")
    result = pretextlab.run(started(path))
    assert result.summary["curves"] == []
    assert pretextlab.load(result.summary["folder"]).transform(["w1 w2", "w301"]).std() > 0
    with pytest.raises(InputError, match="pretextlab init"):
        pretextlab.advise(path)


@pytest.mark.slow
def test_advice_on_a_frame_shows_itself_and_its_spec_runs():
    frame = pd.DataFrame(topical_texts(1200, 80, ("<b>", "&c")), columns=["<topic>", "body"])
    advice = pretextlab.advise(frame, label="<topic>", text="body", budget=10)
    assert advice.summary["verdict"] == "helps" and repr(advice).startswith("<Advice: Run ")
    assert advice.candidates["gain"].is_monotonic_decreasing
    assert ">neighbours<" in advice._repr_html_()
    overrides = ["evaluation.budgets=[10]", "evaluation.draws=5", "diagnostics.enabled=false"]
    summary = pretextlab.run(advice.spec, overrides=overrides).summary
    assert summary["gains"][0]["features"] == "psi" and summary["gains"][0]["difference"] > 0
    assert "somewhat optimistic" in summary["note"]


def test_one_column_has_no_masks_and_needs_rows_enough_for_neighbours(tmp_path):
    spec = started(saved(tmp_path, numeric_table(*noisy_classes(150, 1))))
    assert load_spec(str(spec)).exportable == ["psi"]
    with pytest.raises(InputError, match="one input column and 40 training rows"):
        started(saved(tmp_path, numeric_table(*noisy_classes(40, 1))))
