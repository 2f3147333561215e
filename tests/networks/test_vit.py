import math
from itertools import product

import pytest
import torch
from pydantic import ValidationError
from torch import nn

from pretextlab.encoders.networks.backbones.vit import VitBackbone
from pretextlab.errors import InputError
from pretextlab.nn.trainable import seeded

SMALL = VitBackbone(patch=3, width=8, depth=2, heads=2)
# From our names of a block's weights to those of torch's own layer.
NAMES = {
    "project.0.": "norm1.",
    "project.1.": "self_attn.in_proj_",
    "merge.": "self_attn.out_proj.",
    "perceptron.0.": "norm2.",
    "perceptron.1.": "linear1.",
    "perceptron.3.": "linear2.",
}


@pytest.mark.parametrize("size", [(12, 6), (6, 3), (3, 15)])
def test_it_equals_a_strided_convolution_and_torchs_transformer_at_any_size(size):
    vit = seeded(lambda: SMALL.build((2, 12, 6)), 0)
    images = torch.randn(3, 2, *size, generator=torch.Generator().manual_seed(0))
    kernel = vit.embedding.weight.view(8, 3, 3, 2).permute(0, 3, 1, 2)
    tokens = nn.functional.conv2d(images, kernel, vit.embedding.bias, stride=3).flatten(2).mT
    rows, columns = size[0] // 3, size[1] // 3
    positions = [
        [
            wave(place / length)
            for place in ((row + 0.5) * 4 / rows, (column + 0.5) * 2 / columns)
            for wave, length in product((math.sin, math.cos), (1, 10))
        ]
        for row, column in product(range(rows), range(columns))
    ]
    tokens = tokens + torch.tensor(positions)
    *blocks, norm = vit.blocks
    for block in blocks:
        layer = nn.TransformerEncoderLayer(8, 2, 32, 0.0, "gelu", batch_first=True, norm_first=True)
        own, ends = block.state_dict(), ("weight", "bias")
        layer.load_state_dict({NAMES[at] + end: own[at + end] for at in NAMES for end in ends})
        tokens = layer(tokens)
    torch.testing.assert_close(vit(images), norm(tokens).mean(1))


def test_sizes_that_do_not_divide_name_the_remedy():
    with pytest.raises(InputError, match=r"6 x 7 pixels.*multiple of `backbone.patch`"):
        SMALL.build((1, 6, 6))(torch.zeros(2, 1, 6, 7))
    with pytest.raises(ValidationError, match="multiple of 4, and of the 5 `heads`"):
        VitBackbone(width=64, heads=5)
