import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter
from torch.nn.functional import interpolate

from pretextlab.encoders.networks.augmentations.blur import Blur
from pretextlab.encoders.networks.augmentations.solarize import Solarize
from pretextlab.encoders.networks.augmentations.standard.columns import (
    ColumnCorruption,
    source_columns,
)
from pretextlab.encoders.networks.augmentations.standard.images import (
    ImageAugmentation,
    random_crops,
)
from pretextlab.encoders.networks.augmentations.standard.words import WordDropout
from pretextlab.nn.masking import centred
from pretextlab.nn.trainable import RandomNumbers


def draws():
    return RandomNumbers(0, torch.device("cpu"))


def noise(*shape):
    return centred(torch.tensor(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)))


@pytest.mark.parametrize("size", [(12, 20), (5, 7), (18, 30)])
def test_a_whole_crop_is_torchs_antialiased_resize_or_its_mirror_image(size):
    images = noise(1, 12, 20, 3).expand(200, -1, -1, -1)
    expected = interpolate(images[:1], size, mode="bilinear", antialias=True)
    views = ImageAugmentation(size, 1, True, 0)(images, draws())
    same, mirrored = (
        (views - it).abs().amax((1, 2, 3)) < 1e-4 for it in (expected, expected.flip(3))
    )
    assert (same ^ mirrored).all()
    assert 70 < same.sum() < 130


def test_crops_keep_between_the_least_and_the_whole_area():
    ramp = torch.arange(64, dtype=torch.uint8) * 4
    image = torch.stack([*torch.meshgrid(ramp, ramp, indexing="ij"), torch.zeros(64, 64).byte()], 2)
    views = ImageAugmentation((16, 16), 0.3, False, 0)(
        centred(image.expand(300, -1, -1, -1)), draws()
    )
    height, width = ((views[:, :2, 12, 12] - views[:, :2, 4, 4]) * 127.5 / 128).T
    area, aspect = height * width, width / height
    assert 0.28 < area.min() < 0.33
    assert 0.95 < area.max() < 1.02
    assert 0.73 < aspect.min() < aspect.max() < 1.36


def crop_boxes(side, areas, count=2000):
    """(4, count): top, left, height and width in pixels, read off crops of an image of ramps."""
    ramp = torch.arange(side) + 0.5
    image = torch.stack(torch.meshgrid(ramp, ramp, indexing="ij")).expand(count, -1, -1, -1)
    # Enlarging keeps a ramp exact, away from the image's edge.
    views = random_crops(image, (side, side), areas, draws().uniform(count, 5))
    near, far = views[:, :, side // 4, side // 4], views[:, :, -side // 4, -side // 4]
    lengths = 2 * (far - near)
    return torch.cat([near - (side // 4 + 0.5) * lengths / side, lengths], dim=1).T.numpy()


def rejected_until_they_fit(side, areas, count=20_000):
    """The same by the procedure of Szegedy et al. 2015, which SimCLR uses."""
    random = np.random.default_rng(0)
    area, aspect = random.uniform(*areas, count), (4 / 3) ** random.uniform(-1, 1, count)
    lengths = np.round(side * np.sqrt([area / aspect, area * aspect])).astype(int)
    lengths = lengths[:, lengths.max(axis=0) <= side]
    return np.vstack([random.integers(side - lengths + 1), lengths])


@pytest.mark.parametrize("areas", [(0.3, 1), (0.08, 1), (0.6, 1), (0.05, 0.4)])
def test_crops_are_whole_pixels_and_about_as_large_and_as_far_apart_as_the_papers(areas):
    found, expected = crop_boxes(32, areas), rejected_until_they_fit(32, areas)
    np.testing.assert_allclose(found, found.round(), atol=1e-3)
    # Rejection also makes wide crops a little rarer, which moves the means by up to half a pixel.
    np.testing.assert_allclose(found.mean(axis=1), expected.mean(axis=1), atol=0.02 * 32)
    np.testing.assert_allclose(found.std(axis=1), expected.std(axis=1), atol=0.3)


@pytest.mark.parametrize("areas", [(0, 0.5), (0.3, 1), (0.9, 1), (0.5, 0.5)])
def test_crops_lie_within_the_image_and_keep_their_share_of_it_up_to_a_pixel(areas):
    top, left, height, width = crop_boxes(32, areas).round()
    assert min(top.min(), left.min()) == 0
    assert (top + height).max() == (left + width).max() == 32
    assert ((height + 0.5) * (width + 0.5)).min() >= areas[0] * 32**2
    assert ((height - 0.5) * (width - 0.5)).max() <= areas[1] * 32**2


@pytest.mark.parametrize("channels", [1, 3])
def test_most_colours_change_and_a_fifth_turn_grey(channels):
    images = noise(1, 4, 4, channels).expand(1000, -1, -1, -1)
    views = ImageAugmentation((4, 4), 1, False, 0.5)(images, draws())
    unchanged = (views - images).abs().amax((1, 2, 3)) < 1e-4
    assert unchanged.float().mean() == pytest.approx(0.2 if channels == 1 else 0.16, abs=0.04)
    assert views.abs().max() <= 1
    if channels == 3:
        assert (views.std(1).amax((1, 2)) < 1e-4).float().mean() == pytest.approx(0.2, abs=0.04)


def test_cells_come_from_their_own_column_and_a_category_moves_whole():
    random = np.random.default_rng(0)
    first, second = (np.eye(n)[random.integers(n, size=500)] for n in (3, 2))
    table = np.hstack(
        [random.random((500, 1)), first, second, 5 + random.random((500, 1))], dtype="f4"
    )
    assert source_columns(table).tolist() == [0, 1, 1, 1, 2, 2, 3]
    views = ColumnCorruption(table, 0.4)(torch.tensor(table), draws()).numpy()
    changed = views != table
    assert changed[:, 0].mean() == pytest.approx(0.4, abs=0.06)
    assert (changed[:, 0] & changed[:, 6]).mean() == pytest.approx(0.16, abs=0.05)
    assert all(np.isin(views[:, column], table[:, column]).all() for column in (0, 6))
    assert (views[:, 1:4].sum(axis=1) == 1).all()


def test_words_are_dropped_but_never_all_of_a_text():
    terms = torch.ones(400, 2, 20)
    terms[200:, 1, 1:] = 0
    views = WordDropout(0.3)(terms, draws())
    assert views[:200, 1].mean() == pytest.approx(0.7, abs=0.03)
    assert torch.equal(views[200:], terms[200:])


class Fixed:
    def uniform(self, *shape):
        return torch.full(shape, 0.5)


def test_a_blur_is_scipys_away_from_the_edge():
    images = noise(2, 20, 30, 3)
    expected = gaussian_filter(images.numpy(), 0.525 * 0.05 * 30, axes=(2, 3), truncate=8)
    found = Blur(chance=1, deviation=0.05).augment(images, Fixed())
    np.testing.assert_allclose(found[..., 5:-5, 5:-5], expected[..., 5:-5, 5:-5], atol=1e-5)
    assert torch.equal(Blur(chance=0.4).augment(images, Fixed()), images)


def test_solarizing_is_pillows():
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    found = Solarize(chance=1).augment(centred(torch.tensor(grey)[None, :, :, None]), draws())
    expected = np.asarray(ImageOps.solarize(Image.fromarray(grey)))
    np.testing.assert_allclose((found[0, 0] + 1) * 127.5, expected, atol=1e-3)
