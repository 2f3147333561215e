"""The context encoder's loss: L2 on the hidden part, and optionally an adversary."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

from pretextlab.arrays import Array
from pretextlab.nn.batches import Batch
from pretextlab.nn.context_encoder import Architecture, ContextEncoderNet, Discriminator
from pretextlab.nn.masking import augmented, centred
from pretextlab.nn.masks import Mask
from pretextlab.nn.trainable import Inputs, RandomNumbers, Trainable

# How many held-out images the picture of inpaintings shows.
SHOWN = 8


class Inpainting(Trainable):
    """Trains a context encoder on batches of one column, stored images (n, h, w, c).

    `adversarial` is the weight of the adversarial loss against L2. With 0 there is no
    discriminator. `held_out` images are scored and drawn after each epoch.
    """

    model: ContextEncoderNet
    betas = (0.5, 0.999)

    def __init__(
        self,
        mask: Mask,
        architecture: Architecture,
        adversarial: float = 0.0,
        augment: bool = False,
        held_out: Array | None = None,
    ) -> None:
        super().__init__()
        self.model = ContextEncoderNet(mask, architecture)
        self.adversarial, self.augment, self.held_out = adversarial, augment, held_out
        if adversarial:
            self.discriminator = Discriminator(self.model.masking.target_shape, architecture)

    def rates(self) -> list[tuple[nn.Module, float]]:
        return super().rates() + ([(self.discriminator, 0.1)] if self.adversarial else [])

    def prepare(self, batch: Batch, draws: RandomNumbers) -> Inputs:
        (images,) = batch
        assert isinstance(images, Tensor)
        return self.model.masking.split(augmented(images, draws) if self.augment else images, draws)

    def forward(self, inputs: Tensor, targets: Tensor, counted: Tensor | None) -> dict[str, Tensor]:
        predictions = self.model(inputs)
        l2 = _l2(predictions, targets, counted)
        if not self.adversarial:
            return {"loss": l2}
        if counted is not None:
            predictions = torch.where(counted, predictions, targets)
        # One backward pass trains both networks: each loss holds the other network constant.
        frozen = {name: value.detach() for name, value in self.discriminator.named_parameters()}
        generator_loss = softplus(
            -functional_call(self.discriminator, frozen, predictions).float()
        ).mean()
        real, fake = (self.discriminator(each).float() for each in (targets, predictions.detach()))
        discriminator_loss = softplus(-real).mean() + softplus(fake).mean()
        loss = (1 - self.adversarial) * l2 + self.adversarial * generator_loss + discriminator_loss
        return {
            "loss": loss,
            "l2": l2,
            "adversarial": generator_loss,
            "discriminator": discriminator_loss,
        }

    def evaluate(self, device: torch.device) -> tuple[dict[str, float], dict[str, Array]]:
        if self.held_out is None:
            return {}, {}
        images, masking = torch.tensor(self.held_out, device=device), self.model.masking
        inputs, targets, counted = masking.split(images, RandomNumbers(0, device))
        predictions = torch.cat([self.model(some) for some in inputs.split(64)])
        rows = inputs, masking.completed(inputs, predictions, counted), centred(images)
        picture = _grid([row[:SHOWN].expand(-1, images.shape[3], -1, -1) for row in rows])
        return {"held_out_l2": float(_l2(predictions, targets, counted))}, {"inpaintings": picture}


def _l2(predictions: Tensor, targets: Tensor, counted: Tensor | None) -> Tensor:
    """The mean squared error over the `counted` pixels, or over all."""
    errors = (predictions - targets).square()
    return errors.mean() if counted is None else (errors * counted).mean() / counted.float().mean()


def _grid(rows: list[Tensor]) -> Array:
    """One picture (height, width, channels) with a row for each batch (n, c, h, w)."""
    framed = nn.functional.pad(torch.stack(rows), (1, 1, 1, 1), value=1.0)
    tiled = framed.permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1)
    return ((tiled.clamp(-1, 1) + 1) * 127.5).round().byte().cpu().numpy()
