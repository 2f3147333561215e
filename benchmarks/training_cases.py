"""Each model and objective of the training loop, with generated rows to train it on."""

from functools import partial

import numpy as np

from pretextlab.encoders.networks.augmentations.standard.columns import ColumnCorruption
from pretextlab.encoders.networks.augmentations.standard.images import ImageAugmentation
from pretextlab.encoders.networks.augmentations.standard.words import WordDropout
from pretextlab.encoders.networks.backbones.convnet import WIDTHS, ConvNet
from pretextlab.encoders.networks.backbones.mlp import MlpNet
from pretextlab.encoders.networks.backbones.resnet import ResNetBackbone
from pretextlab.nn.context_encoder import SIZES
from pretextlab.nn.inpainting import Inpainting
from pretextlab.nn.joint.objective import JointObjective, Loss
from pretextlab.nn.masks import make_mask
from pretextlab.nn.perceptron import Regression
from pretextlab.nn.resnet import resnet_features
from pretextlab.nn.supervised import Supervision

COLUMNS, WORDS = 64, 5000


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


def joint(backbone, augmentation, objective="simclr"):
    return partial(JointObjective, backbone, augmentation, Loss(objective))


def cases(size):
    """Name -> what builds the objective, what makes `count` rows, and the batch size."""
    large = size == "reference"
    shape = (128, 128, 3) if large else (64, 64, 1)
    mask = make_mask("center", shape, size=0.5)
    inpainting, portraits = partial(Inpainting, mask, SIZES[size]), partial(images, shape=shape)
    nets = {
        "convnet": (partial(ConvNet, 3, WIDTHS), 32),
        "resnet18": (partial(ResNetBackbone, 96), 96),
    }
    backbone = "resnet18" if large else "convnet"
    losses = [(name, backbone) for name in ("simclr", "vicreg", "spectral", "simsiam")]
    zeros, ones = np.zeros(COLUMNS), np.ones(COLUMNS)
    scaling = {"x1_mean": zeros, "x1_scale": ones, "x2_mean": zeros, "x2_scale": [1]}
    found = {
        "context encoder": (inpainting, portraits, 64),
        "adversarial": (partial(inpainting, 0.001, True), portraits, 64),
        "supervised resnet18": (
            partial(Supervision, mask, resnet_features, 4, True),
            partial(labelled_images, shape=shape),
            24,
        ),
        "mlp": (partial(Regression, [256, 256], scaling), table_and_targets, 128),
    }
    for objective, name in dict.fromkeys([*losses, ("simclr", "convnet")]):
        network, side = nets[name]
        views = partial(ImageAugmentation, (side * 3 // 4,) * 2, 0.3, True, 0.5)
        photos, batch = partial(images, shape=(side, side, 3)), 256 if large else 64
        found[f"{objective} {name}"] = joint(network, views, objective), photos, batch
    corruption = partial(ColumnCorruption, table(1000)[0], 0.3)
    found["scarf"] = joint(partial(MlpNet, COLUMNS, [256, 256]), corruption), table, 128
    dropout = partial(WordDropout, 0.3)
    found["word dropout"] = joint(partial(MlpNet, WORDS, [256, 256], True), dropout), texts, 128
    return found
