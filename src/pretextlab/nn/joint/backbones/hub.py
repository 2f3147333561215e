"""A model of the transformers library, to continue from."""

import inspect
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from pretextlab.nn.joint.backbones.base import Backbone


class _Pretrained(Backbone):
    pretrained = foreign = True

    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel

        super().__init__()
        self.model: Any = AutoModel.from_pretrained(
            folder, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        )


class PretrainedText(_Pretrained):
    """Takes terms (n, 2, length) of tokens. Features are the mean state of those with weight."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        if self.model.config.is_encoder_decoder:
            self.model = self.model.get_encoder()
        with torch.no_grad():
            self.width = self(torch.ones(1, 2, 2)).shape[1]

    def forward(self, terms: Tensor) -> Tensor:
        tokens, kept = terms.long().unbind(1)
        states: Tensor = self.model(input_ids=tokens, attention_mask=kept).last_hidden_state
        return (states * kept[:, :, None]).sum(1) / kept.sum(1, keepdim=True).clamp(min=1)


class PretrainedImages(_Pretrained):
    """The features are the state of the class token, or the mean of the last feature maps."""

    mean: Tensor
    std: Tensor

    def __init__(self, folder: Path, size: tuple[int, ...]) -> None:
        from transformers import AutoImageProcessor

        super().__init__(folder)
        self.model = getattr(self.model, "vision_model", self.model)  # Half of CLIP and its kin.
        accepted = inspect.signature(self.model.forward).parameters
        if "pixel_values" not in accepted:
            raise TypeError("it takes no images")
        self.options = dict.fromkeys({"interpolate_pos_encoding"} & set(accepted), True)
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        for name, values in (("mean", processor.image_mean), ("std", processor.image_std)):
            self.register_buffer(name, torch.tensor(values).view(-1, 1, 1), persistent=False)
        with torch.no_grad():
            self.width = self(torch.zeros(1, 1, *size)).shape[1]

    def forward(self, images: Tensor) -> Tensor:
        pixels = ((images + 1) / 2 - self.mean) / self.std
        states: Tensor = self.model(pixel_values=pixels, **self.options).last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))
