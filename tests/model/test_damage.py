"""A model that has lost or changed a file is refused with one message."""

import json
import shutil
from pathlib import Path

import pytest

import pretextlab
from pretextlab.errors import InputError
from pretextlab.model.predictor_files import open_predictor
from pretextlab.model.saving import FORMAT, read_model
from pretextlab.store.manifest import MANIFEST, write_manifest
from pretextlab.store.runs import model_folder

RELEASED = Path(__file__).parents[1] / "formats"
MESSAGE = r"The model in .* is damaged: .*\. Copy the whole folder again, or repeat the fit"


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def emptied(path):
    path.write_bytes(b"")


def altered(path):
    """It can still be read: the last digit of a JSON file, or the last byte of an array."""
    content = bytearray(path.read_bytes())
    is_json = path.suffix == ".json"
    at = max(content.rfind(digit) for digit in b"0123456789") if is_json else -1
    content[at] ^= 1
    path.write_bytes(content)


def each_damaged(model, damage, tmp_path):
    files = [path.relative_to(model) for path in sorted(model.rglob("*")) if path.is_file()]
    assert len(files) >= 6
    for number, file in enumerate(files):
        copy = shutil.copytree(model, tmp_path / str(number))
        damage(copy / file)
        yield copy


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    pretextlab.load(RELEASED / "v2/fits/text").save(folder)
    return folder


@pytest.mark.parametrize("damage", [cut_short, emptied, Path.unlink, altered])
def test_damage_to_any_file_is_found_however_the_model_is_opened(saved, damage, tmp_path):
    for copy in each_damaged(saved, damage, tmp_path):
        for opening in (pretextlab.load, open_predictor, read_model):
            with pytest.raises(InputError, match=MESSAGE):
                opening(model_folder(copy))


@pytest.mark.parametrize("damage", [cut_short, emptied, Path.unlink])
@pytest.mark.parametrize("model", ["v1/arrays/model", "v2/runs/arrays/model", "v2/saved"])
def test_a_model_without_checksums_is_refused_if_a_file_cannot_be_read(model, damage, tmp_path):
    skip = shutil.ignore_patterns("expected.json")
    whole = shutil.copytree(RELEASED / model, tmp_path / "whole", ignore=skip)
    for copy in each_damaged(whole, damage, tmp_path):
        with pytest.raises(InputError, match=MESSAGE):
            pretextlab.load(copy)


def test_a_further_file_is_no_damage_and_a_later_format_is_named_as_such(saved, tmp_path):
    copy = shutil.copytree(saved, tmp_path / "copy")
    (copy / "README.md").write_text("Mine.")
    assert pretextlab.load(copy).predict(["apple pear"]) == ["common"]
    index = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(index | {"format": FORMAT + 1}))
    (copy / MANIFEST).unlink()
    write_manifest(copy, {}, {})
    with pytest.raises(InputError, match="Upgrade pretextlab"):
        pretextlab.load(copy)
