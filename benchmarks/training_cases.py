"""Each model and objective of the training loop, with generated rows to train it on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pretextlab.encoders.networks import backbones, objectives
from pretextlab.encoders.networks.backbones.base import OnImages
from pretextlab.encoders.networks.defaults import with_defaults
from pretextlab.encoders.networks.method import MethodNetwork
from pretextlab.encoders.networks.part import resolve_part
from pretextlab.encoders.networks.rows import RowFormat
from pretextlab.nn.context_encoder import SIZES
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.masks import make_mask
from pretextlab.nn.perceptron import Regression
from pretextlab.nn.resnet import resnet_features
from pretextlab.nn.supervised import OnVisiblePixels, SupervisedNetwork, Supervision

FAMILIES = ("objective", "augmentation", "backbone", "optimizer")
COLUMNS, WORDS = 64, 5000


@dataclass(frozen=True)
class Case:
    build: Callable
    """Makes the untrained model with its loss."""
    generate: Callable
    """Makes the columns of so many rows."""
    batch_size: int
    learning_rate: float = 0.0005


def images(count, shape):
    """Noise on a colour of each image's own, so that there is something to learn."""
    random = np.random.default_rng(0)
    colours = random.integers(0, 200, (count, 1, 1, shape[2]), dtype=np.uint8)
    return (colours + random.integers(0, 56, (count, *shape), dtype=np.uint8),)


def labelled_images(count, shape):
    (pixels,) = images(count, shape)
    return pixels, pixels[:, 0, 0, 0].astype(np.int64) // 64


def table(count):
    random = np.random.default_rng(0)
    return ((random.normal(size=(count, 8)) @ random.normal(size=(8, COLUMNS))).astype("f4"),)


def table_and_targets(count):
    (rows,) = table(count)
    return rows, np.abs(rows), np.ones(count, "f4")


def texts(count):
    words = np.random.default_rng(0).integers(WORDS, size=(count, 30))
    return (np.stack([words, np.ones_like(words)], axis=1).astype("f4"),)


def parts_of(settings):
    """As `joint_embedding` finds them. The encoder itself would need the libraries for data."""
    whole = with_defaults(settings)
    return [resolve_part(family, whole[family]) for family in FAMILIES]


def image_network(backbone, size):
    return OnImages(backbone.build((3, *size)), size, mirror=False)


def on_images(settings, side, batch_size):
    objective, augmentation, backbone, optimizer = parts_of(settings)
    size = (backbone.usual_side(side),) * 2
    network = partial(image_network, backbone, size)
    rows = RowFormat("images", size, backbone.side_step)
    build = partial(MethodNetwork, objective, augmentation, network, optimizer, rows)
    return Case(build, partial(images, shape=(*size, 3)), batch_size, optimizer.learning_rate)


def on_features(rows, width, generate):
    objective, augmentation, backbone, optimizer = parts_of({"backbone": "mlp"})
    network = partial(backbone.build, (width,), terms=rows.form == "sparse")
    build = partial(MethodNetwork, objective, augmentation, network, optimizer, rows)
    return Case(build, generate, 128, optimizer.learning_rate)


def image_methods(large):
    """Each built-in objective with its usual backbone, and SimCLR with each built-in backbone."""
    for objective in objectives.BUILT_IN:
        backbone = with_defaults({"objective": objective})["backbone"]["kind"]
        yield objective, "resnet18" if large and backbone == "convnet" else backbone
    for backbone in backbones.BUILT_IN:
        yield "simclr", backbone


def cases(size):
    """The cases by name, at the size "small" for a CPU or "reference" for a GPU."""
    large = size == "reference"
    shape = (128, 128, 3) if large else (64, 64, 1)
    mask = make_mask("center", shape, size=0.5)
    inpainting, portraits = partial(Inpainting, mask, SIZES[size]), partial(images, shape=shape)
    resnet = partial(OnVisiblePixels, mask, lambda: resnet_features()[0])
    zeros, ones = np.zeros(COLUMNS), np.ones(COLUMNS)
    scaling = {"x1_mean": zeros, "x1_scale": ones, "x2_mean": zeros, "x2_scale": [1]}
    found = {
        "context encoder": Case(inpainting, portraits, 64),
        "adversarial": Case(partial(inpainting, 0.001, True), portraits, 64),
        "supervised resnet18": Case(
            partial(Supervision, partial(SupervisedNetwork, resnet, *portraits(1), 4), True),
            partial(labelled_images, shape=shape),
            24,
        ),
        "mlp": Case(partial(Regression, [256, 256], scaling), table_and_targets, 128),
        "scarf": on_features(RowFormat("dense", sample=table(1000)[0]), COLUMNS, table),
        "word dropout": on_features(RowFormat("sparse"), WORDS, texts),
    }
    side, batch_size = (96, 256) if large else (32, 64)
    for objective, backbone in image_methods(large):
        settings = {"objective": objective, "backbone": backbone}
        found[f"{objective} {backbone}"] = on_images(settings, side, batch_size)
    return found
