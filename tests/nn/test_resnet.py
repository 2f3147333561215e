import re

import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_sample_image

from pretextlab.errors import InputError, RunError
from pretextlab.nn.masking import centred
from pretextlab.nn.resnet import PRETRAINED, ResNet18Net, find_weights, resnet_features

DAISY, BELL_COTE, MONASTERY, PALACE = 985, 442, 663, 698


def test_it_has_the_usual_size_and_names():
    network = ResNet18Net()
    assert sum(each.numel() for each in network.parameters()) == 11_689_512
    usual = r"(layer[1-4]\.[01]\.)?(conv[12]|bn[12]|downsample\.[01]|fc)\.\w+"
    assert [bool(re.fullmatch(usual, name)) for name in network.state_dict()] == [True] * 122


@pytest.mark.slow
def test_the_hubs_weights_load_strictly_and_recognise_photographs():
    pytest.importorskip("huggingface_hub")
    try:
        weights = find_weights(PRETRAINED)
    except RunError as error:
        pytest.skip(str(error))
    network = ResNet18Net().eval()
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
