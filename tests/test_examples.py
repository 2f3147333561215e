"""Every public name explains itself, and the examples in the docstrings are true."""

import doctest
import inspect
import sys
from pathlib import Path

import pytest

import pretextlab

PACKAGE = Path(pretextlab.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text()
)


@pytest.mark.parametrize("name", pretextlab.__all__)
def test_a_public_name_has_an_example_and_describes_its_parameters(name):
    public = getattr(pretextlab, name)
    assert ">>> " in public.__doc__
    if inspect.isfunction(public):
        assert [
            one for one in inspect.signature(public).parameters if one not in public.__doc__
        ] == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    __import__(module)
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    found = doctest.testmod(sys.modules[module], optionflags=options)
    assert found.attempted and not found.failed
