"""A user's own parts are planned like the built-in ones, once they state their sizes."""

import json
import threading
from itertools import count

import pytest
from table_files import noisy_classes, numeric_table, saved
from typer.testing import CliRunner

import pretextlab
from pretextlab.cli.main import app
from pretextlab.execution.memory import VARIABLE

NAMES = (f"planned_{number}" for number in count())
ROWS, COLUMNS, BUDGET = 150, 10, 9
PARTS = """
import numpy as np, pretextlab

def numbers(rows):
    return np.column_stack([one for name, one in zip(rows.column_names, rows.columns)
                            if not name.startswith("@")])

class Silent(pretextlab.Encoder):
    def fit(self, training):
        return pretextlab.State()
    def restore(self, state, inputs):
        return numbers

class Wide(Silent):
    width: int = 1000
    def output_width(self, sizes):
        return self.width
    def memory(self, sizes):
        return 8 * sizes.rows * sizes.numbers * self.width

class Halves(pretextlab.View):
    def fit(self, training): ...
    def restore(self, state, inputs): ...
    def output_width(self, sizes):
        return 7, sizes.numbers - 7
    def memory(self, sizes):
        return 123

class Square(pretextlab.Learner):
    def fit(self, task): ...
    def restore(self, state, view): ...
    def output_width(self, sizes):
        return 5
    def memory(self, sizes):
        x1, x2 = sizes.inputs
        return 1000 * x1.columns + x2.columns

class Pairwise(pretextlab.Head):
    def fit(self, examples): ...
    def predict(self, state, features): ...
    def memory(self, sizes):
        features, targets = sizes.inputs
        return 1e6 * sizes.rows + 1000 * features.columns + targets.columns
"""


def own(folder, more=""):
    """Writes the parts as a new module, and returns the function that names one of them."""
    (folder / f"{(name := next(NAMES))}.py").write_text(PARTS + more)
    return lambda part, **settings: {"kind": f"{name}:{part}", **settings}


def spec_of(folder, **methods):
    path = saved(folder, numeric_table(*noisy_classes(200, COLUMNS)))
    return {
        "name": "planned",
        "source": {"kind": "table", "path": str(path)},
        "methods": methods,
        "evaluation": {"budgets": [BUDGET], "draws": 2},
    }


def planned_bytes(folder, **method):
    (folder / "spec.yaml").write_text(json.dumps(spec_of(folder, mine=method)))
    listed = CliRunner().invoke(
        app, ["run", "spec.yaml", "--dry-run", "--json"], catch_exceptions=False
    )
    return {step["step"]: step["bytes"] for step in json.loads(listed.stdout)["steps"]}


def test_a_dry_run_shows_what_an_encoder_and_a_head_state(tmp_path):
    part = own(tmp_path)
    found = planned_bytes(tmp_path, encoder=part("Wide", width=300), head=part("Pairwise"))
    assert found["fit_encoder"] == 8 * ROWS * COLUMNS * 300
    # The head's own need, for three classes, and the features of all 200 labelled rows.
    assert found["evaluate"] == 1e6 * BUDGET + 1000 * 300 + 3 + 200 * 4 * 300


def test_widths_pass_from_a_view_through_a_learner_to_the_head(tmp_path):
    part = own(tmp_path)
    found = planned_bytes(
        tmp_path, views=part("Halves"), learner=part("Square"), head=part("Pairwise")
    )
    assert (found["fit_view"], found["learn"]) == (123, 7003)
    assert found["evaluate"] == 1e6 * BUDGET + 1000 * 5 + 3 + 200 * 4 * 5


@pytest.mark.filterwarnings("ignore:Field name .* shadows")
@pytest.mark.parametrize("name", ["Silent", "Clashing"])
def test_a_part_that_states_nothing_is_unknown_and_counts_as_512_columns(tmp_path, name):
    part = own(tmp_path, "class Clashing(Silent):\n    memory: int = 1\n    output_width: int = 2")
    found = planned_bytes(tmp_path, encoder=part(name), head=part("Pairwise"))
    assert found["fit_encoder"] is None
    assert found["evaluate"] == 1e6 * BUDGET + 1000 * 512 + 3 + 200 * 4 * 512


def test_a_step_that_does_not_fit_is_refused_with_its_own_remedy(tmp_path, monkeypatch):
    greedy = """
class Greedy(Silent):
    def memory(self, sizes):
        return pretextlab.MemoryNeed(3e9, "lower its appetite")
"""
    monkeypatch.setenv(VARIABLE, "2")
    spec = spec_of(tmp_path, mine={"encoder": own(tmp_path, greedy)("Greedy")})
    refusal = r"Greedy\) of the method mine needs about 3.0 GB .* has 2.0 GB.* lower its appetite"
    with pytest.raises(pretextlab.InputError, match=refusal):
        pretextlab.run(spec)
    assert not (tmp_path / "home/store/encoder").exists()


@pytest.mark.parametrize(("gigabytes", "together"), [(3, 1), (5, 2)])
def test_steps_take_turns_unless_they_fit_together(tmp_path, monkeypatch, gigabytes, together):
    # `content_for` runs within the step, and unlike `fit` does not wait for the random generators.
    heavy = """
import builtins
class Heavy(Silent):
    number: int
    def memory(self, sizes):
        return 2e9
    def content_for(self, training):
        builtins.note_step(self.number)
"""
    running, seen, met = set(), [], threading.Event()

    def note_step(number):
        running.add(number)
        seen.append(len(running))
        met.set() if len(running) > 1 else met.wait(0.2 if together == 1 else 30)
        running.remove(number)

    monkeypatch.setattr("builtins.note_step", note_step, raising=False)
    monkeypatch.setattr("pretextlab.pipeline.steps.executor.cores", lambda: 2)
    monkeypatch.setenv(VARIABLE, str(gigabytes))
    part = own(tmp_path, heavy)
    methods = {f"own{number}": {"encoder": part("Heavy", number=number)} for number in range(2)}
    pretextlab.run(spec_of(tmp_path, **methods))
    assert len(seen) == 2 and max(seen) == together


@pytest.mark.parametrize(
    ("base", "method", "answer", "remedy"),
    [
        ("Silent", "memory", "'2 GB'", "a number of bytes"),
        ("Silent", "memory", "-1", "a number of bytes"),
        ("Silent", "output_width", "(3, 4)", "a number of columns"),
        ("Halves", "output_width", "3", "two widths"),
    ],
)
def test_a_wrong_answer_gets_one_message(tmp_path, base, method, answer, remedy):
    part = own(tmp_path, f"class Wrong({base}):\n    def {method}(self, sizes): return {answer}")
    with pytest.raises(pretextlab.InputError, match=f"`{method}` of .*:Wrong returned .*{remedy}"):
        planned_bytes(tmp_path, **{"encoder" if base == "Silent" else "views": part("Wrong")})
