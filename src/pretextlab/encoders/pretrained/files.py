"""Where a pretrained model's files are, and what they hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.store.digests import digest_of_files

# Weights, settings and vocabularies. Pickled weights and code are never fetched or read.
_SUFFIXES = (".safetensors", ".json", ".txt", ".model", ".codes")
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_REMEDY = (
    "Give the name of a model with safetensors weights on the Hugging Face hub, such as "
    "sentence-transformers/all-MiniLM-L6-v2 or facebook/dinov2-small, or a folder with one."
)


@dataclass(frozen=True)
class ModelFiles:
    name: str
    """As the user wrote it."""
    folder: Path
    commit: str | None
    """On the hub. None for the user's own folder."""
    digest: str
    """Of all that decides the output: weights, vocabulary, pooling, prompts and preprocessing."""


def find_model(model: str, revision: str | None = None) -> ModelFiles:
    """The folder that `model` names, or else the hub's copy of it, fetched if need be."""
    if not all(map(find_spec, ["sentence_transformers", "transformers"])):
        raise InputError(f"The model {model} needs more packages: pip install 'pretextlab[hub]'")
    folder, commit = Path(model).expanduser(), None
    if not folder.is_dir():
        if folder.is_absolute() or folder.exists() or model.startswith("."):
            raise InputError(f"The model {model} is not a folder. {_REMEDY}")
        folder = _fetch(model, revision)
        commit = folder.name
    if not any((folder / name).is_file() for name in ("config.json", "modules.json")):
        raise InputError(f"The model {model} has no config.json. {_REMEDY}")
    if not any(folder.rglob("*.safetensors")):
        raise InputError(f"The model {model} has no safetensors weights. {_REMEDY}")
    return ModelFiles(model, folder.absolute(), commit, _digest(folder))


def _digest(folder: Path) -> str:
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix in _SUFFIXES)
    # A download leaves its bookkeeping in hidden folders.
    shown = (path for path in files if not any(part.startswith(".") for part in path.parts))
    return digest_of_files([folder / path for path in sorted(shown)])


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Turns a library's failure to fetch or load `model` into one message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The hub's, torch's and the tokenizers' errors share no base class.
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"Cannot load the model {model} ({cause}). {_REMEDY}") from error


@lru_cache
def _fetch(model: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    wanted = [f"*{suffix}" for suffix in _SUFFIXES]
    with loading(model):
        return Path(
            snapshot_download(
                model, revision=revision, allow_patterns=wanted, ignore_patterns=_OTHER_RUNTIMES
            )
        )
