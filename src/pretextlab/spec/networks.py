"""Torch models: learners of psi, and supervised networks that a method trains on each budget."""

from typing import Annotated, Literal

from pydantic import Field

from pretextlab.spec.base import Part, pattern_in_words

Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Device = Annotated[
    str,
    Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$"),
    pattern_in_words("Use auto, cpu, mps, cuda or cuda:NUMBER"),
]


class Trained(Part):
    """What all torch models have in common."""

    device: Device = "auto"
    """`auto` takes CUDA, then MPS, then the CPU."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` mixes in 16 bits where the hardware computes in them."""
    compile: bool = False
    """Run the model through torch.compile, which pays on long runs."""
    processes: Count | None = None
    """Processes that share each batch. By default psi trains on every GPU, and the rest on one."""


class ContextEncoder(Trained):
    """A convolutional encoder and decoder that predict the hidden part of an image."""

    kind: Literal["context_encoder"] = "context_encoder"
    size: Literal["small", "reference"] = "small"
    """`reference` is the network of Pathak et al. (2016): 71 million weights at 128 x 128."""
    bottleneck: Count | None = None
    """The width of the bottleneck, in place of the one that `size` gives."""
    output: Literal["bottleneck", "decoder"] = "bottleneck"
    """What psi is: the code, or the prediction of X2."""
    epochs: int = Field(40, ge=0)
    """Passes over the training images. 0 gives an untrained encoder, as a control."""
    batch_size: int = Field(64, ge=2)
    """Images in a step, over all processes."""
    learning_rate: Rate = 0.002
    """Adam's highest rate. The discriminator gets a tenth of it."""
    adversarial: float = Field(0.0, ge=0, lt=1)
    """The weight of the adversarial loss; L2 has the rest. The reference uses 0.001."""
    augment: bool = True
    """Mirror and shift the training images at random. Turn off for digits, text and the like."""


class Mlp(Trained):
    """A multi-layer perceptron from X1 to X2."""

    kind: Literal["mlp"] = "mlp"
    hidden: list[Count] = Field(default_factory=lambda: [256, 256], min_length=1)
    """The width of each hidden layer."""
    output: Literal["bottleneck", "decoder"] = "decoder"
    """What psi is: the last hidden layer, or the prediction of X2."""
    epochs: int = Field(30, ge=0)
    """Passes over the rows that give X1."""
    batch_size: int = Field(128, ge=2)
    """Rows in a step, over all processes."""
    learning_rate: Rate = 0.003
    """AdamW's highest rate."""
    weight_decay: float = Field(0.1, ge=0)
    """AdamW's decoupled weight decay."""


class Supervised(Trained):
    """What the networks that train on labels have in common."""

    epochs: Count = 50
    """Passes over the labelled images."""
    batch_size: int = Field(24, ge=2)
    """Images in a step."""
    learning_rates: list[Rate] = Field(default_factory=lambda: [0.001, 0.0003], min_length=1)
    """The grid. A fifth of the budget picks the rate, and then the whole budget trains."""
    augment: bool = True
    """Mirror and shift the training images at random."""
    budgets: list[Count | Literal["all"]] | None = None
    """Train at these of the evaluation's budgets only."""
    draws: int | None = Field(None, ge=2)
    """Train on at most this many draws of each budget."""


class ResNet18(Supervised):
    """ResNet-18 on X1, trained on the labels of each budget."""

    kind: Literal["resnet18"] = "resnet18"
    pretrained: bool | str = False
    """Start from `timm/resnet18.a1_in1k` (true), another hub model, or a safetensors file."""


class FineTune(Supervised):
    """The method's context encoder under a linear head, all trained on each budget's labels."""

    kind: Literal["finetune"] = "finetune"


Network = ResNet18 | FineTune
