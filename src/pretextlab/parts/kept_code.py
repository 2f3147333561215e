"""The copy of a user's modules in a run's folder, with which the run is repeated as it was."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pretextlab.formats import require_format

FORMAT = 1
FOLDER = "code"
INDEX = "origins.json"


class SourceFile(NamedTuple):
    """A Python file as it was at one moment."""

    root: Path
    """The folder that its top-level module is imported from."""
    name: str
    """Its path from there."""
    content: bytes


def keep(files: Iterable[SourceFile], run_folder: Path) -> None:
    """Write the files, and where each came from. Without any, nothing is written."""
    roots = {}
    for file in files:
        (path := run_folder / FOLDER / file.name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        roots[file.name] = str(file.root)
    if roots:
        index = json.dumps({"format": FORMAT, "roots": roots}, indent=1)
        (run_folder / FOLDER / INDEX).write_text(index)


def folders_with_code(run_folder: Path) -> list[Path]:
    """Where the modules that a run kept are to be imported from. Empty for any other folder.

    While the originals are unchanged they are taken, since they may read files beside them.
    """
    kept = run_folder / FOLDER
    try:
        index = json.loads((kept / INDEX).read_text())
        roots = {name: Path(root) for name, root in index["roots"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
    require_format(index, FORMAT, kept / INDEX)
    with suppress(OSError):
        if all((root / n).read_bytes() == (kept / n).read_bytes() for n, root in roots.items()):
            return list(dict.fromkeys(roots.values()))
    return [kept]
