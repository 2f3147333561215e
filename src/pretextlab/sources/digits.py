"""The 8 x 8 digits that ship with scikit-learn."""

from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.seeds import generator
from pretextlab.sources.base import Reader
from pretextlab.sources.dataset import LABEL, NAME, PIXELS, ROW, DatasetInfo, write_part

TEST_ROWS = 500
# The data counts from 0 to 16, and this is the largest whole factor that fits a byte.
BRIGHTNESS = 15


class Digits(Reader):
    """The 8 x 8 digits of scikit-learn: 1297 training and 500 test images."""

    kind: Literal["digits"] = "digits"

    def files(self) -> list[Path]:
        return []

    def write(self, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
        with importing:
            from sklearn.datasets import load_digits

        counts, labels = load_digits(return_X_y=True)
        pixels = (counts * BRIGHTNESS).astype(np.uint8)
        rows = pa.table(
            {
                NAME: [str(index) for index in range(len(labels))],
                ROW: np.arange(len(labels)),
                PIXELS: pa.array([image.tobytes() for image in pixels], pa.binary(pixels.shape[1])),
                LABEL: [str(label) for label in labels],
            }
        )
        order = generator(seed, "split").permutation(len(labels))
        write_part(folder, "train", 0, rows.take(order[TEST_ROWS:]))
        write_part(folder, "test", 0, rows.take(order[:TEST_ROWS]))
        DatasetInfo(
            modality="image",
            inputs={PIXELS: "image"},
            title="Handwritten digits, 8 x 8",
            label_names={LABEL: "digit"},
            image_shape=[8, 8, 1],
            source_rows=len(labels),
        ).save(folder)
