"""The settings of a self-supervised network."""

from typing import Self

from pydantic import Field, model_validator

from pretextlab.encoders.base import AnyEncoder
from pretextlab.encoders.networks.augmentations.base import AnyAugmentation
from pretextlab.encoders.networks.backbones.own import AnyBackbone
from pretextlab.encoders.networks.defaults import with_defaults
from pretextlab.encoders.networks.objectives.base import AnyObjective
from pretextlab.encoders.networks.optimizers.base import AnyOptimizer
from pretextlab.encoders.networks.settings import Trained
from pretextlab.encoders.pretext.pairing.base import AnyPairing
from pretextlab.encoders.pretext.pairing.neighbours import Neighbours


class JointSettings(Trained):
    """The settings of `joint_embedding`, from which its network and its inputs are built."""

    objective: AnyObjective = Field(default="simclr", validate_default=True)
    """The method. It may bring other defaults for all of these keys."""
    augmentation: AnyAugmentation = Field(default="standard", validate_default=True)
    """How a row becomes a random view. A list applies several in turn."""
    backbone: AnyBackbone | None = None
    """The network. By default `convnet`, or with `of` `mlp`."""
    optimizer: AnyOptimizer = Field(default="adamw", validate_default=True)
    """The optimizer, with its rate and schedule."""
    of: AnyEncoder | None = None
    """The features that the network takes, such as `columns` or `tfidf`. Images need none."""
    pairing: AnyPairing = Field(default={}, validate_default=True)
    """Which row is a row's partner. By default itself. Both are augmented."""
    model: str | None = Field(None, min_length=1)
    """In place of `backbone`: a model on the Hugging Face hub, or a folder, to continue from."""
    size: int | None = Field(None, ge=8)
    """The longer side at which images are seen. By default the backbone decides."""
    epochs: int = Field(30, ge=0)
    """Passes over the training rows. 0 gives an untrained network, as a control."""
    batch_size: int = Field(128, ge=2)
    """The rows that the loss sees at once, over all processes."""
    scale_batch: bool = False
    """Give each process `batch_size` rows, and raise the rate by the root of their number."""
    monitor_labels: int = Field(0, ge=0, le=5000)
    """Training labels for a nearest-neighbour score after each epoch. They change no weight."""

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: object) -> object:
        return with_defaults(given) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.model and (self.of or self.backbone):
            raise ValueError("`model` reads the texts or images itself. Remove `of` and `backbone`")
        if self.of and self.backbone and self.backbone.needs_images:
            raise ValueError(
                f"{self.backbone.kind} takes images, not the features `of`. Remove one"
            )
        if self.monitor_labels == 1:
            raise ValueError("one label has no neighbour. Raise `monitor_labels`, or set it to 0")
        if self.seeks_neighbours_in_input and not self.of:
            raise ValueError(
                "neighbours must be sought somewhere. Set pairing.features, such as {kind: patches}"
            )
        return self

    @property
    def seeks_neighbours_in_input(self) -> bool:
        """Whether partners are neighbours, and the pairing names no features of its own."""
        return isinstance(self.pairing, Neighbours) and self.pairing.features is None
