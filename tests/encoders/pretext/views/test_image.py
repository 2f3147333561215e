import numpy as np
import pyarrow as pa
import pytest
from image_sets import as_rows, image_dataset, noise_images
from PIL import Image

from pretextlab.encoders.pretext.views.image import (
    Box,
    Center,
    Color,
    Denoise,
    Half,
    ImageView,
    RandomBlocks,
    Stripes,
    fit_image_view,
)
from pretextlab.errors import InputError
from pretextlab.store.state import State

IMAGES = noise_images(6, (16, 24, 3))
PLACES = [
    (Center(), np.s_[4:12, 6:18]),
    (Half(hide="top"), np.s_[:8]),
    (Half(hide="bottom"), np.s_[8:]),
    (Half(hide="left"), np.s_[:, :12]),
    (Half(hide="right"), np.s_[:, 12:]),
    (Stripes(hide="odd_rows"), np.s_[1::2]),
    (Stripes(hide="even_columns"), np.s_[:, ::2]),
    (Box(top=0.25, right=0.25), np.s_[4:, :6]),
]
HIDING = [spec for spec, _ in PLACES] + [RandomBlocks()]


@pytest.fixture
def dataset(tmp_path):
    return image_dataset(tmp_path / "data", IMAGES)


@pytest.mark.parametrize(("spec", "place"), PLACES)
def test_x2_is_the_named_place(dataset, spec, place):
    x1, x2 = fit_image_view(spec, dataset, 0).split(as_rows(IMAGES))
    np.testing.assert_allclose(x2, [image[place].ravel() / 255 for image in IMAGES], rtol=1e-6)
    assert x1.shape[1] + x2.shape[1] == IMAGES[0].size
    assert x1.dtype == x2.dtype == np.float32


@pytest.mark.parametrize("spec", HIDING)
def test_no_hidden_pixel_reaches_x1(dataset, spec):
    view = fit_image_view(spec, dataset, 0)
    changed = IMAGES.copy()
    changed[:, view.mask.hidden] ^= 0xFF
    before, after = as_rows(IMAGES), as_rows(changed)
    assert np.array_equal(view.split(before)[0], view.split(after)[0])
    assert np.array_equal(view.visible(before), view.visible(after))
    assert np.array_equal(view.samples(before)[0][0], view.samples(after)[0][0])
    assert (view.split(before)[1] != view.split(after)[1]).all()


def test_color_is_pillows_ycbcr(dataset):
    x1, x2 = fit_image_view(Color(), dataset, 0).split(as_rows(IMAGES))
    expected = np.asarray(Image.fromarray(IMAGES[0]).convert("YCbCr")) / 255
    np.testing.assert_allclose(x1[0], expected[..., 0].ravel(), atol=0.008)
    np.testing.assert_allclose(x2[0], expected[..., 1:].ravel(), atol=0.008)


def test_denoising_adds_the_stated_noise_to_the_pretext_only(dataset):
    view = fit_image_view(Denoise(noise=0.02), dataset, 0)
    x1, x2 = view.split(as_rows(IMAGES))
    assert np.std(x1 - x2) == pytest.approx(0.02, rel=0.05)
    assert np.array_equal(view.visible(as_rows(IMAGES)), x2)


def test_the_seed_picks_the_blocks(dataset):
    first, second = (fit_image_view(RandomBlocks(), dataset, s).mask.hidden for s in (0, 1))
    assert first.mean() == second.mean() == 0.25
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("spec", [Center(), RandomBlocks(), Color(), Denoise()])
def test_a_row_splits_alike_in_any_batch_and_after_saving(dataset, tmp_path, spec):
    view = fit_image_view(spec, dataset, 3)
    view.state().save(tmp_path / "view")
    loaded = ImageView.from_state(State.load(tmp_path / "view"))
    rows = as_rows(IMAGES)
    pieces = pa.concat_tables([rows.slice(2, 1), rows.slice(4)])
    for whole, part in zip(view.split(rows), loaded.split(pieces), strict=True):
        assert np.array_equal(whole[[2, 4, 5]], part)
    assert loaded.split(rows.slice(0, 0))[0].shape[0] == 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (Color(), "needs colour images"),
        (Box(), "hides every pixel"),
        (Center(size=0.01), "hides no pixel"),
        (RandomBlocks(grid=9), "8 or less"),
    ],
)
def test_a_view_that_does_not_fit_is_refused(tmp_path, spec, message):
    with pytest.raises(InputError, match=message):
        fit_image_view(spec, image_dataset(tmp_path, noise_images(2, (8, 8, 1))), 0)
