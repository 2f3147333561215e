"""An output replaces only a file that is as pretextlab wrote it."""

import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem
from remote_files import content_of, files_in, put

import pretextlab
from pretextlab.errors import InputError
from pretextlab.model.embedding import embed_file
from pretextlab.model.prediction import predict_file
from pretextlab.pipeline.advice.run import save_spec
from pretextlab.sources.tables.source import Table
from pretextlab.store.outputs import Output

RELEASED = Path(__file__).parents[1] / "formats" / "v2"
FEW, MANY = RELEASED / "data/table-new.csv", RELEASED / "data/table.csv"


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="module")
def predictor():
    return pretextlab.load(RELEASED / "fits/table").predictor_


def corrected(content, name):
    """One cell differs. A Parquet file keeps its schema and its metadata."""
    if name.endswith(".csv"):
        return content.replace(b"common", b"other", 1)
    table, file = pq.read_table(pa.BufferReader(content)), io.BytesIO()
    cells = table.column(1).to_pylist()
    cells[0] = cells[3]
    pq.write_table(table.set_column(1, table.field(1), pa.array(cells, table.field(1).type)), file)
    return file.getvalue()


def assert_corrections_are_kept(predictor, folder, name):
    def write(data):
        if name.startswith("embeddings"):
            return embed_file(predictor.embedding, data, f"{folder}/{name}")
        return predict_file(predictor, data, f"{folder}/{name}")

    write(FEW)
    first = content_of(f"{folder}/{name}")
    write(MANY)
    assert content_of(f"{folder}/{name}") != first
    put(folder, edited := {name: corrected(first, name)})
    for data in (FEW, MANY):
        with pytest.raises(InputError, match=r"may hold your corrections\. Give --out another"):
            write(data)
    assert files_in(folder) == edited


@pytest.mark.parametrize("name", ["p.csv", "p.parquet", "embeddings.parquet"])
def test_an_untouched_output_is_replaced_and_a_corrected_one_is_not(predictor, tmp_path, name):
    assert_corrections_are_kept(predictor, str(tmp_path), name)


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_a_corrected_output_at_a_url_is_kept(predictor, url, name):
    assert_corrections_are_kept(predictor, url, name)


def test_an_untouched_output_is_known_after_a_move_and_in_another_home(
    predictor, tmp_path, monkeypatch
):
    predict_file(predictor, FEW, tmp_path / "a.csv")
    out = (tmp_path / "a.csv").rename(tmp_path / "b.csv")
    assert predict_file(predictor, MANY, out) == len(pd.read_csv(out)) == 104
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "another home"))
    assert predict_file(predictor, MANY, out) == 104


def test_a_corrected_output_of_release_0_2_is_kept_and_so_is_the_work(predictor, tmp_path):
    edited = corrected((RELEASED / "outputs/predictions.csv").read_bytes(), "p.csv")
    (out := tmp_path / "p.csv").write_bytes(edited)
    with pytest.raises(InputError, match="It was kept, and the result is beside it") as refused:
        predict_file(predictor, MANY, out)
    (beside,) = set(tmp_path.iterdir()) - {out}
    assert out.read_bytes() == edited
    assert beside.name in str(refused.value) and len(pd.read_csv(beside)) == 104


def test_a_file_that_is_written_during_the_work_is_kept(url):
    with pytest.raises(InputError, match="It was kept"), Output(f"{url}/a.csv").drafting() as draft:
        draft.write_text("computed")
        put(url, {"a.csv": "typed"})
    found = files_in(url)
    assert found.pop("a.csv") == b"typed" and list(found.values()) == [b"computed"]


def test_an_advised_spec_that_was_edited_is_kept(tmp_path):
    out, source = tmp_path / "specs" / "mine.yaml", Table(path=str(MANY))
    for text in ("seed: 0", "seed: 1"):
        assert Path(save_spec(text, source, tmp_path, out)).read_text() == text
    out.write_text("seed: 1  # my remark")
    with pytest.raises(InputError, match="may hold your corrections"):
        save_spec("seed: 1", source, tmp_path, out)
    assert "my remark" in out.read_text()


def test_credentials_that_cannot_read_write_to_each_place_once(predictor, monkeypatch):
    def refuse(files, path, **options):
        if path.endswith("/unread.csv") and not uploading:
            raise PermissionError(path)
        return info(files, path, **options)

    def upload(files, *places):
        uploading.append(places)
        move(files, *places)
        uploading.clear()

    uploading, info, move = [], MemoryFileSystem.info, MemoryFileSystem.mv
    monkeypatch.setattr(MemoryFileSystem, "info", refuse)
    monkeypatch.setattr(MemoryFileSystem, "mv", upload)
    assert predict_file(predictor, FEW, "memory://blind/unread.csv") == 8
    with pytest.raises(InputError, match="these credentials cannot read it"):
        predict_file(predictor, FEW, "memory://blind/unread.csv")


def test_an_upload_that_is_cut_short_leaves_the_old_file(predictor, tmp_path, monkeypatch):
    def half(files, local, remote):
        Path(remote).write_bytes(Path(local).read_bytes()[:50])
        raise KeyboardInterrupt

    predict_file(predictor, FEW, out := f"local://{tmp_path}/p.csv")
    old = content_of(out)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LocalFileSystem, "put_file", half)
        predict_file(predictor, MANY, out)
    assert content_of(out) == old
    predict_file(predictor, MANY, out)
    assert [path.name for path in tmp_path.iterdir()] == ["p.csv"]


def test_a_link_leads_to_the_output(predictor, tmp_path):
    (link := tmp_path / "latest.csv").symlink_to(tmp_path / "monday.csv")
    predict_file(predictor, FEW, link)
    assert link.is_symlink() and len(pd.read_csv(tmp_path / "monday.csv")) == 8
