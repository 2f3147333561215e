"""Peak memory of reading a zip of images and training on it, for N images and for ten times N.

    python benchmarks/images_memory.py [--images N] [--size PIXELS] [--processes N]

The images are generated. Each figure is from a fresh process. A training is one epoch of a network
that is kept tiny, so that its own memory hides no growth. Its figure is the most that the fitting
process and the training processes held together, from the copying of the rows to the last step.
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

from measure import hardware, measuring, print_table
from PIL import Image

TINY = {"widths": [4], "projector": [8], "batch_size": 100, "epochs": 1, "device": "cpu"}
TRAININGS = {
    "images": {"size": 8},
    "paired images": {"size": 8, "pairing": {"given": "label"}},
    "features": {"of": {"kind": "pixels", "size": 32}},
}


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


def learn(folder, settings):
    from pretextlab.encoders.base import Training
    from pretextlab.parts.registry import resolve
    from pretextlab.sources.dataset import Dataset

    part = resolve("encoder", {"kind": "joint_embedding", **TINY, **settings})
    dataset, feeding = Dataset(folder), [*part.inputs(), *part.fit_inputs()]
    inputs = [one.restore(one.fit(Training(dataset, 0)), []) for one in feeding]
    with tempfile.TemporaryDirectory() as checkpoints, measuring() as found:
        part.fit(Training(dataset, 0, inputs, Path(checkpoints)))
    return found.peak_bytes / 2**20


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--size", type=int, default=48)
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    rows = []
    for count in (arguments.images, 10 * arguments.images):
        with tempfile.TemporaryDirectory() as scratch:
            path, folder = Path(scratch, "images.zip"), Path(scratch, "dataset")
            write_zip(path, count)
            reading = in_fresh_process(read, path, folder, arguments.size)
            peaks = [
                in_fresh_process(learn, folder, settings | {"processes": arguments.processes})
                for settings in TRAININGS.values()
            ]
        rows.append([count, count * 3 * arguments.size**2 / 2**20, reading, *peaks])
    ratios = [f"{large / small:.2f}" for small, large in zip(*rows, strict=True)]
    print(f"MiB, on {hardware()}")
    print_table(
        ["Generated images", "Their pixels", "Reading", *(f"Training on {x}" for x in TRAININGS)],
        [*([f"{value:,.0f}" for value in row] for row in rows), ["Ratio", *ratios[1:]]],
    )


if __name__ == "__main__":
    main()
