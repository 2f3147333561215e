"""The planner's memory for a backbone is about what its backward pass keeps."""

import pytest
import torch

from pretextlab.encoders.joint_embedding.inputs import NetworkInputs
from pretextlab.encoders.joint_embedding.networks import method_builder, training_memory
from pretextlab.encoders.joint_embedding.settings import JointSettings
from pretextlab.nn.trainable import RandomNumbers
from pretextlab.parts.sizes import Sizes


def kept_bytes(model, images):
    views, storages = model.prepare((images,), RandomNumbers(0, torch.device("cpu"))), {}

    def keep(tensor):
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        model(*views)
    return sum(storage.nbytes() for storage in storages.values())


@pytest.mark.slow
@pytest.mark.parametrize("side", [32, 96])
@pytest.mark.parametrize("backbone", ["convnet", "resnet18", "resnet50"])
def test_the_plan_covers_what_further_rows_keep(backbone, side):
    shape, kept, planned = (side, side, 3), [], []
    specs = [JointSettings(backbone=backbone, batch_size=rows) for rows in (2, 3)]
    model = method_builder(specs[0], NetworkInputs("images", list(shape)), None)()
    for spec in specs:
        kept.append(kept_bytes(model, torch.zeros(spec.batch_size, *shape, dtype=torch.uint8)))
        planned.append(training_memory(spec, Sizes(100, 100, 8e9, image_shape=shape)).own)
    assert 1 < (planned[1] - planned[0]) / (kept[1] - kept[0]) < 3
