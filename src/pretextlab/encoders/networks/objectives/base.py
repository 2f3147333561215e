"""An objective is a self-supervised method: its heads, its views and its loss."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import torch
from pydantic import BeforeValidator, Field, SerializeAsAny
from torch import Tensor, nn

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.encoders.networks.objectives.minibatch import Minibatch
from pretextlab.encoders.networks.part import NetworkPart, resolve_part
from pretextlab.nn.trainable import Trainable

Heads: TypeAlias = Mapping[str, nn.Module | Tensor]
Loss: TypeAlias = Tensor | Mapping[str, Tensor]
Widths = Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=1)]


class Network(Trainable):
    """The `net` that an objective's methods are given: `backbone`, and all that `build` named."""

    model: FeatureNet

    @property
    def backbone(self) -> FeatureNet:
        return self.model

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


class Objective(NetworkPart):
    """The base of a self-supervised method, for the setting `objective` of `joint_embedding`.

    Derive from it, declare the settings as annotated attributes, and write `build` and `loss`.
    A training step calls `views`, `embed`, `loss` and `after_step`. All that changes during the
    training belongs in `net`, which is moved to the device and saved in checkpoints.

    Attributes:
        defaults: Set it on the class, to the settings of `joint_embedding` that the method needs,
            such as `{"optimizer": {"kind": "sgd"}, "backbone": "vit"}`. A spec's own win.

    Example:
        >>> from pretextlab.nn.projector import Projector
        >>> class Alignment(Objective):
        ...     spread: float = 1.0
        ...
        ...     def build(self, backbone):
        ...         return {"projector": Projector(backbone.width, 64, 16)}
        ...
        ...     def loss(self, net, left, right):
        ...         distance = (left - right).square().mean()
        ...         volume = left.std(0).log().mean()
        ...         return {"loss": distance - self.spread * volume, "distance": distance}
        >>> Alignment(spread=0).loss(None, torch.eye(2), 3 * torch.eye(2))
        {'loss': tensor(2.), 'distance': tensor(2.)}
    """

    family = "objective"

    @abstractmethod
    def build(self, backbone: FeatureNet) -> Heads:
        """Make what the method needs besides the backbone. Each becomes an attribute of `net`.

        Args:
            backbone: A module from views to features (n, backbone.width).

        Returns:
            By name: modules such as a `Projector` or a `Teacher`, parameters, and plain tensors
            such as a queue, which take no gradient.
        """

    def views(self, batch: Minibatch) -> Sequence[Tensor]:
        """Make the inputs of `embed`, such as crops and masks, without gradients.

        Returns:
            By default, an augmented view of each row, and one of its partner.
        """
        return batch.view(), batch.partner_view()

    def embed(self, net: Network, *views: Tensor) -> Sequence[Tensor]:
        """Run the networks on this process's n rows, perhaps in mixed precision.

        Returns:
            The inputs of `loss`, each (n, ...). By default, `net.projector(net.backbone(view))`
            for each view.
        """
        embeddings: Tensor = net.projector(net.backbone(torch.cat(views)))
        return embeddings.chunk(len(views))

    @abstractmethod
    def loss(self, net: Network, *outputs: Any, **_: Any) -> Loss:
        """Compute the loss of the whole batch. A queue or a running mean is updated here too.

        Args:
            net: The backbone, and all that `build` named.
            outputs: What `embed` returned, with the rows of all processes: (batch_size, ...), in
                float32. So the method needs no code of its own for several processes.

        Returns:
            A scalar, or scalars by name. Of those, "loss" is minimised, and all are logged.
        """

    def after_step(self, net: Network, progress: float) -> None:
        """Do what follows the optimizer's step, such as a teacher's update, without gradients.

        Args:
            net: The backbone, and all that `build` named.
            progress: The share of the training that is done, up to 1.
        """

    def rate_factors(self) -> Mapping[str, float]:
        """Multiples of the learning rate for some of the modules that `build` named."""
        return {}

    def kept(self, net: Network) -> FeatureNet:
        """The backbone that gives the features afterwards. It may also be a teacher's copy."""
        return net.backbone


AnyObjective = Annotated[
    SerializeAsAny[Objective], BeforeValidator(partial(resolve_part, "objective"))
]
