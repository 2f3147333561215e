import numpy as np
import pytest
from encoding import fit, image_rows, images_of
from image_sets import noise_images
from scipy.stats import norm

from pretextlab.encoders.hog import Hog, histograms


def test_histograms_match_their_definition_pixel_by_pixel():
    image = noise_images(1, (12, 12, 3))
    down, across = np.gradient(image[0].astype(float), axis=(0, 1))
    squares, places = (down**2 + across**2).max(axis=2), (np.arange(12) + 0.5) * 8 / 12

    def gaussian(row, column, spread):
        weights = np.outer(norm.pdf(places, row, spread), norm.pdf(places, column, spread))
        return weights / weights.sum()

    votes = np.zeros((12, 12, 8))
    for at in np.ndindex(12, 12):
        steepest = (*at, np.argmax(down[at] ** 2 + across[at] ** 2))
        contrast = (gaussian(*places[list(at)], 0.5) * squares).sum() + 9
        lower, rest = divmod(np.degrees(np.arctan2(down[steepest], across[steepest])) % 180, 22.5)
        for step, share in enumerate([1 - rest / 22.5, rest / 22.5]):
            votes[*at, int(lower + step) % 8] += share * np.sqrt(squares[at] / contrast)
    expected = [
        np.tensordot(gaussian(row + 0.5, column + 0.5, 0.625), votes, 2)
        for row, column in np.ndindex(8, 8)
    ]
    np.testing.assert_allclose(histograms(image).reshape(64, 8), expected, atol=1e-5)


@pytest.mark.parametrize("leaning", [False, True])
def test_mirror_images_are_alike_unless_the_images_lean_one_way(tmp_path, leaning):
    images = noise_images(300, (20, 16, 1)) // 4
    if leaning:
        images += np.tri(20, 16, dtype=np.uint8)[..., None] * 150
    transform, state = fit(Hog(), images_of(tmp_path, images))
    own, mirrored = transform(image_rows(images)), transform(image_rows(images[:, :, ::-1]))
    assert (own.shape, own.dtype, state.settings["mirror"]) == ((300, 512), np.float32, not leaning)
    assert np.allclose(own, mirrored, atol=0.01) != leaning
    np.testing.assert_array_equal(transform(image_rows(images[299:])), own[299:])


def test_blank_images_have_no_outline(tmp_path):
    images = np.full((2, 4, 4, 3), 90, np.uint8)
    transform, _ = fit(Hog(), images_of(tmp_path, images))
    assert not transform(image_rows(images)).any()
