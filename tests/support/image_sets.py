"""Small generated image datasets."""

import numpy as np
import pyarrow as pa

from pretextlab.sources.dataset import LABEL, PIXELS, Dataset, DatasetInfo, write_part


def as_rows(images):
    return pa.table({PIXELS: pa.array([i.tobytes() for i in images], pa.binary(images[0].size))})


def noise_images(count, shape=(16, 16, 3), seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, *shape), dtype=np.uint8)


def shaded_images(count, shape=(16, 16, 1), seed=0):
    """Noisy images of one shade each, and the shades: any part predicts any other."""
    random = np.random.default_rng(seed)
    shades = random.uniform(40, 215, count)
    images = shades[:, None, None, None] + random.normal(0, 8, (count, *shape))
    return images.clip(0, 255).astype(np.uint8), shades


def image_dataset(folder, images, labels=None, test=0, part_rows=50):
    folder.mkdir(parents=True, exist_ok=True)
    rows = as_rows(images)
    if labels is not None:
        rows = rows.append_column(LABEL, pa.array(labels))
    train = rows.slice(0, len(images) - test)
    for number, start in enumerate(range(0, len(train), part_rows)):
        write_part(folder, "train", number, train.slice(start, part_rows))
    if test:
        write_part(folder, "test", 0, rows.slice(len(train)))
    shape = list(images.shape[1:])
    DatasetInfo("image", {PIXELS: "image"}, "generated images", image_shape=shape).save(folder)
    return Dataset(folder)
