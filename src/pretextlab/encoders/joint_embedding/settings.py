"""The settings of a joint-embedding method."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pretextlab.encoders.base import AnyEncoder
from pretextlab.encoders.networks.settings import Count, Rate, Trained
from pretextlab.encoders.pretext.pairing.base import AnyPairing
from pretextlab.encoders.pretext.pairing.neighbours import Neighbours
from pretextlab.parts.kinds import import_outside
from pretextlab.parts.settings import pattern_in_words

BackboneName = Annotated[
    str,
    Field(pattern=r"^(auto|convnet|resnet18|mlp|[\w.]+:[\w.]+)$"),
    pattern_in_words("Use auto, convnet, resnet18, mlp or module:Class, or set `model`"),
]


class JointSettings(Trained):
    """The settings of `joint_embedding`, from which its network and its inputs are built."""

    objective: Literal["simclr", "vicreg", "spectral", "simsiam"] = "simclr"
    """The loss that draws the two sides of a pair together."""
    of: AnyEncoder | None = None
    """The features that the network takes, such as `columns` or `tfidf`. Images need none."""
    pairing: AnyPairing = Field(default={}, validate_default=True)
    """Which row is a row's partner. By default itself. Both are augmented."""
    backbone: BackboneName = "auto"
    """`convnet`, `resnet18`, `mlp` or `module:Class`. `auto` is `convnet`, or with `of` `mlp`."""
    model: str | None = Field(None, min_length=1)
    """In place of `backbone`: a model on the Hugging Face hub, or a folder, to continue from."""
    widths: list[Count] | None = Field(None, min_length=1)
    """Each layer's width. By default 32, 64, 128 and 256 for `convnet`, and 256, 256 for `mlp`."""
    size: int | None = Field(None, ge=8)
    """The longer side at which images are seen. Default: their own; 16 to 32 for `convnet`."""
    projector: tuple[Count, Count] = (512, 128)
    """The widths of the projector's hidden layer and of the embedding that the loss sees."""
    temperature: Rate = 0.2
    """The temperature of SimCLR's loss."""
    crop: float = Field(0.3, gt=0, le=1)
    """Images: the smallest share of the area that a crop keeps."""
    flip: bool = True
    """Images: mirror them at random. Turn off for digits, text and the like."""
    color: float = Field(0.5, ge=0, le=1)
    """Images: the strength of SimCLR's colour changes. 0 also turns no image grey."""
    corruption: float = Field(0.3, ge=0, lt=1)
    """Dense features: the chance that a cell is replaced by that of another row."""
    word_dropout: float = Field(0.3, ge=0, lt=1)
    """Text and sparse features: the chance that a term is dropped."""
    epochs: int = Field(30, ge=0)
    """Passes over the training rows. 0 gives an untrained network, as a control."""
    batch_size: int = Field(128, ge=2)
    """Pairs in a step, over all processes."""
    scale_batch: bool = False
    """Give each process `batch_size` pairs, and raise the rate by the root of their number."""
    learning_rate: Rate = 0.004
    """AdamW's highest rate. A pretrained `model` gets a hundredth of it."""
    weight_decay: float = Field(0.05, ge=0)
    """AdamW's decoupled weight decay."""
    monitor_labels: int = Field(0, ge=0, le=5000)
    """Training labels for a nearest-neighbour score after each epoch. They count as used."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.model and (self.of or self.backbone != "auto"):
            raise ValueError("`model` reads the texts or images itself. Remove `of` and `backbone`")
        if self.of and self.backbone in ("convnet", "resnet18"):
            raise ValueError(f"{self.backbone} takes images, not the features `of`. Remove one")
        if self.widths and self.network not in ("convnet", "mlp"):
            raise ValueError("only the backbones convnet and mlp have `widths`. Remove it")
        if self.monitor_labels == 1:
            raise ValueError("one label has no neighbour. Raise `monitor_labels`, or set it to 0")
        if self.seeks_neighbours_in_input and not self.of:
            raise ValueError(
                "neighbours must be sought somewhere. Set pairing.features, such as {kind: patches}"
            )
        if ":" in self.backbone:
            import_outside(self.backbone)
        return self

    @property
    def seeks_neighbours_in_input(self) -> bool:
        """Whether partners are neighbours, and the pairing names no features of its own."""
        return isinstance(self.pairing, Neighbours) and self.pairing.features is None

    @property
    def network(self) -> str:
        """The backbone that `auto` stands for, or "model"."""
        if self.backbone != "auto":
            return self.backbone
        return "model" if self.model else "mlp" if self.of else "convnet"
