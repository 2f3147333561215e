"""ResNet-18 (He et al. 2016), with the parameter names that published weights use."""

from pathlib import Path

import torch
from torch import Tensor, nn

from pretextlab.errors import InputError, RunError
from pretextlab.execution.imports import importing

PRETRAINED = "timm/resnet18.a1_in1k"
FEATURES = 512
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        stride = 1 if channels == width else 2
        self.conv1 = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(channels, width, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(width))
        # A block that starts as the identity learns faster (Goyal et al. 2017).
        nn.init.zeros_(self.bn2.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        change: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu_()))
        return change.add_(self.downsample(inputs)).relu_()


class ResNet18Net(nn.Module):
    """Grey or RGB images (n, c, h, w) in [-1, 1] -> (n, outputs)."""

    mean: Tensor
    std: Tensor

    def __init__(self, outputs: int = 1000) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.pool: nn.Module = nn.MaxPool2d(3, 2, 1)
        self.layer1 = nn.Sequential(ResidualBlock(64, 64), ResidualBlock(64, 64))
        self.layer2 = nn.Sequential(ResidualBlock(64, 128), ResidualBlock(128, 128))
        self.layer3 = nn.Sequential(ResidualBlock(128, 256), ResidualBlock(256, 256))
        self.layer4 = nn.Sequential(ResidualBlock(256, FEATURES), ResidualBlock(FEATURES, FEATURES))
        self.fc: nn.Module = nn.Linear(FEATURES, outputs)
        for name, values in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD)):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        normalised = ((images + 1) / 2 - self.mean) / self.std
        maps = self.pool(self.bn1(self.conv1(normalised)).relu_())
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        outputs: Tensor = self.fc(maps.mean((2, 3)))
        return outputs


def resnet_features(weights: Path | None = None) -> tuple[nn.Module, int]:
    """ResNet-18 without its last layer, and the number of its outputs."""
    network = ResNet18Net()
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
    return network, FEATURES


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
