"""Peak memory of reading a zip of images and training on it, for N images and for ten times N.

    python benchmarks/images_memory.py [--images N] [--size PIXELS]

The images are generated. Each count runs in a fresh process. Training is one epoch of a context
encoder that is kept tiny, so that its own memory hides no growth. N images should fill the
loop's read-ahead, which is three windows of 32 MiB.
"""

import argparse
import io
import resource
import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from PIL import Image


def peak_mebibytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2 ** (20 if sys.platform == "darwin" else 10)


def write_zip(path, count):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(count):
            encoded = io.BytesIO()
            Image.new("RGB", (16, 16), (number % 256, number // 256 % 256, 0)).save(encoded, "BMP")
            archive.writestr(f"{'ab'[number % 2]}/{number}.bmp", encoded.getvalue())


def read(path, folder, size):
    from pretextlab.sources.images.ingest import ingest_images
    from pretextlab.sources.images.source import Images

    ingest_images(Images(path=path, size=size), folder, seed=0)
    return peak_mebibytes()


def learn(folder):
    from pretextlab.encoders.pretext.learners.base import PretextTask
    from pretextlab.encoders.pretext.learners.context_encoder import ContextEncoder
    from pretextlab.encoders.pretext.views.image import Center, fit_image_view
    from pretextlab.nn.context_encoder import SIZES, Architecture
    from pretextlab.sources.dataset import Dataset

    SIZES["small"] = Architecture((2,), 8)
    dataset = Dataset(folder)
    pretext = PretextTask(dataset, fit_image_view(Center(), dataset, 0), 0, folder / "checkpoints")
    ContextEncoder(epochs=1, augment=False, device="cpu").fit(pretext)
    return peak_mebibytes()


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=3000)
    parser.add_argument("--size", type=int, default=128)
    arguments = parser.parse_args()
    rows = []
    print(f"{'images':>8}{'pixels, MiB':>14}{'reading, MiB':>14}{'training, MiB':>15}")
    for count in (arguments.images, 10 * arguments.images):
        with tempfile.TemporaryDirectory() as scratch:
            path, folder = Path(scratch, "images.zip"), Path(scratch, "dataset")
            write_zip(path, count)
            reading = in_fresh_process(read, path, folder, arguments.size)
            rows.append(
                (count * 3 * arguments.size**2 / 2**20, reading, in_fresh_process(learn, folder))
            )
        print("{:8}{:14.0f}{:14.0f}{:15.0f}".format(count, *rows[-1]), flush=True)
    ratios = (large / small for small, large in zip(*rows, strict=True))
    print("{:>8}{:14.2f}{:14.2f}{:15.2f}".format("ratio", *ratios))


if __name__ == "__main__":
    main()
