import ast
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

import pretextlab
from pretextlab.execution.branches import in_branches
from pretextlab.parts.kinds import import_outside

PACKAGE = Path(pretextlab.__file__).parent
# Their code runs before any step, or in a process of its own.
OUTSIDE_STEPS = {"api", "cli", "endpoints", "services", "tracking"}


def unlocked_imports(node, in_function=False):
    if isinstance(node, ast.With) and "importing" in [ast.unparse(it) for it in node.items]:
        return
    if in_function and isinstance(node, ast.Import | ast.ImportFrom):
        yield node.lineno
    for child in ast.iter_child_nodes(node):
        yield from unlocked_imports(child, in_function or isinstance(node, ast.FunctionDef))


def test_every_late_import_of_a_step_holds_the_lock():
    unlocked = [
        f"{path}:{line}"
        for package in PACKAGE.iterdir()
        if package.name not in OUTSIDE_STEPS
        for path in package.rglob("*.py")
        for line in unlocked_imports(ast.parse(path.read_text()))
    ]
    assert unlocked == []
    assert list(unlocked_imports(ast.parse("def late():\n    import torch"))) == [2]


def test_branches_can_enter_a_circle_of_imports_at_both_ends(tmp_path, monkeypatch):
    # If two threads shared the circle, one of them would be handed a half-made module.
    log = tmp_path / "threads.txt"
    note = f"with open({str(log)!r}, 'a') as log: print(threading.get_ident(), file=log)\n"
    for own, other in (("circle_a", "circle_b"), ("circle_b", "circle_a")):
        (tmp_path / f"{own}.py").write_text(
            f"import threading, time\n{note}time.sleep(0.1)\nimport {other}\n{note}DONE = True\n"
        )
    monkeypatch.syspath_prepend(tmp_path)
    assert in_branches(import_outside, ["circle_a:DONE", "circle_b:DONE"]) == [True, True]
    turns = [thread for thread, _ in groupby(log.read_text().split())]
    assert len(turns) == len(set(turns))


@pytest.mark.slow
def test_a_script_without_a_main_guard_may_name_a_part_of_its_own(tmp_path):
    (tmp_path / "script.py").write_text("""
import pretextlab
from pretextlab.encoders.pixels import Pixels

class Mine(Pixels):
    kind: str = ""

methods = {"plain": {"encoder": {"kind": "pixels"}}, "mine": {"encoder": {"kind": "script:Mine"}}}
evaluation = {"budgets": [20], "draws": 2}
pretextlab.run({"source": {"kind": "digits"}, "methods": methods, "evaluation": evaluation})
print(__name__)
""")
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, timeout=300)
    assert printed.split() == [b"script", b"__main__"]
