"""Lets steps that run side by side import their libraries late.

Python locks each module by itself. When two threads enter one package's circular imports at
different modules, it breaks the deadlock by handing one of them a half-made module, and that
import fails. scikit-learn, SciPy and torch all have such circles.
"""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from threading import RLock
from typing import Any

_serial = ContextVar("serial_imports", default=False)
_importing = RLock()
# Both `import` and `import_module` call this, and only for a module that is not loaded yet.
_bootstrap: Any = vars(importlib)["_bootstrap"]
_find_and_load = _bootstrap._find_and_load


def _holding_the_lock(*arguments: Any, **named: Any) -> Any:
    with _importing if _serial.get() else nullcontext():
        return _find_and_load(*arguments, **named)


@contextmanager
def serial_imports() -> Iterator[None]:
    """Threads within such a block import one at a time. All others import as before."""
    _bootstrap._find_and_load = _holding_the_lock
    token = _serial.set(True)
    try:
        yield
    finally:
        _serial.reset(token)
