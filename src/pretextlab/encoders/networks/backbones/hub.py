"""Pretrained models of the transformers library as backbones, to be trained further."""

import inspect
from pathlib import Path

import torch
from torch import Tensor

from pretextlab.encoders.networks.backbones.base import FeatureNet
from pretextlab.execution.imports import importing
from pretextlab.nn import hub_models


class HubBackbone(FeatureNet):
    """The model that is saved in `folder`."""

    pretrained = third_party = True
    sample: Tensor
    """A batch of one input, for trying the model."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, missing = hub_models.load_network(folder)
        self.missing = hub_models.weights_named(self.model, missing)

    def require_whole(self, name: str) -> None:
        """Raise InputError if the features depend on a weight that the model's files lack."""
        hub_models.require_unused(name, self.missing, lambda: self(self.sample))

    def _measure(self, sample: Tensor) -> None:
        self.sample = sample
        with torch.no_grad():
            self.width = self(sample).shape[1]


class PretrainedText(HubBackbone):
    """Token numbers and their mask (n, 2, length) -> the mean state of the unmasked tokens."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        if self.model.config.is_encoder_decoder:
            self.model = self.model.get_encoder()
        self._measure(torch.ones(1, 2, 2))

    def forward(self, terms: Tensor) -> Tensor:
        tokens, kept = terms.long().unbind(1)
        states: Tensor = self.model(input_ids=tokens, attention_mask=kept).last_hidden_state
        return (states * kept[:, :, None]).sum(1) / kept.sum(1, keepdim=True).clamp(min=1)


class PretrainedImages(HubBackbone):
    """Images (n, c, h, w) in [-1, 1] -> the class token's state, or else the mean state."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, folder: Path, size: tuple[int, ...], pooling: hub_models.Pooling | None
    ) -> None:
        with importing:
            from transformers import AutoImageProcessor

        super().__init__(folder)
        self.model = getattr(self.model, "vision_model", self.model)  # As in CLIP.
        self.pooling = pooling or hub_models.pooling_of(self.model)
        accepted = inspect.signature(self.model.forward).parameters
        if "pixel_values" not in accepted:
            raise TypeError("it takes no images")
        self.options = dict.fromkeys({"interpolate_pos_encoding"} & set(accepted), True)
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        for name, values in (("mean", processor.image_mean), ("std", processor.image_std)):
            self.register_buffer(name, torch.tensor(values).view(-1, 1, 1), persistent=False)
        self._measure(torch.zeros(1, 1, *size))

    def forward(self, images: Tensor) -> Tensor:
        pixels = ((images + 1) / 2 - self.mean) / self.std
        options = self.options | hub_models.patch_order(self.model, pixels)
        states = self.model(pixel_values=pixels, **options).last_hidden_state
        return hub_models.pooled(states, self.pooling)
