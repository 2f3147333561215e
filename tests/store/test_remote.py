import fsspec
import pytest
from servers import refusing_port

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.store.manifest import read_whole_manifest, write_manifest
from pretextlab.store.remote import Remote
from pretextlab.store.store import Store


def entry(folder, text="one"):
    (folder / "parts").mkdir(parents=True)
    (folder / "parts" / "a [0].txt").write_text(text)
    return write_manifest(folder, {}, {})


def test_an_entry_goes_there_and_back_and_away(url, tmp_path):
    remote, manifest = Remote(url), entry(tmp_path / "made")
    assert remote.names() == []
    assert not remote.has("kind/key", manifest)
    assert not remote.download("kind/key", tmp_path / "copy")
    remote.upload(tmp_path / "made", "kind/key")
    remote.upload(tmp_path / "made", "kind/key2")
    assert remote.has("kind/key", manifest)
    assert not remote.has("kind/key", entry(tmp_path / "other", "two"))
    assert remote.download("kind/key", tmp_path / "copy")
    assert read_whole_manifest(tmp_path / "copy") == manifest
    remote.remove("kind/key")
    remote.remove("kind/key")
    assert remote.names() == ["kind/key2"]


def test_only_replacing_an_entry_needs_permission_to_delete(url, tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError("Access Denied")

    remote, manifest = Remote(url), entry(tmp_path / "made")
    monkeypatch.setattr(remote.files, "rm_file", refuse)
    remote.upload(tmp_path / "made", "kind/key")
    assert remote.has("kind/key", manifest)
    with pytest.raises(RunError, match="permission to delete"):
        remote.upload(tmp_path / "made", "kind/key")


def test_an_upload_cut_short_leaves_no_entry(url, tmp_path, monkeypatch):
    remote = Remote(url)
    entry(tmp_path / "old")
    entry(tmp_path / "new", "two")
    remote.upload(tmp_path / "old", "kind/key")
    put_file = remote.files.put_file

    def put_one_file(source, target):
        put_file(source, target)
        raise ConnectionResetError

    monkeypatch.setattr(remote.files, "put_file", put_one_file)
    with pytest.raises(TransientError):
        remote.upload(tmp_path / "new", "kind/key")
    assert remote.names() == []


def test_a_damaged_object_is_noticed_by_a_reader_and_mended_by_its_maker(
    url, tmp_path, monkeypatch
):
    def store_on(machine):
        monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / machine))
        return Store(url)

    def build(draft):
        (draft.folder / "data").write_text("good")
        return {}

    ref = store_on("driver").make("kind", {}, build)
    remote = Remote(url)
    remote.files.pipe_file(f"{remote.root}/{ref.name}/data", b"evil")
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
        remote.upload(tmp_path, "kind/key")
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
