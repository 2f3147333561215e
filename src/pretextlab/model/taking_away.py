"""The network within a saved method, as a plain torch module."""

import pyarrow as pa
import torch
from torch import Tensor, nn

from pretextlab.encoders.network_path import network_at, path_to_network
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.model.parts import restored_together
from pretextlab.model.saving import Model
from pretextlab.nn.trainable import seeded


def backbone_of(model: Model) -> nn.Module:
    """A new copy of the backbone, on the CPU and in eval mode."""
    return seeded(_network(model).build, 0).backbone().eval()


def backbone_inputs(model: Model, rows: pa.Table) -> Tensor:
    """The rows as `backbone_of(model)` takes them."""
    network = _network(model)
    return seeded(network.build, 0).backbone_inputs(torch.tensor(network.read(rows))).contiguous()


def _network(model: Model) -> TrainedNetwork:
    purpose = f"`torch_module` of {model.method}"
    path = path_to_network(model.encoders.saved[0], lambda saved: saved.name, purpose)
    return network_at(path, lambda saved: saved.state, restored_together)
