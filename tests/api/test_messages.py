"""What the Python interface refuses before any work, and in which words."""

import json

import pytest

import pretextlab

TEXTS = [f"The text of row {n}" for n in range(30)]


def test_errors_name_arguments_and_no_flags():
    with pytest.raises(pretextlab.InputError, match=r"no labels. Name them with `y`.*`classes`\.$"):
        pretextlab.FewLabelClassifier().fit(TEXTS, [None] * 30)
    with pytest.raises(pretextlab.InputError, match="Leave out `data`"):
        pretextlab.run("simulation", "rows.csv")


def test_a_model_of_timm_is_refused_before_anything_is_fitted(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "resnet18"}))
    (tmp_path / "model.safetensors").touch()
    monkeypatch.setattr("pretextlab.encoders.pretrained.files.find_spec", bool)
    monkeypatch.setattr("pretextlab.api.estimators.base.fit_model", None)
    with pytest.raises(pretextlab.InputError, match="one of the library timm"):
        pretextlab.FewLabelClassifier(str(tmp_path)).fit(TEXTS, ["a", "b"] * 15)
