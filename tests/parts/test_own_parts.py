import pickle
import sys
from itertools import count

import numpy as np
import pandas as pd
import pytest
from own_package import MODULE, SCRIPT, write_package
from stepping import mean_of

import pretextlab
from pretextlab.errors import InputError
from pretextlab.parts.registry import resolve

SMALL = {"budgets": [20], "draws": 2}
NAMES = (f"own_{number}" for number in count())
PRETEXT = """
import numpy as np, pandas as pd, pretextlab

class Blobs(pretextlab.Source):
    rows: int = 200
    def read(self):
        random = np.random.default_rng(0)
        kind = random.integers(2, size=self.rows)
        values = random.normal(size=(self.rows, 4)) + 3 * kind[:, None]
        return pd.DataFrame(values, columns=[*"abcd"]).assign(kind=kind)
    def roles(self):
        return {"label": "kind"}

class Split(pretextlab.FittedView):
    def split(self, rows):
        values = np.column_stack([rows[name] for name in "abcd"])
        return values[:, :2], values[:, 2:]

class Halves(pretextlab.View):
    def fit(self, training):
        assert "@label" not in training.rows().column_names
        return pretextlab.State()
    def restore(self, state, inputs):
        return Split()

class LeastSquares(pretextlab.Learner):
    def fit(self, task):
        x1, x2, _ = task.examples()
        return pretextlab.State(arrays={"map": np.linalg.lstsq(x1, x2)[0]}, facts={"rows": len(x1)})
    def restore(self, state, view):
        return lambda rows: view.visible(rows) @ state.arrays["map"]
"""


def module(folder, text):
    (folder / f"{(name := next(NAMES))}.py").write_text(text)
    return name


def on_digits(encoder, **method):
    methods = {"mine": {"encoder": encoder, **method}}
    return pretextlab.run({"source": {"kind": "digits"}, "methods": methods, "evaluation": SMALL})


def test_the_example_of_the_manual_runs(tmp_path):
    (tmp_path / "my_parts.py").write_text(MODULE)
    exec(SCRIPT, found := {})
    assert mean_of(found["result"].summary, "mine", 100) > 0.8
    assert found["psi"].transform([np.zeros((8, 8), np.uint8)]).shape == (1, 12)


@pytest.mark.slow
def test_a_source_a_view_and_a_learner_make_a_pretext(tmp_path):
    name = module(tmp_path, PRETEXT)
    kinds = {"source": "Blobs", "views": "Halves", "learner": "LeastSquares"}
    spec = {key: {"kind": f"{name}:{kind}"} for key, kind in kinds.items()}
    summary = pretextlab.run(spec | {"evaluation": SMALL}).summary
    assert mean_of(summary, "psi", 20) > 0.9 and summary["pretexts"][0]["rows"] == 150
    assert summary["diagnostics"][0]["p_value"] > 0.01
    psi = pretextlab.load(summary["id"], allow_code=True)
    assert psi.transform(pd.DataFrame([[0, 0, 9, 9]], columns=[*"abcd"])).tolist() == [[0, 0]]


@pytest.mark.parametrize("edited", ["the part", "its helper"])
@pytest.mark.slow
def test_changed_code_never_gives_the_stored_result(tmp_path, edited):
    helper = module(tmp_path, "KEPT = 16\n")
    text = MODULE.replace('state.arrays["axes"]', f'state.arrays["axes"][:, :{helper}.KEPT]')
    name = module(tmp_path, f"import {helper}\n{text}")
    encoder = {"kind": f"{name}:Components"}
    before = mean_of(on_digits(encoder).summary, "mine", 20)
    entries = len(list(tmp_path.glob("home/store/scores/*")))
    on_digits(encoder)
    assert len(list(tmp_path.glob("home/store/scores/*"))) == entries
    # Only `restore` changes, so the fitted state is the same as before.
    with (tmp_path / f"{name if edited == 'the part' else helper}.py").open("a") as file:
        file.write(f"{helper}.KEPT = 1\n" if edited == "the part" else "KEPT = 1\n")
    assert mean_of(on_digits(encoder).summary, "mine", 20) < before - 0.2


def test_a_class_of_the_notebook_is_fitted_every_time(monkeypatch):
    notebook = {"__name__": "__main__"}
    exec(MODULE, notebook)
    monkeypatch.setattr(sys.modules["__main__"], "Components", notebook["Components"], False)
    before = mean_of(on_digits(notebook["Components"](width=9)).summary, "mine", 20)
    plain = notebook["pixels"]
    notebook["pixels"] = lambda rows: plain(rows)[:, :9]
    after = mean_of(on_digits({"kind": "__main__:Components", "width": 9}).summary, "mine", 20)
    assert after < before - 0.2


