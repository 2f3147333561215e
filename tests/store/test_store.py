import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pretextlab.errors import InputError, RunError
from pretextlab.store.cleaning import clean
from pretextlab.store.digests import digest_of_files
from pretextlab.store.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


def build(draft):
    (draft.folder / "value").write_text("forty-two")
    return {"answer": 42}


def test_an_entry_is_made_once_for_each_recipe(store):
    first, again = (store.make("step", {"a": 1}, build) for _ in range(2))
    other = store.make("step", {"a": 2}, build)
    assert [ref.computed for ref in (first, again, other)] == [True, False, True]
    assert again.facts == {"answer": 42}
    assert (other.key != first.key, other.digest == first.digest) == (True, True)


def test_callers_at_the_same_time_share_one_computation(store):
    def slow(draft):
        time.sleep(0.2)
        return build(draft)

    with ThreadPoolExecutor(4) as pool:
        refs = list(pool.map(lambda _: store.make("step", {}, slow), range(4)))
    assert sum(ref.computed for ref in refs) == 1


def edit_facts(folder):
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"answer": 42', '"answer": 41'))


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "value").write_text("forty-one"),
        lambda folder: (folder / "value").unlink(),
        lambda folder: (folder / "manifest.json").unlink(),
        lambda folder: (folder / "manifest.json").write_text('{"form'),
        lambda folder: (folder / "manifest.json").write_text("[]"),
        edit_facts,
    ],
)
def test_a_damaged_entry_is_made_again(store, damage):
    folder = store.folder(store.make("step", {}, build))
    time.sleep(0.02)  # one tick of the file system's clock
    damage(folder)
    again = store.make("step", {}, build)
    assert again.computed and again.facts == {"answer": 42}
    assert (folder / "value").read_text() == "forty-two"


def test_an_entry_of_a_later_release_is_refused_and_kept(store):
    folder = store.folder(store.make("step", {}, build))
    (folder / "manifest.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="Upgrade pretextlab"):
        store.make("step", {}, build)
    assert (folder / "value").exists()


def test_a_failure_leaves_only_its_checkpoints(store):
    def failing(draft):
        build(draft)
        draft.checkpoints.mkdir(parents=True)
        (draft.checkpoints / "epoch").write_text("3")
        raise OSError("no space")

    with pytest.raises(OSError, match="no space"):
        store.make("step", {}, failing)
    assert not list(store.root.rglob("value"))
    resumed = store.make("step", {}, lambda d: {"epoch": (d.checkpoints / "epoch").read_text()})
    assert resumed.facts == {"epoch": "3"}
    assert not list(store.root.rglob("epoch"))


def test_a_digest_of_files_follows_names_and_contents_but_not_their_place(tmp_path):
    def digest(folder, name, text):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(text)
        return digest_of_files([tmp_path / folder / name])

    assert digest("a", "cat", "1") == digest("b", "cat", "1")
    assert len({digest("c", "cat", "1"), digest("d", "dog", "1"), digest("e", "cat", "2")}) == 3


def test_clean_removes_old_entries_and_nothing_foreign(store):
    old, new = (store.folder(store.make("step", {"n": n}, build)) for n in range(2))
    os.utime(old / "manifest.json", (0, 0))
    (store.root / "step" / "notes.txt").write_text("mine")
    assert clean(store, keep_days=1, checkpoints=False, dry_run=True).folders == 1
    assert old.exists()
    clean(store, keep_days=1, checkpoints=False, dry_run=False)
    assert (old.exists(), new.exists()) == (False, True)
    clean(store, keep_days=0, checkpoints=False, dry_run=False)
    assert [path.name for path in (store.root / "step").iterdir()] == ["notes.txt"]


def test_clean_refuses_while_a_run_uses_the_store(store):
    with store.in_use("run"), pytest.raises(RunError, match="A run is using the store"):
        clean(store, keep_days=0, checkpoints=False, dry_run=False)
