"""Where a pretrained model's files are, and what they hold."""

import atexit
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, combinations, islice
from pathlib import Path
from typing import TYPE_CHECKING

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.store.digests import digest_of_file, digest_of_json

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# Weights, settings and vocabularies. Pickled weights and code are never fetched or read.
_SUFFIXES = (".safetensors", ".json", ".txt", ".model", ".codes")
_OTHER_RUNTIMES = ("onnx", "openvino", "coreml")
_MOST_GUESSES = 20_000
_REMEDY = (
    "Give the name of a model with safetensors weights on the Hugging Face hub, such as "
    "sentence-transformers/all-MiniLM-L6-v2 or facebook/dinov2-small, or a folder with one."
)


@dataclass(frozen=True)
class ModelFiles:
    """A pretrained model's folder on this machine."""

    name: str
    """As the user wrote it."""
    folder: Path
    commit: str | None
    """On the hub. None for the user's own folder."""
    digest: str
    """A hash of the weights, vocabulary, pooling, prompts and preprocessing."""


def find_model(model: str, revision: str | None = None) -> ModelFiles:
    """Like `locate_model`, for a new fit: it also refuses a model that needs code of its own."""
    files = locate_model(model, revision)
    for name, _ in filter(_is_for_torch, _contents(files.folder)):
        if Path(name).name == "config.json":
            _require_stock_network(model, files.folder / name)
    return files


def find_frozen_model(model: str, revision: str | None = None) -> ModelFiles:
    """Like `find_model`, and it refuses one of timm, whose files do not say how to run it."""
    files = find_model(model, revision)
    for config in files.folder.glob("config.json"):
        if {"architecture", "model_type"} & json.loads(config.read_bytes()).keys() == {
            "architecture"
        }:
            raise InputError(
                f"The model {model} is one of the library timm. Name one of transformers, such as "
                "facebook/dinov2-small, or make this one a backbone (docs/how-to/own-network.md)."
            )
    return files


def locate_model(model: str, revision: str | None = None) -> ModelFiles:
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
    digest = digest_of_json([one for one in _contents(folder) if _is_for_torch(one)])
    return ModelFiles(model, folder.absolute(), commit, digest)


def files_with_digest(files: ModelFiles, digest: str) -> ModelFiles:
    """The model as it was when its files had `digest`, without any that were added since.

    Other programs add files to the hub's cache. A state holds no list of names, so the added ones
    are guessed: first the newest, and then every small set.
    """
    if files.digest == digest:
        return files
    contents = _contents(files.folder)
    by_age = sorted(contents, key=lambda one: (files.folder / one[0]).lstat().st_mtime_ns)
    for_torch = list(filter(_is_for_torch, contents))
    guesses = chain(
        (by_age[start:] for start in range(len(by_age), 0, -1)),
        (
            (*few, *(one for one in contents if one not in among))
            for count in range(len(contents))
            for among in (for_torch, contents)
            for few in combinations(among, count)
        ),
    )
    for added in islice(guesses, _MOST_GUESSES):
        kept = [one for one in contents if one not in added]
        if digest_of_json(kept) == digest:
            folder = _linked(files.folder, tuple(name for name, _ in kept))
            return replace(files, folder=folder, digest=digest)
    raise InputError(
        f"The files of the model {files.name} have changed since it was used here, so its "
        "features would mean something else. Put the old files back, or fit again."
    )


def require_vocabulary(files: ModelFiles, tokenizer: "PreTrainedTokenizerBase | None") -> None:
    """Refuse the tokenizer without words that transformers makes if its files are missing."""
    if tokenizer is not None and len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(
            f"The model {files.name} has no vocabulary. Save its tokenizer into the same folder."
        )


def _require_stock_network(model: str, config: Path) -> None:
    """Refuse a model with custom code, which transformers would silently replace."""
    with loading(model):
        own = (json.loads(config.read_bytes()).get("auto_map") or {}).get("AutoModel")
    if own and not hasattr(import_module("transformers"), own.rpartition(".")[2]):
        raise InputError(
            f"The model {model} needs code of its own ({own}), which pretextlab does not run. Name "
            "another model or, if you trust this one, load it in an encoder of your own "
            "(docs/how-to/own-method.md)."
        )


def _contents(folder: Path) -> list[tuple[str, str]]:
    """Each file's name within the folder, and its digest."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix in _SUFFIXES)
    # A download leaves its bookkeeping in hidden folders.
    shown = (path for path in files if not any(part.startswith(".") for part in path.parts))
    return [(str(path), digest_of_file(folder / path)) for path in sorted(shown)]


def _is_for_torch(content: tuple[str, str]) -> bool:
    return Path(content[0]).parts[0] not in _OTHER_RUNTIMES


@cache
def _linked(folder: Path, names: tuple[str, ...]) -> Path:
    """A folder of links to only these files: an added one may change what the libraries load."""
    links = Path(tempfile.mkdtemp(prefix="pretextlab-model-"))
    atexit.register(shutil.rmtree, links, ignore_errors=True)
    for name in names:
        (links / name).parent.mkdir(parents=True, exist_ok=True)
        (links / name).symlink_to(folder / name)
    return links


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
    """Download a model into the hub's cache, unless it is there, and return its folder."""
    with importing:
        from huggingface_hub import snapshot_download

    wanted = [f"*{suffix}" for suffix in _SUFFIXES]
    others = [f"{name}/*" for name in _OTHER_RUNTIMES]
    with loading(model):
        return Path(
            snapshot_download(
                model, revision=revision, allow_patterns=wanted, ignore_patterns=others
            )
        )
