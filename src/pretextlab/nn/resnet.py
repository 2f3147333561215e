"""ResNet-18 and ResNet-50 (He et al. 2016), with the parameter names that published weights use."""

from pathlib import Path
from typing import Literal, TypeAlias

import torch
from torch import Tensor, nn

from pretextlab.errors import InputError, RunError
from pretextlab.execution.imports import importing
from pretextlab.nn.winograd import WinogradConv2d

Depth: TypeAlias = Literal[18, 50]
PRETRAINED = "timm/resnet18.a1_in1k"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class BasicBlock(nn.Module):
    """Two 3x3 convolutions, added to their input. Gives `width` channels."""

    expansion = 1

    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = WinogradConv2d(channels, width, stride), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = WinogradConv2d(width, width), _last_norm(width)
        self.downsample = _shortcut(channels, width, stride)

    def forward(self, inputs: Tensor) -> Tensor:
        change: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu_()))
        return change.add_(self.downsample(inputs)).relu_()


class Bottleneck(nn.Module):
    """A 3x3 convolution between two of 1x1, added to their input. Gives 4 * `width` channels."""

    expansion = 4

    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = self.expansion * width
        self.conv1, self.bn1 = nn.Conv2d(channels, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = WinogradConv2d(width, width, stride), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = nn.Conv2d(width, outputs, 1, bias=False), _last_norm(outputs)
        self.downsample = _shortcut(channels, outputs, stride)

    def forward(self, inputs: Tensor) -> Tensor:
        narrow = self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu_())).relu_()
        change: Tensor = self.bn3(self.conv3(narrow))
        return change.add_(self.downsample(inputs)).relu_()


def _last_norm(width: int) -> nn.BatchNorm2d:
    norm = nn.BatchNorm2d(width)
    # A block that starts as the identity learns faster (Goyal et al. 2017).
    nn.init.zeros_(norm.weight)
    return norm


def _shortcut(channels: int, outputs: int, stride: int) -> nn.Sequential:
    if channels == outputs:
        return nn.Sequential()
    convolution = nn.Conv2d(channels, outputs, 1, stride, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class ResNet(nn.Module):
    """Grey or RGB images (n, c, h, w) in [-1, 1] -> (n, 1000). `fc` takes `width` features."""

    mean: Tensor
    std: Tensor

    def __init__(self, depth: Depth = 18) -> None:
        super().__init__()
        block, counts = (BasicBlock, (2, 2, 2, 2)) if depth == 18 else (Bottleneck, (3, 4, 6, 3))
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.pool: nn.Module = nn.MaxPool2d(3, 2, 1)
        self.width, stages = 64, [nn.Sequential() for _ in counts]
        for stage, count in enumerate(counts):
            for number in range(count):
                stride = 2 if stage > 0 and number == 0 else 1
                stages[stage].append(block(self.width, 64 * 2**stage, stride))
                self.width = 64 * 2**stage * block.expansion
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        self.fc: nn.Module = nn.Linear(self.width, 1000)
        for name, values in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD)):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        normalised = ((images + 1) / 2 - self.mean) / self.std
        maps = self.pool(self.bn1(self.conv1(normalised)).relu_())
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        # In this order the gradient has its channels last too, as the layers' kernels want it.
        outputs: Tensor = self.fc(maps.permute(0, 2, 3, 1).mean((1, 2)))
        return outputs


def resnet_features(weights: Path | None = None) -> tuple[nn.Module, int]:
    """ResNet-18 without its last layer, and the number of its outputs."""
    network = ResNet()
    if weights is not None:
        with importing:
            from safetensors import SafetensorError
            from safetensors.torch import load_file

        try:
            network.load_state_dict(load_file(weights), strict=True)
        except (SafetensorError, RuntimeError) as error:
            raise InputError(
                f"{weights} does not hold an ImageNet ResNet-18 with the usual parameter names "
                f"({' '.join(str(error).split())[:160]}). Set `pretrained: true` for {PRETRAINED}."
            ) from None
    network.fc = nn.Identity()
    return network, network.width


def find_weights(source: str) -> Path:
    """The safetensors file that `source` names: a path, or a model on the Hugging Face hub."""
    if (path := Path(source).expanduser()).is_file():
        return path
    if source.endswith(".safetensors"):
        raise InputError(f"The weights {source} do not exist. Check `pretrained`.")
    try:
        with importing:
            from huggingface_hub import hf_hub_download
    except ImportError:
        raise InputError(
            f"Fetching {source} needs the hub client: pip install 'pretextlab[hub]'. "
            "Or set `pretrained` to a safetensors file."
        ) from None
    try:
        return Path(hf_hub_download(source, "model.safetensors"))
    except Exception as error:  # The client's errors share no base class.
        raise RunError(
            f"The weights of {source} could not be fetched ({type(error).__name__}). Check the "
            "name and the connection, or set `pretrained` to a safetensors file."
        ) from error
