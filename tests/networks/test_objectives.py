"""The built-in objectives on each form of input."""

import numpy as np
import pyarrow as pa
import pytest
from encoding import fit, image_rows, images_of, number_rows, table_of, texts_of
from image_sets import noise_images, shaded_images
from joint_jobs import TINY_VIT

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.parts.registry import resolve

TEXTS = pa.table({"text": ["red apple", "green apple apple red", "green", "", None, "red"] * 4})


def trained(dataset, **settings):
    """The encoder, and the figures of each epoch."""
    part = resolve("encoder", {"kind": "joint_embedding", "device": "cpu", **settings})
    events = []
    with progress.listening(events.append):
        transform, _ = fit(part, dataset)
    return transform, [event.values for event in events if isinstance(event, progress.Losses)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("objective", "figure"),
    [
        ("barlow_twins", "correlation"),
        ("byol", "spread"),
        ("nnclr", "partner_found"),
        ("dino", "prototypes_per_batch"),
    ],
)
def test_texts_and_oblong_grey_images_under_a_vit_train_and_log_figures(
    objective, figure, tmp_path
):
    images = noise_images(5, (7, 12, 1))
    for dataset, rows, settings in [
        (texts_of(tmp_path, TEXTS), TEXTS, {"of": {"kind": "tfidf"}, "widths": [8]}),
        (images_of(tmp_path, images), image_rows(images), {"backbone": TINY_VIT}),
    ]:
        transform, epochs = trained(dataset, objective=objective, epochs=2, **settings)
        assert np.isfinite([epochs[-1]["loss"], epochs[-1][figure]]).all()
        assert transform(rows).std(axis=0).max() > 0


@pytest.mark.slow
def test_mae_learns_to_fill_in_what_the_visible_patches_tell(tmp_path):
    images, _ = shaded_images(64, (8, 8, 1))
    objective = {"kind": "mae", "normalise": False, "decoder_width": 32}
    settings = {"backbone": TINY_VIT, "epochs": 15, "batch_size": 16, "learning_rate": 0.01}
    _, epochs = trained(images_of(tmp_path, images), objective=objective, **settings)
    assert epochs[0]["explained_variance"] < 0.3
    assert epochs[-1]["explained_variance"] > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": "convnet"}, "Give it images and `backbone: vit`"),
        ({"backbone": {"patch": 8}, "size": 8}, "needs several patches"),
    ],
)
def test_mae_without_patches_names_the_remedy(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        trained(images_of(tmp_path, noise_images(8)), objective="mae", **settings)


@pytest.mark.slow
def test_dino_keeps_its_prototypes_in_use_on_a_few_hundred_rows(tmp_path):
    random = np.random.default_rng(0)
    rows = number_rows(random.normal(size=(256, 12)) @ random.normal(size=(12, 48)))
    settings = {"of": {"kind": "columns"}, "widths": [64, 64], "epochs": 20, "batch_size": 32}
    _, epochs = trained(table_of(tmp_path, rows), objective="dino", **settings)
    # With the centre alone, a batch ends on fewer than ten of the 256.
    assert epochs[-1]["prototypes_per_batch"] > 128
    assert epochs[-1]["prototypes_per_row"] < 64
