"""Code from outside the package: importing it as it is now, and the digest that keys its results.

A part's code is its top-level module or package, and whatever that imports which is not installed.
Files of weights that it names in a string count as code.
"""

import ast
import importlib
import site
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import NamedTuple
from uuid import uuid4

from pretextlab.execution.imports import importing
from pretextlab.parts.named_files import digests_of_named
from pretextlab.store.digests import digest_of_file, digest_of_json

_WEIGHTS = (
    ".pt",
    ".pth",
    ".ckpt",
    ".safetensors",
    ".bin",
    ".npy",
    ".npz",
    ".onnx",
    ".joblib",
    ".pkl",
)
_folders: list[str] = []
_imported: dict[str, str] = {}  # top-level name -> the digest of the code that this process runs
_importing = RLock()


def search_in(folders: Iterable[str | Path]) -> None:
    """A spec may name modules that lie beside it, as a script may."""
    with _importing:
        _folders.extend(name for name in map(str, folders) if name not in _folders)


def search_folders() -> list[str]:
    """Those that code was found in, for a process that must find it too."""
    return [folder for folder in _folders if folder in sys.path]


def import_current(module: str) -> ModuleType:
    """The module, imported again if its files have changed since this process read them."""
    top = module.partition(".")[0]
    with _importing:
        importlib.invalidate_caches()
        _extend_path(top)
        if files := _own_files(top):
            digest = digest_of_json([list(map(_digest, paths)) for paths in files.values()])
            if _imported.get(top) != digest and (top in _imported or _edited_since_start(files)):
                for name in [name for name in sys.modules if name.partition(".")[0] in files]:
                    del sys.modules[name]
            _imported[top] = digest
        return importlib.import_module(module)


def modules_needed(module: str) -> set[str]:
    """The top-level names of `module` and of all that its code imports, without importing it."""
    top = module.partition(".")[0]
    with _importing:
        _extend_path(top)
        paths = [path for paths in _own_files(top).values() for path in paths]
    return {top}.union(*(_names_in(path, digest_of_file(path)).modules for path in paths))


def is_built_in(part: type) -> bool:
    return _top(part) == "pretextlab"


def is_interactive(part: type) -> bool:
    """Defined in a notebook or in the running script, so that there is no module to read."""
    return not is_built_in(part) and _top(part) not in _imported and not _files_of(_top(part))


def identity(part: type) -> str | None:
    """What stands for a class's code in a store key. Interactive code never has the same twice."""
    if is_built_in(part):
        return None
    if is_interactive(part):
        return uuid4().hex
    if _top(part) not in _imported:
        import_current(part.__module__)
    return _imported[_top(part)]


def folder_of(part: type) -> Path:
    """Of its module's file. For a notebook's class, the current one."""
    return Path(getattr(sys.modules.get(part.__module__), "__file__", None) or "").parent


def _digest(path: Path) -> list[str]:
    digest = digest_of_file(path)
    return [digest, *digests_of_named(_names_in(path, digest).weights, path.parent)]


def _top(part: type) -> str:
    return part.__module__.partition(".")[0]


def _extend_path(top: str) -> None:
    for folder in (*reversed(_folders), str(Path.cwd())):
        if (Path(folder, f"{top}.py").is_file() or Path(folder, top).is_dir()) and (
            folder in sys.path or not _files_of(top)
        ):
            search_in([folder])
            sys.path.extend([folder] * (folder not in sys.path))
            return


def _files_of(top: str) -> list[Path]:
    specs = (finder.find_spec(top, None) for finder in sys.meta_path)
    spec = None if top == "__main__" else next(filter(None, specs), None)
    if spec is None:
        return []
    if spec.submodule_search_locations is None:
        return [Path(spec.origin)] if spec.origin and spec.has_location else []
    return sorted(
        path for root in spec.submodule_search_locations for path in Path(root).rglob("*.py")
    )


def _own_files(top: str) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    waiting = [top] * (top != "pretextlab")
    while waiting:
        name = waiting.pop()
        if name not in found and (files := _files_of(name)):
            found[name] = files
            imported = {
                one for path in files for one in _names_in(path, digest_of_file(path)).modules
            }
            waiting += sorted(filter(_is_local, imported))
    return found


class _Names(NamedTuple):
    modules: set[str]
    weights: list[str]


@lru_cache(maxsize=4096)
def _names_in(path: Path, digest: str) -> _Names:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # Importing it will say so, if it is used.
        return _Names(set(), [])
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    weights = [text for text in texts if isinstance(text, str) and text.endswith(_WEIGHTS)]
    plain = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    froms = [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return _Names({name.partition(".")[0] for name in plain + froms}, weights)


def _is_local(top: str) -> bool:
    if top == "pretextlab" or top in sys.stdlib_module_names:
        return False
    spec = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    return bool(place) and not any(map(Path(str(place)).is_relative_to, _installed_in()))


@cache
def _installed_in() -> list[str]:
    others = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    return [sysconfig.get_path("stdlib"), site.getusersitepackages(), *others]


def _edited_since_start(files: dict[str, list[Path]]) -> bool:
    """Then the caller may have imported an earlier state of them."""
    with importing:
        import psutil

    started = psutil.Process().create_time()
    return any(path.stat().st_mtime > started for paths in files.values() for path in paths)
