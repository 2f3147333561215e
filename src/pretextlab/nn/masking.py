"""Applies a mask to batches of images on the device, which become (n, c, h, w) in [-1, 1]."""

import torch
from torch import Tensor, nn

from pretextlab.nn.masks import CHROMA, LUMA, MID_GREY, Mask, block_numbers, hidden_block_count
from pretextlab.nn.trainable import RandomNumbers

LARGEST_SHIFT = 1 / 16


def augmented(images: Tensor, draws: RandomNumbers, *, flip: bool = True) -> Tensor:
    """Shift `images` (n, h, w, c) a little, repeating their edge. With `flip`, mirror half."""
    count, height, width, channels = images.shape
    down, right, mirror = draws.uniform(count, 3, 1).unbind(1)

    def shifted(length: int, amount: Tensor) -> Tensor:
        reach = round(length * LARGEST_SHIFT)
        offset = (amount * (2 * reach + 1)).long() - reach
        return (torch.arange(length, device=images.device) + offset).clamp(0, length - 1)

    rows, columns = shifted(height, down), shifted(width, right)
    if flip:
        columns = torch.where(mirror < 0.5, width - 1 - columns, columns)
    places = (rows[:, :, None] * width + columns[:, None, :]).view(count, -1, 1)
    flat = images.reshape(count, -1, channels)
    return flat.gather(1, places.expand(-1, -1, channels)).view(images.shape)


def centred(images: Tensor) -> Tensor:
    """Stored images (n, h, w, c) in uint8 -> (n, c, h, w) in [-1, 1], with channels last."""
    return images.permute(0, 3, 1, 2).float() / 127.5 - 1


class Masking(nn.Module):
    """Cuts stored images (n, h, w, c) into a network's inputs and its targets."""

    hidden: Tensor
    """(h, w), true for each hidden pixel."""
    blocks: Tensor
    """(h, w), the number of each pixel's block, for `random_blocks`."""
    places: Tensor
    """The positions of X2's pixels in a flattened target."""
    to_ycbcr: Tensor

    def __init__(self, mask: Mask) -> None:
        super().__init__()
        self.mask = mask
        height, width, channels = mask.shape
        self.rows, self.columns = mask.target_box()
        box = mask.hidden[self.rows, self.columns]
        self.input_shape = (1 if mask.kind == "color" else channels, height, width)
        self.target_shape = (2 if mask.kind == "color" else channels, *box.shape)
        constants = {
            "hidden": torch.tensor(mask.hidden),
            "blocks": torch.tensor(block_numbers(height, width, mask.options.get("grid", 1))),
            "places": torch.tensor(box | (not mask.hides_places)).flatten().nonzero()[:, 0],
            "to_ycbcr": torch.cat([torch.tensor(LUMA), torch.tensor(CHROMA)], dim=1),
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)

    def visible(self, images: Tensor) -> Tensor:
        """A trained model's input (n, *input_shape), in which hidden pixels are mid-grey."""
        if self.mask.kind == "color":
            return self._ycbcr(centred(images))[:, :1]
        return torch.where(self.hidden, 0.0, centred(images))

    def blanked(self, images: Tensor) -> Tensor:
        """Stored images with mid-grey in place of the hidden pixels."""
        return images.masked_fill(self.hidden[:, :, None], MID_GREY)

    def split(self, images: Tensor, draws: RandomNumbers) -> tuple[Tensor, Tensor, Tensor | None]:
        """Inputs, targets, and a mask of the target pixels that the loss counts (None: all)."""
        pixels, kind = centred(images), self.mask.kind
        if kind == "color":
            ycbcr = self._ycbcr(pixels)
            return ycbcr[:, :1], ycbcr[:, 1:], None
        if kind == "denoise":
            noise = draws.normal(*images.shape).permute(0, 3, 1, 2)
            return (pixels + 2 * self.mask.options["noise"] * noise).clamp(-1, 1), pixels, None
        hidden = self._fresh_blocks(len(images), draws) if kind == "random_blocks" else self.hidden
        counted = hidden if kind in ("random_blocks", "stripes") else None
        return torch.where(hidden, 0.0, pixels), pixels[:, :, self.rows, self.columns], counted

    def as_x2(self, targets: Tensor) -> Tensor:
        """Targets or predictions as the view gives X2: (n, d2) in [0, 1]."""
        flat = targets.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, self.places)
        return (flat.flatten(1) + 1) / 2

    def completed(self, inputs: Tensor, predictions: Tensor, counted: Tensor | None) -> Tensor:
        """Whole images (n, c, h, w): `inputs`, with `predictions` in place of what is hidden."""
        if self.mask.kind == "color":
            to_rgb = self.to_ycbcr.cpu().inverse().to(inputs.device)
            return torch.einsum("nchw,cd->ndhw", torch.cat([inputs, predictions], 1), to_rgb)
        if counted is not None:
            return torch.where(counted, predictions, inputs)
        whole = inputs.clone()
        whole[:, :, self.rows, self.columns] = predictions
        return whole

    def _ycbcr(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 2, 3, 1) @ self.to_ycbcr).permute(0, 3, 1, 2)

    def _fresh_blocks(self, count: int, draws: RandomNumbers) -> Tensor:
        """(count, 1, h, w): other hidden blocks for each image."""
        grid, fraction = self.mask.options["grid"], self.mask.options["fraction"]
        chosen = draws.uniform(count, grid**2).argsort(1) < hidden_block_count(grid, fraction)
        return chosen.index_select(1, self.blocks.flatten()).view(count, 1, *self.blocks.shape)
