"""Images through transformers, with each model's own preprocessing and pooling."""

import inspect
import threading
from functools import lru_cache
from typing import Any

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.pretrained.files import ModelFiles, loading
from pretextlab.errors import InputError
from pretextlab.progress import advance

BATCH = 32
_EXAMPLE = "Name an image model of the transformers library, such as facebook/dinov2-small."
_one_at_a_time = threading.Lock()


def encode_images(files: ModelFiles, images: Array, size: int | None = None) -> Array:
    """(n, height, width, 1 or 3) in uint8 -> (n, width of the model) in float32, of unit length.

    `size` is the side of what the network sees, in place of the model's own.
    """
    import torch
    from PIL import Image

    with _one_at_a_time, torch.inference_mode():
        processor, model = _load(files)
        sizes = _rescaled(processor, size) if size else {}
        blocks = []
        for start in range(0, len(images), BATCH):
            batch = images[start : start + BATCH]
            pictures = [Image.fromarray(np.repeat(it, 3 // it.shape[2], axis=2)) for it in batch]
            inputs = processor(pictures, return_tensors="pt", **sizes).to(model.device)
            pooled = _pooled(model, inputs, resized=size is not None)
            blocks.append(torch.nn.functional.normalize(pooled.flatten(1)).cpu().numpy())
            advance("Encoding images", start + len(batch), len(images))
    return np.vstack(blocks)


def input_side(files: ModelFiles) -> int:
    """The side in pixels that the model was made for."""
    with _one_at_a_time:
        return _side(_load(files)[0])


def _side(processor: Any) -> int:
    crops = getattr(processor, "do_center_crop", False)
    return int(min(dict(processor.crop_size if crops else processor.size).values()))


def _rescaled(processor: Any, size: int) -> dict[str, dict[str, int]]:
    """The model's resizing and cropping, in the same proportion to each other."""
    factor = size / _side(processor)
    return {
        step: {edge: round(factor * pixels) for edge, pixels in dict(own).items()}
        for step in ("size", "crop_size")
        if (own := getattr(processor, step, None))
    }


def _pooled(model: Any, inputs: Any, *, resized: bool) -> Any:
    # A model of images and text, such as CLIP, has a method for its image half.
    forward = getattr(model, "get_image_features", model.forward)
    adapts = resized and "interpolate_pos_encoding" in inspect.signature(forward).parameters
    outputs = forward(**inputs, **({"interpolate_pos_encoding": True} if adapts else {}))
    pooled = outputs.get("pooler_output")
    if pooled is not None:
        return pooled
    states = outputs.last_hidden_state  # Tokens that start with the class token, or feature maps.
    return states[:, 0] if states.ndim == 3 else states.mean((2, 3))


@lru_cache(maxsize=1)
def _load(files: ModelFiles) -> tuple[Any, Any]:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    if not any(files.folder.glob("*processor_config.json")):
        raise InputError(f"The model {files.name} does not say how to prepare images. {_EXAMPLE}")
    with loading(files.name):
        processor = AutoImageProcessor.from_pretrained(files.folder, trust_remote_code=False)
        model, report = AutoModel.from_pretrained(
            files.folder,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
    # Missing weights are drawn at random. A classifier such as ViT comes without its pooler.
    missing = {key.partition(".")[0] for key in report["missing_keys"]}
    if "pooler" in missing:
        model.pooler = None
    if missing - {"pooler"} or model.config.is_encoder_decoder:
        raise InputError(f"The model {files.name} is not a whole image encoder. {_EXAMPLE}")
    return processor, model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