def test_a_model_imports_outside_code_only_if_allowed(tmp_path):
    name = module(tmp_path, MODULE)
    run = on_digits({"kind": f"{name}:Components"}).summary["id"]
    del sys.modules[name]
    with pytest.raises(InputError, match=f"needs the code of '{name}:Components'"):
        pretextlab.load(run)
    assert name not in sys.modules


def test_an_entry_point_is_a_kind_and_survives_pickling(tmp_path):
    sys.path.append(str(write_package(tmp_path / "site")))
    part = resolve("encoder", {"kind": "components", "width": 3})
    assert pickle.loads(pickle.dumps(part)).model_dump() == {"kind": "components", "width": 3}


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("Components", {"widht": 3}, "at methods.mine.encoder: unknown key 'widht'. Did you mean"),
        ("Components", {"width": "wide"}, "at methods.mine.encoder.width: 'wide' does not fit"),
        ("ClassMeans", {}, "is no encoder. Derive it from pretextlab.Encoder"),
        ("Missing", {}, "cannot be imported"),
        ("Unfinished", {}, "lacks fit and restore"),
        ("Short", {}, r"gave features of shape \(2, 16\)"),
        ("Gaps", {}, "NaN or infinite"),
    ],
)
def test_mistakes_get_one_message(tmp_path, kind, settings, message):
    wrong = """
class Unfinished(pretextlab.Encoder): ...
class Short(Components):
    def restore(self, state, inputs):
        return lambda rows: np.ones((2, 16))
class Gaps(Components):
    def restore(self, state, inputs):
        return lambda rows: pixels(rows) * np.nan
"""
    with pytest.raises(InputError, match=message):
        on_digits({"kind": f"{module(tmp_path, MODULE + wrong)}:{kind}", **settings})


LOADING = """
import os, pathlib, numpy as np, pretextlab, torch

def pixels(rows):
    return np.stack([np.frombuffer(image, np.uint8) for image in rows["pixels"].to_pylist()]) / 255

class Stored(pretextlab.Encoder):
    files: dict[str, list[str]] = {}
    def fit(self, training):
        path = pathlib.Path(self.files["axes"][0] if self.files else "written_out.npy")
        file = next(path.glob("*")) if path.is_dir() else path
        return pretextlab.State(arrays={"axes": np.load(file)})
    def restore(self, state, inputs):
        return lambda rows: pixels(rows) @ state.arrays["axes"]

class Net(torch.nn.Linear):
    def __init__(self, shape):
        super().__init__(64, 16)
        self.weight.data = torch.tensor(np.load(os.environ["AXES"]).T).float()
    def forward(self, images):
        return super().forward(images.flatten(1))
"""


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("axes.npy", {"files": {"axes": ["axes.npy"]}}),
        ("folder/axes.npy", {"files": {"axes": ["folder"]}}),
        ("written_out.npy", {}),
        ("from_the_environment.npy", None),
    ],
)
@pytest.mark.slow
def test_changed_weights_never_give_the_stored_result(tmp_path, monkeypatch, file, settings):
    name, axes = module(tmp_path, LOADING), np.random.default_rng(0).normal(size=(64, 16))
    backbone = {"kind": "joint_embedding", "backbone": f"{name}:Net", "epochs": 0, "flip": False}
    encoder = backbone if settings is None else {"kind": f"{name}:Stored", **settings}
    monkeypatch.setenv("AXES", file)
    (tmp_path / "folder").mkdir()
    np.save(file, axes)
    before = mean_of(on_digits(encoder).summary, "mine", 20)
    entries = set(tmp_path.glob("home/store/encoder/*"))
    on_digits(encoder)
    assert entries and set(tmp_path.glob("home/store/encoder/*")) == entries
    np.save(file, axes * (np.arange(16) == 0))
    assert mean_of(on_digits(encoder).summary, "mine", 20) < before - 0.15


@pytest.mark.parametrize("text", ["", ".", "/", "~", "..", "a\0b", "x" * 300, "/dev/null"])
def test_a_setting_that_names_no_file_changes_no_key(tmp_path, text):
    part = resolve(
        "encoder", {"kind": f"{module(tmp_path, LOADING)}:Stored", "files": {"": [text]}}
    )
    before = part.recipe()
    (tmp_path / "notes.txt").touch()
    assert part.recipe() == before
