"""A text as the mean-pooled, unit-length output of a pretrained transformer."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.progress import advance
from pretextlab.spec.text import SentenceEncoder

BATCH = 64
MOST_TOKENS = 256
# A fast tokenizer refuses calls from two threads, and torch uses every core anyway.
_one_at_a_time = threading.Lock()


def encode_sentences(texts: Sequence[str], spec: SentenceEncoder) -> Array:
    """(n, width of the model) in float32. Texts are cut at 256 word pieces."""
    import torch

    with _one_at_a_time, torch.inference_mode():
        tokenizer, model = _load(spec.model, spec.revision)
        limit = min(MOST_TOKENS, tokenizer.model_max_length)
        embeddings = np.empty((len(texts), model.config.hidden_size), np.float32)
        # Texts of like length share a batch, which spares most of the padding.
        order = np.argsort([len(text) for text in texts], kind="stable")
        for start in range(0, len(texts), BATCH):
            rows = order[start : start + BATCH]
            batch = tokenizer(
                [texts[row] for row in rows],
                padding=True,
                truncation=True,
                max_length=limit,
                return_tensors="pt",
            ).to(model.device)
            states = model(**batch).last_hidden_state
            summed = (states * batch["attention_mask"].unsqueeze(-1)).sum(dim=1)
            embeddings[rows] = torch.nn.functional.normalize(summed.float()).cpu().numpy()
            advance("Encoding sentences", start + len(rows), len(texts))
    return embeddings


@lru_cache(maxsize=1)
def _load(name: str, revision: str | None) -> tuple[Any, Any]:
    import torch

    try:
        from transformers import AutoModel, AutoTokenizer
    except ImportError as error:
        raise InputError(
            "views.target asks for a sentence encoder, which needs the transformers package. "
            "Install it with: pip install 'pretextlab[hub]'"
        ) from error
    source = {"revision": revision, "trust_remote_code": False}
    try:
        model = AutoModel.from_pretrained(name, use_safetensors=True, **source)
        tokenizer = AutoTokenizer.from_pretrained(name, **source)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"views.target.model: cannot load {name!r} ({cause}). Give the name of an encoder with "
            "safetensors weights on the Hugging Face hub or, with no network, a folder with one."
        ) from error
    return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
