import json
import logging

import numpy as np
import pyarrow as pa
import pytest
from encoding import fit, image_rows, images_of, number_rows, table_of, texts_of
from image_sets import image_dataset, noise_images
from joint_jobs import OBJECTIVES
from pydantic import ValidationError

from pretextlab import progress
from pretextlab.encoders.joint_embedding.inputs import terms_of
from pretextlab.errors import InputError
from pretextlab.nn.monitor import neighbour_score
from pretextlab.parts.kinds import OutsideCodeError, outside_code
from pretextlab.parts.registry import resolve
from pretextlab.sources.dataset import LABEL

IMAGES = noise_images(40)
CLASSES = np.arange(120) % 2
COLUMNS = {"of": {"kind": "columns"}}
TEXTS = pa.table({"text": ["red apple", "green apple apple red", "green", "", None, "red"] * 4})


def joint(**settings):
    small = {"epochs": 2, "batch_size": 20, "projector": [16, 8], "device": "cpu"}
    widths = {} if {"backbone", "model"} & set(settings) else {"widths": [8, 16]}
    return resolve("encoder", {"kind": "joint_embedding", **small, **widths, **settings})


def assert_alone_as_in_a_batch(transform, rows):
    features = transform(rows)
    assert (features.dtype, len(features)) == (np.float32, len(rows))
    assert features.std(axis=0).max() > 0
    for at in (0, 3):
        np.testing.assert_allclose(transform(rows.slice(at, 1))[0], features[at], atol=1e-4)


def hidden_classes():
    """Eight columns share a weak sign of the class, and each has loud noise of its own."""
    return 1.6 * CLASSES[:, None] + np.random.default_rng(0).normal(size=(120, 8))


@pytest.mark.parametrize("objective", [name for name in OBJECTIVES if name != "mae"])
def test_each_objective_lowers_its_loss_and_reports_as_it_goes(objective, tmp_path):
    rows, events = number_rows(hidden_classes()), []
    with progress.listening(events.append):
        transform, state = fit(
            joint(objective=objective, epochs=6, learning_rate=0.03, **COLUMNS),
            table_of(tmp_path, rows),
        )
    epochs = [event.values for event in events if isinstance(event, progress.Losses)]
    assert epochs[-1]["loss"] < epochs[0]["loss"] - 0.05
    assert state.facts["effective_rank"] == pytest.approx(epochs[-1]["effective_rank"], rel=1e-3)
    assert (state.facts["device"], state.facts["processes"], state.warnings) == ("cpu", 1, [])
    assert_alone_as_in_a_batch(transform, rows)


@pytest.mark.slow
def test_pairs_within_a_class_teach_what_augmentations_cannot(tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 8))
    values[:, 0] = CLASSES + 0.1 * values[:, 0]
    values[:, 2:] = values[:, 1:2] + 0.1 * values[:, 2:]
    dataset = table_of(
        tmp_path, number_rows(values).append_column(LABEL, pa.array(CLASSES.astype(str)))
    )
    del dataset.info.inputs[LABEL]

    def share_of_class(given, seed):
        settings = {"widths": [32, 4], "epochs": 15, "learning_rate": 0.03, "corruption": 0.1}
        part = joint(pairing={"given": given, "pairs": 2000}, **settings, **COLUMNS)
        assert part.uses_labels == (given == "label")
        features = fit(part, dataset, seed)[0](number_rows(values))
        gap = features[CLASSES == 0].mean(axis=0) - features[CLASSES == 1].mean(axis=0)
        return np.square(gap / 2).sum() / features.var(axis=0).sum()

    # So small a network varies with its seed and with the CPU's precision.
    gains = [share_of_class("label", seed) - share_of_class("none", seed) for seed in range(4)]
    assert np.mean(gains) > 0.25


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        ({}, (8, 8, 1)),
        ({}, (20, 50, 3)),
        ({"backbone": "mlp"}, (8, 8, 3)),
        (
            {"pairing": {"given": "neighbours", "features": {"kind": "pixels"}, "pairs": 99}},
            (8, 8, 3),
        ),
        pytest.param({"backbone": "resnet18", "epochs": 1}, (8, 8, 1), marks=pytest.mark.slow),
    ],
)
def test_images_of_any_shape_and_their_mirror_images_get_the_same_features(
    settings, shape, tmp_path
):
    images = noise_images(20, shape)
    transform, _ = fit(joint(**settings), images_of(tmp_path, images))
    assert_alone_as_in_a_batch(transform, image_rows(images))
    mirrored = transform(image_rows(images[:, :, ::-1]))
    np.testing.assert_allclose(mirrored, transform(image_rows(images)), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"backbone": "joint_jobs:WithDropout"}])
def test_text_trains_on_sparse_features(settings, tmp_path):
    transform, _ = fit(joint(of={"kind": "tfidf"}, **settings), texts_of(tmp_path, TEXTS))
    assert_alone_as_in_a_batch(transform, TEXTS)


