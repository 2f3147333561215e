"""A user's own code: importing its current version, and the digest that keys its results.

A part's code is its top-level module or package, and all that this imports from outside
site-packages. Files of weights whose path is a string in that code count as code too.
"""

import ast
import importlib
import logging
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import NamedTuple
from uuid import uuid4

import psutil

from pretextlab.parts.kept_code import INDEX, SourceFile, folders_with_code
from pretextlab.parts.named_files import digests_of_named
from pretextlab.store.digests import digest_of_file, digest_of_json

_WEIGHT_SUFFIXES = (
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
# Reading all the files of a library such as torch or timm would take longer than most runs.
_MOST_LIBRARY_FILES = 150
logger = logging.getLogger(__name__)
_folders: list[str] = []
_added: set[str] = set()  # those of them that this module has put on sys.path
_imported: dict[str, str] = {}  # top-level name -> the digest of the code that this process runs
_importing = RLock()


def search_in(folders: Iterable[str | Path]) -> None:
    """Look for modules in these folders, before earlier ones. A spec may name those beside it.

    A run's folder also stands for the code that it has kept.
    """
    with _importing:
        for folder in map(Path, folders):
            names = list(map(str, dict.fromkeys([folder, *folders_with_code(folder)])))
            _folders[:] = [name for name in _folders if name not in names] + names


def known_folders() -> list[Path]:
    """Those of `search_in`, with the latest last."""
    return list(map(Path, _folders))


def own_code() -> dict[str, list[SourceFile]]:
    """The files of each module outside site-packages that a part was imported from, as they are.

    They include those of the local modules that it imports.
    """
    with _importing:
        return {top: list(_source_files(top)) for top in _imported if _is_local(top)}


def search_folders() -> list[str]:
    """The folders in which code was found, for another process that must import it too."""
    return [folder for folder in _folders if folder in sys.path]


def import_current(module: str) -> ModuleType:
    """The module, imported again if its files have changed since this process read them."""
    top = module.partition(".")[0]
    with _importing:
        importlib.invalidate_caches()
        _extend_path(top)
        if files := _own_files(top):
            digest = digest_of_json([list(map(_digests, paths)) for paths in files.values()])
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
    """Whether the class is one of this package."""
    return _top_level(part) == "pretextlab"


def is_interactive(part: type) -> bool:
    """Whether a notebook or the running script defines the class, so that no module holds it."""
    return has_no_file(part.__module__)


def has_no_file(module: str) -> bool:
    """Whether the module is a notebook or the running script, which no other process imports."""
    top = module.partition(".")[0]
    return top != "pretextlab" and top not in _imported and not _files_of(top)


def identity(part: type) -> str | None:
    """The digest of a class's code for a store key, or None for a built-in class.

    Interactive code cannot be read, so it gets a new value each time, and is always fitted again.
    """
    return None if is_built_in(part) else module_identity(part.__module__)


def module_identity(module: str) -> str:
    """Like `identity`, for whatever `module` holds. A large library is known by its version."""
    top = module.partition(".")[0]
    if has_no_file(module):
        return uuid4().hex
    if top not in _imported:
        import_current(module)
    return _imported.get(top) or str(getattr(sys.modules[top], "__version__", ""))


def folder_of(part: type) -> Path:
    """The folder of the class's module. For a notebook's class, the current folder."""
    return Path(getattr(sys.modules.get(part.__module__), "__file__", None) or "").parent


def _source_files(top: str) -> Iterator[SourceFile]:
    for name, paths in _own_files(top).items():
        spec = _find_spec(name)
        package = [Path(one) for one in (spec and spec.submodule_search_locations) or ()]
        for path in paths:
            # An editable install may give a package another name than its folder's.
            start = next((folder for folder in package if path.is_relative_to(folder)), None)
            within = Path(name, path.relative_to(start)) if start else Path(path.name)
            yield SourceFile(
                (start or path).parent.absolute(), within.as_posix(), path.read_bytes()
            )


def _digests(path: Path) -> list[str]:
    """The digest of a Python file, and those of the files of weights that it names."""
    digest = digest_of_file(path)
    return [digest, *digests_of_named(_names_in(path, digest).weights, path.parent)]


def _top_level(part: type) -> str:
    return part.__module__.partition(".")[0]


def _extend_path(top: str) -> None:
    """Make a module beside the spec or in the current folder importable, unless it is installed.

    Its folder goes to the end of `sys.path` and stays there, as a script's folder does: the
    module's own late imports and unpickling need it for as long as the process lives. Among such
    folders the latest comes first, since a worker serves one project after another.
    """
    for folder in (*reversed(_folders), str(Path.cwd())):
        if not (Path(folder, f"{top}.py").is_file() or Path(folder, top).is_dir()):
            continue
        if folder in sys.path or not _is_importable_without_added(top):
            if folder not in _folders:
                _folders.append(folder)
            if folder not in sys.path:
                _added.add(folder)
                sys.path.append(folder)
            places = [at for at, entry in enumerate(sys.path) if entry in _added]
            latest_first = (one for one in reversed(_folders) if one in _added and one in sys.path)
            for at, entry in zip(places, list(latest_first), strict=False):
                sys.path[at] = entry
            return
        if Path(folder, INDEX).is_file():
            _warn_of_other_code(top, folder)


def _is_importable_without_added(top: str) -> bool:
    """Whether the module is installed, or on a path that the user has set."""
    files = _files_of(top)
    places = (Path(folder, name) for folder in _added for name in (top, f"{top}.py"))
    return bool(files) and not any(map(files[0].is_relative_to, places))


@cache
def _warn_of_other_code(top: str, kept: str) -> None:
    logger.warning(
        "The run's code has changed, and the module %s is taken as it is now, since it is "
        "installed or on Python's path. For the code as it was, put %s first in PYTHONPATH.",
        top,
        kept,
    )


def _find_spec(top: str) -> ModuleSpec | None:
    """Where a top-level module would be imported from now, even if it is imported already."""
    return next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)


