import numpy as np
import pytest
from encoding import fit, image_rows, images_of, number_rows, table_of

from pretextlab.encoders.pixels import Pixels
from pretextlab.errors import InputError


@pytest.mark.parametrize("channels", [1, 3])
def test_pixels_are_scaled_and_only_ever_shrunk(tmp_path, channels):
    images = np.random.default_rng(0).integers(256, size=(3, 8, 8, channels), dtype=np.uint8)
    images[0] = 51
    dataset, rows = images_of(tmp_path, images), image_rows(images)
    for encoder in (Pixels(), Pixels(size=32)):
        features = fit(encoder, dataset)[0](rows)
        np.testing.assert_allclose(features, images.reshape(3, -1) / 255, rtol=1e-6)
    np.testing.assert_allclose(fit(Pixels(size=4), dataset)[0](rows)[0], [0.2] * 16 * channels)


def test_other_data_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"needs images.*read as table"):
        fit(Pixels(), table_of(tmp_path, number_rows(np.eye(2))))
