"""Images through transformers, with each model's own preprocessing and pooling."""

import inspect
import json
import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.pretrained.files import ModelFiles, loading, require_vocabulary
from pretextlab.encoders.pretrained.gpu import on_a_gpu
from pretextlab.errors import InputError
from pretextlab.execution.global_generators import between_turns
from pretextlab.execution.imports import importing
from pretextlab.progress import advance

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import (
        BaseImageProcessor,
        BatchFeature,
        PreTrainedModel,
        PreTrainedTokenizerBase,
    )

BATCH = 32
_EXAMPLE = "Name an image model of the transformers library, such as facebook/dinov2-small."
_one_at_a_time = threading.Lock()


@between_turns()
def encode_images(
    files: ModelFiles,
    images: Array,
    size: int | None = None,
    pooling: Literal["first"] | None = None,
) -> Array:
    """Encode images (n, height, width, 1 or 3) in uint8 as (n, d) in float32, of unit length.

    `size` is the side of what the network sees, in place of the model's own. A model without a
    pooler gives its class token, or else its mean state, unless `pooling` says otherwise.
    """
    with importing:
        import torch
        from PIL import Image

    with _one_at_a_time:
        processor, model, _ = _load(files)
    # MPS lacks some of the operations that image models use.
    with on_a_gpu(model, len(images), _one_at_a_time, "cuda"), torch.no_grad():
        sizes = _rescaled(processor, size) if size else {}
        blocks = []
        for start in range(0, len(images), BATCH):
            batch = images[start : start + BATCH]
            pictures = [Image.fromarray(np.repeat(it, 3 // it.shape[2], axis=2)) for it in batch]
            inputs = processor(pictures, return_tensors="pt", **sizes).to(model.device)
            pooled = _pooled(model, inputs, pooling, resized=size is not None)
            blocks.append(torch.nn.functional.normalize(pooled.flatten(1)).cpu().numpy())
            advance("Encoding images", start + len(batch), len(images))
    return np.vstack(blocks)


@between_turns()
def encode_captions(files: ModelFiles, captions: Sequence[str]) -> Array:
    """Encode texts as (n, d) of unit length, with the text half of a model such as SigLIP."""
    with importing:
        import torch

        from pretextlab.nn.hub_models import require_unused, weights_named

    require_text_half(files)
    with _one_at_a_time, torch.no_grad(), loading(files.name):
        (_, model, missing), tokenizer = _load(files), _tokenizer(files)
        # SigLIP pools its last position, so it needs the padding and the case of its training.
        longest = model.config.text_config.max_position_embeddings
        options = {"padding": "max_length", "max_length": longest, "truncation": True}

        def encoded(start: int) -> "Tensor":
            batch = [caption.lower() for caption in captions[start : start + BATCH]]
            tokens = tokenizer(batch, return_tensors="pt", **options)
            found: Tensor = model.get_text_features(**tokens).pooler_output
            return torch.nn.functional.normalize(found)

        require_unused(files.name, weights_named(model, missing), partial(encoded, 0))
        return np.vstack([encoded(start).numpy() for start in range(0, len(captions), BATCH)])


def require_text_half(files: ModelFiles) -> None:
    """Refuse a model of images alone. It reads only the settings, and so is quick."""
    with loading(files.name):
        settings = json.loads((files.folder / "config.json").read_bytes())
    if not {"text_config", "vision_config"} <= settings.keys():
        raise InputError(
            f"The model {files.name} cannot compare class names with images. Name a model of "
            "images and text, such as google/siglip-base-patch16-224."
        )


def _tokenizer(files: ModelFiles) -> "PreTrainedTokenizerBase":
    with importing:
        from transformers import AutoTokenizer, PreTrainedTokenizerFast

    # SigLIP's own class needs sentencepiece, and its tokenizer.json gives the same without it.
    is_described = (files.folder / "tokenizer.json").is_file()
    loader = PreTrainedTokenizerFast if is_described else AutoTokenizer
    tokenizer: PreTrainedTokenizerBase = loader.from_pretrained(
        files.folder, trust_remote_code=False
    )
    require_vocabulary(files, tokenizer)
    return tokenizer


@between_turns()
def input_side(files: ModelFiles) -> int:
    """The side in pixels that the model was made for."""
    with _one_at_a_time:
        return _side(_load(files)[0])


def _side(processor: "BaseImageProcessor") -> int:
    crops = getattr(processor, "do_center_crop", False)
    return int(min(dict(processor.crop_size if crops else processor.size).values()))


def _rescaled(processor: "BaseImageProcessor", size: int) -> dict[str, dict[str, int]]:
    """The processor's options for resizing and cropping, scaled so that it gives `size` pixels."""
    factor = size / _side(processor)
    return {
        step: {edge: round(factor * pixels) for edge, pixels in dict(own).items()}
        for step in ("size", "crop_size")
        if (own := getattr(processor, step, None))
    }


def _pooled(
    model: "PreTrainedModel",
    inputs: "BatchFeature",
    pooling: Literal["first"] | None,
    *,
    resized: bool,
) -> "Tensor":
    """One vector for each image of a prepared batch: the model's own, or else pooled states."""
    with importing:
        from pretextlab.nn.hub_models import patch_order, pooled, pooling_of

    # A model of images and text, such as CLIP, has a method for its image half.
    forward = getattr(model, "get_image_features", model.forward)
    options: dict[str, Tensor | bool] = {**patch_order(model, inputs["pixel_values"])}
    if resized and "interpolate_pos_encoding" in inspect.signature(forward).parameters:
        options["interpolate_pos_encoding"] = True
    outputs = forward(**inputs, **options)
    own: Tensor | None = outputs.get("pooler_output")
    if own is not None:
        return own
    return pooled(outputs.last_hidden_state, pooling or pooling_of(model))


@lru_cache(maxsize=1)
def _load(files: ModelFiles) -> tuple["BaseImageProcessor", "PreTrainedModel", set[str]]:
    """The model's preprocessing, its network, and the names of the weights that its files lack."""
    with importing:
        from PIL import Image
        from transformers import AutoImageProcessor

        from pretextlab.nn.hub_models import load_network, require_unused, weights_named

    if not any(files.folder.glob("*processor_config.json")):
        raise InputError(f"The model {files.name} does not say how to prepare images. {_EXAMPLE}")
    with loading(files.name):
        processor = AutoImageProcessor.from_pretrained(files.folder, trust_remote_code=False)
        model, missing = load_network(files.folder)
        if model.config.is_encoder_decoder:
            raise InputError(f"The model {files.name} is not an image encoder. {_EXAMPLE}")
        if any(name.startswith("pooler.") for name in missing):  # As in a classifier such as ViT.
            model.pooler = None
        grey = processor([Image.new("RGB", (64, 64), "grey")], return_tensors="pt")
        features = partial(_pooled, model, grey, None, resized=False)
        require_unused(files.name, weights_named(model, missing), features)
    return processor, model.eval(), missing
