import numpy as np
import pytest
from encoding import fit, image_rows, images_of
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeClassifier

from pretextlab.encoders.patch_dictionary import PatchDictionary, of_mirror_images
from pretextlab.encoders.patches import Patches

SMALL = {"entries": 16, "components": 12}


def stripes(count, angles, channels=1):
    """The angle is the class. A random phase leaves no pixel anything to say about it."""
    random = np.random.default_rng(0)
    labels = np.arange(count) % len(angles)
    angle = np.radians(angles)[labels, None, None]
    down, across = np.mgrid[:16, :16]
    phase = random.uniform(0, 2 * np.pi, (count, 1, 1))
    waves = np.sin(across * np.cos(angle) + down * np.sin(angle) + phase)[..., None]
    noise = random.normal(0, 10, (count, 16, 16, channels))
    return (128 + 60 * waves + noise).astype(np.uint8), labels


@pytest.fixture(scope="module")
def learned():
    images = np.random.default_rng(0).integers(256, size=(5, 13, 13, 3), dtype=np.uint8)
    return images, PatchDictionary.learn(images, 8, np.random.default_rng(0))


def test_pooling_matches_the_papers_formula_patch_by_patch(learned):
    images, dictionary = learned
    expected = np.zeros((4, 4, 8))
    for row, column in np.ndindex(8, 8):
        patch = images[2, row : row + 6, column : column + 6].ravel().astype(float)
        patch = (patch - patch.mean()) / np.sqrt(patch.var() + 10)
        distances = cdist([(patch - dictionary.mean) @ dictionary.whitening], dictionary.entries)[0]
        expected[row // 2, column // 2] += np.maximum(distances.mean() - distances, 0) / 4
    np.testing.assert_allclose(dictionary.pooled(images)[2], expected, atol=1e-3)


def test_mirror_images_need_no_second_pass(learned):
    images, dictionary = learned
    expected = dictionary.pooled(images[:, :, ::-1])
    np.testing.assert_allclose(of_mirror_images(dictionary.pooled(images)), expected, atol=1e-3)


def test_one_label_a_class_tells_textures_apart_in_any_batch(tmp_path):
    images, labels = stripes(120, [0, 90], channels=3)
    transform, state = fit(Patches(**SMALL), images_of(tmp_path, images))
    features = transform(image_rows(images))
    assert RidgeClassifier().fit(features[:2], labels[:2]).score(features, labels) > 0.95
    assert (features.dtype, state.settings["mirror"]) == (np.float32, True)
    np.testing.assert_allclose(transform(image_rows(images[:, :, ::-1])), features, atol=0.01)
    np.testing.assert_allclose(transform(image_rows(images[70:71])), features[70:71], atol=1e-5)


def test_images_that_lean_one_way_differ_from_their_mirror_images(tmp_path):
    images, _ = stripes(60, [45, 90])
    transform, state = fit(Patches(**SMALL), images_of(tmp_path, images))
    own, mirrored = transform(image_rows(images[:1])), transform(image_rows(images[:1, :, ::-1]))
    assert not state.settings["mirror"]
    assert np.linalg.norm(own - mirrored) > 0.5


def test_two_blank_tiny_images_give_finite_features(tmp_path):
    images = np.zeros((2, 4, 4, 1), np.uint8)
    transform, _ = fit(Patches(**SMALL), images_of(tmp_path, images))
    assert np.isfinite(transform(image_rows(images))).all()
