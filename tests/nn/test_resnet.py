import re

import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_sample_image

from pretextlab.encoders.networks.backbones.resnet import ResNet18Backbone, ResNet50Backbone
from pretextlab.errors import InputError, RunError
from pretextlab.nn.masking import centred
from pretextlab.nn.resnet import PRETRAINED, ResNet, find_weights, resnet_features

DAISY, BELL_COTE, MONASTERY, PALACE = 985, 442, 663, 698


@pytest.mark.parametrize(
    ("depth", "weights", "tensors"), [(18, 11_689_512, 122), (50, 25_557_032, 320)]
)
def test_it_has_the_usual_size_and_names(depth, weights, tensors):
    with torch.device("meta"):
        network = ResNet(depth)
    assert sum(each.numel() for each in network.parameters()) == weights
    usual = r"(layer[1-4]\.[0-5]\.)?(conv[123]|bn[123]|downsample\.[01]|fc)\.\w+"
    assert [bool(re.fullmatch(usual, name)) for name in network.state_dict()] == [True] * tensors


@pytest.mark.slow
@pytest.mark.parametrize("part", [ResNet18Backbone(), ResNet50Backbone()], ids=lambda p: p.kind)
@pytest.mark.parametrize(("shape", "last"), [((1, 28, 20), (4, 3)), ((3, 224, 224), (7, 7))])
def test_a_backbone_is_as_the_planner_is_told(part, shape, last):
    with torch.device("meta"):
        network, sides = part.build(shape), []
        network.resnet.layer4.register_forward_hook(lambda *call: sides.append(call[2].shape[2:]))
        assert network(torch.ones(2, *shape)).shape == (2, part.feature_width)
    assert (network.width, sides) == (part.feature_width, [last])
    weights = sum(each.numel() for each in network.parameters())
    assert weights == pytest.approx(part.weight_count, rel=0.1)


@pytest.mark.slow
def test_the_hubs_weights_load_strictly_and_recognise_photographs():
    pytest.importorskip("huggingface_hub")
    try:
        weights = find_weights(PRETRAINED)
    except RunError as error:
        pytest.skip(str(error))
    network = ResNet().eval()
    network.load_state_dict(load_file(weights), strict=True)
    photos = [
        torch.tensor(load_sample_image(name)[::2, ::2]) for name in ("flower.jpg", "china.jpg")
    ]
    flower, pagoda = network(centred(torch.stack(photos))).topk(3).indices.tolist()
    assert DAISY in flower  # ImageNet has no dahlia.
    assert set(pagoda) == {BELL_COTE, MONASTERY, PALACE}
    assert torch.equal(resnet_features(weights)[0].conv1.weight, network.conv1.weight)


def test_other_weights_are_refused(tmp_path):
    with pytest.raises(InputError, match="do not exist"):
        find_weights(str(tmp_path / "other.safetensors"))
    save_file({"weight": torch.ones(1)}, tmp_path / "other.safetensors")
    with pytest.raises(InputError, match="does not hold an ImageNet ResNet-18"):
        resnet_features(find_weights(str(tmp_path / "other.safetensors")))
