"""The context encoder of Pathak et al. (2016), for images of any size."""

import math
from dataclasses import dataclass

from torch import Tensor, nn

from pretextlab.nn.masking import Masking
from pretextlab.nn.masks import Mask

Shape = tuple[int, ...]  # (channels, height, width)


@dataclass(frozen=True)
class Architecture:
    """The size of a context encoder."""

    widths: tuple[int, ...]
    """Channels after each halving. Small images use the last ones; large ones repeat the last."""
    bottleneck: int
    """The width of the code between the encoder and the decoder."""

    def stages(self, shape: Shape) -> list[int]:
        """The width of each stage, for as many halvings as bring the longer side to 4 to 7."""
        count = max(int(math.log2(max(shape[1:]) / 4)), 1)
        return [*self.widths[-count:], *self.widths[-1:] * (count - len(self.widths))]


SIZES = {
    "small": Architecture((16, 32, 64, 128), 1024),
    "reference": Architecture((64, 64, 128, 256, 512), 4000),
}


def _halvings(shape: Shape, widths: list[int], running: bool = True) -> tuple[nn.Sequential, int]:
    """Strided convolutions with a flat output, and the length of that output."""
    channels, height, width = shape
    layers: list[nn.Module] = []
    for stage, following in enumerate(widths):
        # A side of length 1 is not halved again.
        rows, columns = ((4, 2, 1) if side > 1 else (1, 1, 0) for side in (height, width))
        kernel, stride, padding = zip(rows, columns, strict=True)
        layers.append(nn.Conv2d(channels, following, kernel, stride, padding, bias=stage == 0))
        if stage:
            layers.append(nn.BatchNorm2d(following, track_running_stats=running))
        layers.append(nn.LeakyReLU(0.2, inplace=True))
        channels, height, width = following, max(height // 2, 1), max(width // 2, 1)
    return nn.Sequential(*layers, nn.Flatten()), channels * height * width


class ContextNetwork(nn.Sequential):
    """The encoder: visible pixels (n, *shape) -> codes (n, bottleneck)."""

    def __init__(self, shape: Shape, architecture: Architecture) -> None:
        halvings, length = _halvings(shape, architecture.stages(shape))
        super().__init__(
            halvings,
            nn.Linear(length, architecture.bottleneck, bias=False),
            nn.BatchNorm1d(architecture.bottleneck),
            nn.LeakyReLU(0.2),
        )


class InpaintingDecoder(nn.Module):
    """Codes (n, bottleneck) -> predicted pixels (n, *shape) in [-1, 1]."""

    def __init__(self, shape: Shape, architecture: Architecture) -> None:
        super().__init__()
        channels, self.height, self.width = shape
        widths = architecture.stages(shape)[::-1]
        self.start = (*(math.ceil(side / 2 ** len(widths)) for side in shape[1:]), widths[0])
        self.spread = nn.Linear(architecture.bottleneck, math.prod(self.start), bias=False)
        layers: list[nn.Module] = []
        for stage, (width, following) in enumerate(
            zip(widths, [*widths[1:], channels], strict=True)
        ):
            last = stage == len(widths) - 1
            layers += [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            layers.append(nn.ConvTranspose2d(width, following, 4, 2, 1, bias=last))
        self.doublings = nn.Sequential(*layers)
        # torch's default scales this layer by its few outputs, which would start it far too large.
        nn.init.normal_(self.doublings.get_parameter(f"{len(layers) - 1}.weight"), std=0.02)

    def forward(self, codes: Tensor) -> Tensor:
        start = self.spread(codes).unflatten(1, self.start).permute(0, 3, 1, 2)
        doubled: Tensor = self.doublings(start)
        return doubled[:, :, : self.height, : self.width].float().tanh()


class Discriminator(nn.Sequential):
    """Pixels (n, *shape) -> the logit (n, 1) that they are real, and not predicted."""

    def __init__(self, shape: Shape, architecture: Architecture) -> None:
        halvings, length = _halvings(shape, architecture.stages(shape), running=False)
        super().__init__(halvings, nn.Linear(length, 1))


class ContextEncoderNet(nn.Module):
    """Predicts the part of an image that `mask` hides from the part that it leaves visible."""

    def __init__(self, mask: Mask, architecture: Architecture) -> None:
        super().__init__()
        self.masking = Masking(mask)
        self.encoder = ContextNetwork(self.masking.input_shape, architecture)
        self.decoder = InpaintingDecoder(self.masking.target_shape, architecture)

    def forward(self, inputs: Tensor) -> Tensor:
        predictions: Tensor = self.decoder(self.encoder(inputs))
        return predictions

    def psi(self, images: Tensor, output: str) -> Tensor:
        """Stored images (n, h, w, c) -> codes (n, bottleneck), or the predicted X2 (n, d2)."""
        codes: Tensor = self.encoder(self.masking.visible(images))
        return codes if output == "bottleneck" else self.masking.as_x2(self.decoder(codes))
