from itertools import count, product

import fsspec
import pytest
from remote_files import content_of, put
from servers import refusing_port

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.store.manifest import read_whole_manifest, write_manifest
from pretextlab.store.remote import Remote
from pretextlab.store.store import Store


def entry(folder, text="one"):
    (folder / "parts").mkdir(parents=True)
    (folder / "parts" / "a [0].txt").write_text(text)
    return write_manifest(folder, {}, {})


def share(remote, folder, name="kind/key"):
    return remote.share(folder, name, read_whole_manifest(folder))


@pytest.fixture
def store_on(url, tmp_path, monkeypatch):
    def store(machine):
        monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / machine))
        return Store(url)

    return store


def writing(text):
    def build(draft):
        for name in ("data", "more"):
            (draft.folder / name).write_text(text)
        return {"text": text}

    return build


def test_an_entry_goes_there_and_back_and_away(url, tmp_path):
    remote, manifest = Remote(url), entry(tmp_path / "made")
    assert remote.names() == []
    assert not remote.download("kind/key", tmp_path / "copy")
    assert share(remote, tmp_path / "made") == manifest
    share(remote, tmp_path / "made", "kind/key2")
    other = entry(tmp_path / "other", "two")
    assert not remote.download("kind/key", tmp_path / "copy", other["digest"])
    assert remote.download("kind/key", tmp_path / "copy") == manifest
    assert read_whole_manifest(tmp_path / "copy") == manifest
    remote.remove("kind/key")
    remote.remove("kind/key")
    assert remote.names() == ["kind/key2"]


def test_only_mending_an_entry_needs_permission_to_delete(url, tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError("Access Denied")

    remote, manifest = Remote(url), entry(tmp_path / "made")
    monkeypatch.setattr(remote.files, "rm_file", refuse)
    entry(tmp_path / "other", "two")
    assert share(remote, tmp_path / "made") == share(remote, tmp_path / "other") == manifest
    remote.files.pipe_file(f"{remote.root}/kind/key/{manifest['digest']}/parts/a [0].txt", b"evil")
    with pytest.raises(RunError, match="permission to delete"):
        remote.download("kind/key", tmp_path / "copy")


def test_an_upload_cut_short_leaves_no_entry_and_hinders_no_other(url, tmp_path, monkeypatch):
    remote, put_file = Remote(url), Remote(url).files.put_file
    entry(tmp_path / "lost")
    manifest = entry(tmp_path / "new", "two")

    def put_one_file(source, target):
        put_file(source, target)
        raise ConnectionResetError

    with monkeypatch.context() as patch, pytest.raises(TransientError):
        patch.setattr(remote.files, "put_file", put_one_file)
        share(remote, tmp_path / "lost")
    assert remote.names() == []
    share(remote, tmp_path / "new")
    assert remote.download("kind/key", tmp_path / "copy") == manifest


# Its requests: two files, its version's manifest, and the entry's.
@pytest.mark.parametrize("stalled", range(4))
def test_a_machine_that_was_cut_off_in_an_upload_spoils_no_result_of_another(
    url, store_on, monkeypatch, stalled
):
    """Its bytes differ, as those of a training on a GPU do."""
    files, requests, refs = Remote(url).files, count(), {}
    put_file = files.put_file

    def put_late(source, target):
        if next(requests) == stalled:
            refs["other"] = store_on("other").make("kind", {}, writing("other"))
            store_on("late")
        put_file(source, target)

    monkeypatch.setattr(files, "put_file", put_late)
    refs["late"] = store_on("late").make("kind", {}, writing("late"))
    assert refs["other"].facts == {"text": "other"}
    assert (refs["late"].digest == refs["other"].digest) == (stalled < 3)
    for machine, ref in product(("late", "other", "new"), refs.values()):
        store = store_on(machine)
        for name in ("data", "more"):
            assert (store.folder(ref) / name).read_text() == ref.facts["text"]
            assert content_of(f"{store.url_of(ref)}/{name}").decode() == ref.facts["text"]
    again = [store_on(one).make("kind", {}, pytest.fail) for one in ("late", "other", "new")]
    assert {ref.digest for ref in again} == {refs["late"].digest}


def test_an_entry_that_release_0_2_uploaded_is_found(url, store_on, tmp_path):
    made = Store(str(tmp_path / "old")).make("kind", {}, writing("old"))
    for path in (tmp_path / "old" / made.name).iterdir():
        put(url, {f"{made.name}/{path.name}": path.read_bytes()})
    ref = store_on("driver").make("kind", {}, pytest.fail)
    assert ref.digest == made.digest
    assert content_of(f"{Store(url).url_of(ref)}/data") == b"old"
    assert (store_on("worker").folder(ref) / "data").read_text() == "old"


def test_a_damaged_object_is_noticed_by_a_reader_and_mended_by_its_maker(url, store_on):
    build = writing("good")
    ref = store_on("driver").make("kind", {}, build)
    put(Store(url).url_of(ref), {"data": "evil"})
    with pytest.raises(RunError, match="not in the store"):
        store_on("worker").folder(ref)
    assert not store_on("driver").make("kind", {}, build).computed
    assert (store_on("worker").folder(ref) / "data").read_text() == "good"


def test_an_unknown_protocol_is_bad_input():
    with pytest.raises(InputError, match="PRETEXTLAB_STORE"):
        Remote("s4://bucket")


@pytest.mark.slow
def test_a_misspelt_bucket_is_reported_and_not_created(s3, tmp_path):
    entry(tmp_path)
    remote = Remote("s3://lba/store")
    with pytest.raises(RunError, match=r"s3://lba/store.*bucket") as caught:
        share(remote, tmp_path)
    assert not isinstance(caught.value, TransientError)
    assert not remote.files.exists("lba")


@pytest.mark.slow
def test_a_server_that_is_down_is_a_passing_fault(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(fsspec.get_filesystem_class("s3"), "retries", 1)
    with refusing_port() as port:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{port}")
        with pytest.raises(TransientError, match="does not answer"):
            Remote("s3://lab/store").download("kind/key", tmp_path)