def _files_of(top: str) -> list[Path]:
    """The Python files of a top-level module or package."""
    spec = None if top == "__main__" else _find_spec(top)
    if spec is None:
        return []
    if spec.submodule_search_locations is None:
        return [Path(spec.origin)] if spec.origin and spec.has_location else []
    return sorted(
        path for root in spec.submodule_search_locations for path in Path(root).rglob("*.py")
    )


def _own_files(top: str) -> dict[str, list[Path]]:
    """The files of `top` and of the local modules that it imports, by top-level name."""
    found: dict[str, list[Path]] = {}
    is_skipped = top == "pretextlab" or (
        len(_files_of(top)) > _MOST_LIBRARY_FILES and not _is_local(top)
    )
    waiting = [] if is_skipped else [top]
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
    """The top-level modules that a Python file imports, and the files of weights that it names."""

    modules: set[str]
    weights: list[str]


@lru_cache(maxsize=4096)
def _names_in(path: Path, digest: str) -> _Names:
    """Parse the file. `digest` only keeps an edited file from being answered by the cache."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # Importing it will say so, if it is used.
        return _Names(set(), [])
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    weights = [text for text in texts if isinstance(text, str) and text.endswith(_WEIGHT_SUFFIXES)]
    plain = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    froms = [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return _Names({name.partition(".")[0] for name in plain + froms}, weights)


def _is_local(top: str) -> bool:
    """Whether a module lies outside the standard library and site-packages."""
    if top == "pretextlab" or top in sys.stdlib_module_names:
        return False
    spec = _find_spec(top)
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    return bool(place) and not any(map(Path(str(place)).is_relative_to, _library_folders()))


@cache
def _library_folders() -> list[str]:
    others = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    return [sysconfig.get_path("stdlib"), site.getusersitepackages(), *others]


def _edited_since_start(files: dict[str, list[Path]]) -> bool:
    """Whether a file is newer than this process, which may then hold an older version of it."""
    started = psutil.Process().create_time()
    return any(path.stat().st_mtime > started for paths in files.values() for path in paths)
