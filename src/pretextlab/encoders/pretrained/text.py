"""Texts through sentence-transformers, which applies each model's own pooling and prompt."""

import json
import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.pretrained.files import ModelFiles, loading, require_vocabulary
from pretextlab.encoders.pretrained.gpu import on_a_gpu
from pretextlab.errors import InputError
from pretextlab.execution.global_generators import between_turns, global_stream
from pretextlab.execution.imports import importing
from pretextlab.progress import advance

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from transformers import PreTrainedModel

    from pretextlab.nn.hub_models import Weights

BATCH = 64
# Within this many texts, those of like length share a batch, which spares most of the padding.
_SORTED_TOGETHER = 1024
# A fast tokenizer refuses calls from two threads, and torch uses every core anyway.
_one_at_a_time = threading.Lock()


@between_turns()
def encode_texts(files: ModelFiles, texts: Sequence[str], prompt: str | None = None) -> Array:
    """Encode texts as (n, d) in float32, of unit length. A text is cut at the model's limit."""
    with _one_at_a_time:
        model = _load(files)
    with on_a_gpu(model, len(texts), _one_at_a_time):
        if prompt is None and model.default_prompt_name is None:
            prompt = {name.lower(): it for name, it in model.prompts.items()}.get("classification")
        blocks = []
        for start in range(0, max(len(texts), 1), _SORTED_TOGETHER):
            block = list(texts[start : start + _SORTED_TOGETHER]) or [""]
            blocks.append(
                model.encode(
                    block,
                    prompt=prompt,
                    batch_size=BATCH,
                    normalize_embeddings=True,
                    show_progress_bar=False,
                )
            )
            advance("Encoding texts", start + len(block), max(len(texts), 1))
    return np.vstack(blocks, dtype=np.float32)[: len(texts)]


def names_its_pooling(folder: Path) -> bool:
    """Whether the model says how its tokens become one vector, as sentence encoders do."""
    return (folder / "modules.json").is_file()


@lru_cache(maxsize=1)
def _load(files: ModelFiles) -> "SentenceTransformer":
    with importing:
        from sentence_transformers import SentenceTransformer

        from pretextlab.nn.hub_models import require_unused

    with loading(files.name):
        if not names_its_pooling(files.folder):
            _require_text_encoder(files)
        options = {"use_safetensors": True, "dtype": "float32", "ignore_mismatched_sizes": True}
        with global_stream(0, "missing weights"):
            model = SentenceTransformer(
                str(files.folder), device="cpu", trust_remote_code=False, model_kwargs=options
            )
        modules = [one for one in model.modules() if hasattr(one, "auto_model")]
        for module in modules:
            require_vocabulary(files, module.tokenizer)
        features = partial(model.encode, ["a"], show_progress_bar=False)
        missing = _missing_weights([module.auto_model for module in modules], files.folder)
        require_unused(files.name, missing, features)
    return model


def _missing_weights(networks: list["PreTrainedModel"], folder: Path) -> "Weights":
    """The weights that the checkpoint lacks.

    sentence-transformers does not pass on what transformers reports, so it is loaded again.
    """
    with importing:
        from pretextlab.nn.hub_models import load_network, weights_named

    missing: Weights = []
    for network, path in product(networks, folder.rglob("config.json")):
        is_its_kind = json.loads(path.read_bytes()).get("model_type") == network.config.model_type
        if is_its_kind and any(path.parent.glob("*.safetensors")):
            missing += weights_named(network, load_network(path.parent, type(network))[1])
    return missing


def _require_text_encoder(files: ModelFiles) -> None:
    """Refuse a network that is no text encoder. The library would average its states anyway."""
    with importing:
        from transformers import AutoConfig

    config = AutoConfig.from_pretrained(files.folder, trust_remote_code=False)
    made_as = " ".join(config.architectures or [])
    if config.is_encoder_decoder or "CausalLM" in made_as or "LMHead" in made_as:
        problem = "generates text, and defines no embedding of one"
    elif not hasattr(config, "vocab_size"):
        problem = "is not a model of text alone"
    else:
        return
    raise InputError(
        f"The model {files.name} {problem}. Name a sentence encoder, such as "
        "sentence-transformers/all-MiniLM-L6-v2."
    )