def test_a_long_row_keeps_its_largest_terms():
    terms = terms_of(np.array([[1, 0, -3, 2], [0, 0, 0, 0], [0, 5, 0, 0]]), most=2)
    assert terms.tolist() == [[[2, 3], [-3, 2]], [[0, 0], [0, 0]], [[1, 0], [5, 0]]]


def test_monitored_labels_give_a_score_and_leave_the_weights_alone(tmp_path):
    labels = [None if at % 4 == 3 else "ab"[at % 2] for at in range(40)]
    dataset = image_dataset(tmp_path, IMAGES, labels)
    plain, monitored = joint(), joint(monitor_labels=100)
    (_, first), (transform, second) = fit(plain, dataset), fit(monitored, dataset)
    assert (plain.reads_labels, monitored.reads_labels, monitored.uses_labels) == (
        False,
        True,
        False,
    )
    np.testing.assert_equal(second.arrays, first.arrays)
    known = np.flatnonzero(np.arange(40) % 4 != 3)
    assert (
        neighbour_score(transform(image_rows(IMAGES[known])), known % 2).items()
        <= second.facts.items()
    )


@pytest.mark.parametrize("epochs", [0, 2])
def test_collapsed_features_are_a_warning_of_a_trained_network(epochs, tmp_path):
    _, state = fit(joint(epochs=epochs), images_of(tmp_path, 0 * IMAGES))
    assert ("have collapsed" in "".join(state.warnings)) == bool(epochs)


def test_a_resumed_run_is_the_same_run_with_partners_and_dropout(tmp_path, caplog):
    pairing = {"given": "neighbours", "features": {"kind": "pixels"}, "pairs": 200}
    part = joint(backbone="joint_jobs:WithDropout", pairing=pairing, epochs=3, batch_size=10)
    unbroken = fit(part, images_of(tmp_path, IMAGES))[1]
    part, dataset = part.model_copy(update={"checkpoint_seconds": 0}), images_of(tmp_path, IMAGES)

    def interrupt(event):
        if isinstance(event, progress.Losses) and event.step == 2:
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        fit(part, dataset)
    with caplog.at_level(logging.INFO, "pretextlab"):
        np.testing.assert_equal(fit(part, dataset)[1].arrays, unbroken.arrays)
    assert "resumes at step 7 of 12" in caplog.text


def test_an_own_backbone_is_keyed_by_its_code_and_guarded_as_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipes = []
    for body in ("pass", "changed = True"):
        (tmp_path / "my_backbone.py").write_text(f"class Net:\n    {body}\n")
        recipes.append(joint(backbone="my_backbone:Net").recipe())
    assert recipes[0] != recipes[1]
    with outside_code(allowed=False), pytest.raises(OutsideCodeError):
        joint(backbone="my_backbone:Net")
    with pytest.raises(InputError, match=r"maps a batch \(rows, 3, 16, 16\)"):
        fit(joint(backbone="my_backbone:Net"), images_of(tmp_path, IMAGES))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": "vgg"}, "Use one of 'convnet'"),
        ({"backbone": "resnet18", **COLUMNS}, "takes images"),
        ({"pairing": {"given": "neighbours"}}, "Set pairing.features"),
        ({}, "of: {kind: columns}"),
        ({"monitor_labels": 5, **COLUMNS}, "needs labelled training rows"),
    ],
)
def test_settings_that_cannot_work_name_the_remedy(settings, message, tmp_path):
    with pytest.raises((InputError, ValidationError), match=message):
        fit(joint(**settings), table_of(tmp_path, number_rows(hidden_classes())))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "images"])
def test_a_pretrained_model_is_continued_gently(kind, tmp_path):
    pytest.importorskip("sentence_transformers")
    import transformers as hf

    folder = tmp_path / "model"
    tiny = {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 8,
    }
    if kind == "text":
        hf.BertModel(hf.BertConfig(vocab_size=8, **tiny)).save_pretrained(folder)
        words = "[PAD] [UNK] [CLS] [SEP] [MASK] red green apple"
        (folder / "vocab.txt").write_text(words.replace(" ", "\n"))
        rows, dataset = TEXTS, texts_of(tmp_path, TEXTS)
    else:
        hf.ViTModel(hf.ViTConfig(image_size=32, patch_size=8, **tiny)).save_pretrained(folder)
        steps = {"image_processor_type": "ViTImageProcessor"}
        (folder / "preprocessor_config.json").write_text(json.dumps(steps))
        rows, dataset = image_rows(IMAGES), images_of(tmp_path, IMAGES)
    frozen, trained = (fit(joint(model=str(folder), epochs=n), dataset)[0] for n in (0, 2))
    assert_alone_as_in_a_batch(trained, rows)
    assert 1e-5 < np.abs(trained(rows) - frozen(rows)).max() < 0.2 * np.abs(frozen(rows)).max()
