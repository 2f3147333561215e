import io

import numpy as np
import pytest
from PIL import Image

from pretextlab.encoders.pretext.views.image import pixels_of
from pretextlab.errors import InputError
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.images.decode import ImageDecoder, UnreadableError
from pretextlab.sources.images.objects import image_rows

ORANGE = Image.new("RGB", (30, 20), (200, 100, 50))
INFO = DatasetInfo("image", {"pixels": "image"}, "generated", image_shape=[4, 4, 3])


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def decoded(data, **options):
    pixels = ImageDecoder(4, 4, 3, **options).from_bytes(data, "a.png")
    return np.frombuffer(pixels, np.uint8).reshape(4, 4, 3)


def deep(dtype, value):
    return Image.fromarray(np.full((9, 7), value, dtype))


MODES = {
    "rgb": (encoded(ORANGE, "JPEG"), (200, 100, 50)),
    "grey": (encoded(Image.new("L", (5, 90), 77)), 77),
    "one bit": (encoded(Image.new("1", (5, 5), 1)), 255),
    "cmyk": (encoded(ORANGE.convert("CMYK"), "JPEG"), (200, 100, 50)),
    "palette": (encoded(ORANGE.quantize(), "GIF"), (200, 100, 50)),
    "clear palette": (encoded(ORANGE.quantize(), transparency=0), 255),
    "alpha": (encoded(Image.new("RGBA", (3, 3), (0, 0, 0, 128))), 127),
    "grey alpha": (encoded(Image.new("LA", (3, 3), (0, 0))), 255),
    "16-bit png": (encoded(deep("<u2", 100 * 257)), 100),
    "16-bit tiff": (encoded(deep(">u2", 100 * 257), "TIFF"), 100),
    "16-bit pgm": (encoded(deep("<u2", 100 * 257), "PPM"), 100),
    "float tiff": (encoded(deep("f4", 0.4), "TIFF"), 102),
}


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_keeps_its_colour(mode):
    data, colour = MODES[mode]
    np.testing.assert_allclose(decoded(data), np.broadcast_to(colour, (4, 4, 3)), atol=2)


def test_exif_rotation_is_applied():
    stored = np.zeros((40, 80), np.uint8)
    stored[:, :40] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # Shown turned clockwise, which brings the left side to the top.
    pixels = decoded(encoded(Image.fromarray(stored), "JPEG", exif=exif))
    assert pixels[0].min() > 240
    assert pixels[-1].max() < 15


def test_crop_keeps_the_central_square():
    wide = np.zeros((40, 160), np.uint8)
    wide[:, 40:120] = 255
    assert decoded(encoded(Image.fromarray(wide)), resize="crop").min() == 255
    assert decoded(encoded(Image.fromarray(wide)))[:, 0].max() < 40


@pytest.mark.parametrize(
    "data", [b"", b"<html>", encoded(ORANGE, "JPEG")[:-20], encoded(ORANGE, "EPS")], ids=len
)
def test_what_is_no_whole_image_is_unreadable(data):
    with pytest.raises(UnreadableError):
        decoded(data)


def test_the_pixel_limit_is_checked_before_decoding():
    header_only = encoded(Image.new("1", (3000, 3000)))[:60]
    with pytest.raises(InputError, match=r"a\.png: the limit is 1,000 pixels.*9,000,000"):
        decoded(header_only, max_pixels=1000)


def test_every_form_of_an_image_gives_the_same_row(tmp_path):
    array = np.random.default_rng(0).integers(0, 256, (9, 7, 3), dtype=np.uint8)
    image, path = Image.fromarray(array), tmp_path / "a.png"
    image.save(path)
    forms = [path, str(path), encoded(image), image, array, array / 255, array.tolist()]
    rows = pixels_of(image_rows([*forms, array.astype(np.uint16) * 257], INFO), (4, 4, 3))
    assert (rows == decoded(encoded(image))).all()


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((3, 8, 8)), "Image 0 has the shape"),
        (np.full((8, 8), 200.0), "floats from 0 to 1"),
        (np.full((8, 8), np.nan), "no pixels"),
        (b"text", "Image 0 cannot be read"),
        ("nowhere.png", "nowhere.png cannot be read"),
    ],
)
def test_what_is_no_image_is_named(image, message):
    with pytest.raises(InputError, match=message):
        image_rows([image], INFO)
