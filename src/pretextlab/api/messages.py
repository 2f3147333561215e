"""Errors as a caller in Python should read them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pretextlab.errors import InputError

_FLAG = re.compile(
    r"(?<![\w`-])--(label|text|encoder|budget|max-labels|data|method|classes)\b(?!-)"
)


@contextmanager
def naming_arguments(**others: str) -> Iterator[None]:
    """Put the argument in place of each flag that an InputError names, or else its `others`."""

    def argument(flag: re.Match[str]) -> str:
        return others.get(flag[1], f"`{flag[1].replace('-', '_')}`")

    try:
        yield
    except InputError as error:
        error.args = (_FLAG.sub(argument, str(error)),)
        raise
