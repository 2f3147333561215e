"""`--out FOLDER/` gives the rows of the single file, whole or not at all, and destroys nothing."""

import json
from pathlib import Path

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from remote_files import content_of, files_in, put
from typer.testing import CliRunner

import pretextlab
from pretextlab.cli.main import app
from pretextlab.errors import InputError
from pretextlab.model import prediction, result_parts
from pretextlab.model.embedding import embed_file
from pretextlab.model.prediction import predict_file
from pretextlab.sources.dataset import Dataset
from pretextlab.sources.tables.source import Table
from pretextlab.store import drafts
from pretextlab.store.output_folder import OutputFolder

RELEASED = Path(__file__).parents[1] / "formats" / "v2"
FEW, MANY = RELEASED / "data/table-new.csv", RELEASED / "data/table.csv"


@pytest.fixture(scope="module")
def predictor():
    return pretextlab.load(RELEASED / "fits/table").predictor_


@pytest.fixture(params=["path", "url"])
def parent(request, tmp_path):
    return str(tmp_path) if request.param == "path" else f"local://{tmp_path}"


def table_in(folder):
    files, path = fsspec.url_to_fs(str(folder))
    return pq.read_table(path, filesystem=files)


@pytest.mark.parametrize(("command", "out"), [("predict", "out"), ("embed", "out.parquet/")])
def test_every_reader_finds_the_rows_of_the_single_file(command, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(result_parts, "PART_BYTES", 1)
    monkeypatch.setattr(prediction, "PIECE_ROWS", 9)
    Path("new").mkdir()
    for name, source in {"a.csv": MANY, "b.csv": FEW}.items():
        Path("new", name).write_bytes(source.read_bytes())
    for place in ("one.parquet", out):
        words = [command, str(RELEASED / "fits/table"), "new", "--out", place]
        printed = CliRunner().invoke(app, words, catch_exceptions=False).stdout
        assert printed.startswith("Wrote 112 ") and printed.endswith(f" to {place}\n")
    expected, parts = pq.read_table("one.parquet"), sorted(Path(out).glob("*.parquet"))
    assert len(parts) == {"predict": 13, "embed": 2}[command]
    assert all(pq.read_schema(it).equals(expected.schema, check_metadata=True) for it in parts)
    assert pq.read_table(out).equals(expected)
    for frame in (pd.read_parquet(out), dd.read_parquet(out).compute(scheduler="sync")):
        assert list(frame["name"]) == expected["name"].to_pylist()
    assert {path.name for path in Path().iterdir()} == {"new", "one.parquet", out.rstrip("/")}


def test_a_folder_of_embeddings_is_data(predictor, tmp_path):
    embed_file(predictor.embedding, MANY, out := tmp_path / "out")
    Table(path=str(out), label=None).write(tmp_path / "dataset", seed=0)
    dataset = Dataset(tmp_path / "dataset")
    assert dataset.info.inputs == {"embedding": "vector"}
    read, written = dataset.read("train")["embedding"], table_in(out)["embedding"]
    np.testing.assert_array_equal(read.to_pylist(), written.to_pylist())


def test_no_rows_give_a_folder_that_has_the_columns(predictor, tmp_path):
    pd.read_csv(FEW)[:0].to_parquet(tmp_path / "none.parquet")
    assert predict_file(predictor, tmp_path / "none.parquet", tmp_path / "out") == 0
    assert list(pd.read_parquet(tmp_path / "out")) == ["name", *predictor.columns.names]


def test_an_untouched_folder_is_replaced_and_a_corrected_one_is_not(predictor, url):
    for data, count in ((MANY, 104), (FEW, 8), (FEW, 8)):
        assert predict_file(predictor, data, f"{url}/out/") == len(table_in(f"{url}/out")) == count
    index, part = sorted(files_in(url))
    assert index == "out/_pretextlab.json"
    with pytest.raises(InputError, match="exists and holds no embeddings"):
        embed_file(predictor.embedding, FEW, f"{url}/out/")
    put(url, {part: content_of(f"{url}/{part}").replace(b"common", b"COMMON")})
    edited = files_in(url)
    with pytest.raises(InputError, match="may hold your corrections"):
        predict_file(predictor, MANY, f"{url}/out/")
    assert files_in(url) == edited


@pytest.mark.parametrize("own", ["notes.txt", "part-000001-000000000000.parquet", "sub/a.csv"])
@pytest.mark.parametrize("was_output", [False, True])
def test_a_folder_with_a_file_of_the_user_is_kept(predictor, parent, own, was_output):
    if was_output:
        predict_file(predictor, FEW, f"{parent}/out")
    put(parent, {f"out/{own}": "mine"})
    before = files_in(parent)
    with pytest.raises(InputError, match=f"holds {own.partition('/')[0]}, which is no part"):
        predict_file(predictor, MANY, f"{parent}/out")
    assert files_in(parent) == before


@pytest.mark.parametrize(
    ("data", "out", "said"),
    [
        ("new", "new/", "one within the other"),
        ("new", "new/out", "one within the other"),
        ("new/a.csv", "new", "one within the other"),
        ("**/*.parquet", "out", "one within the other"),
        ("new/a.csv", "new/a.csv/", "is a file"),
        ("new", "missing/out", "cannot be written"),
        (str(FEW), "./", "working folder"),
        ("new", "http://127.0.0.1/out/", "cannot be written"),
    ],
)
def test_a_bad_place_is_refused_before_the_work(data, out, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path, {"new/a.csv": "a"})
    with pytest.raises(InputError, match=said):
        OutputFolder(out, "predictions", data)
    for glob in ("new/*.csv", "*.parquet", "**.parquet"):
        OutputFolder("new/out", "predictions", glob)


@pytest.mark.slow
def test_no_bucket_is_made_or_filled(s3):
    for out in ("s3://misspelt/out/", "s3://lab/"):
        with pytest.raises(InputError, match="cannot be written"):
            OutputFolder(out, "predictions", FEW)


def test_a_newer_folder_is_kept(tmp_path):
    put(tmp_path, {"_pretextlab.json": json.dumps({"format": 2})})
    with pytest.raises(InputError, match="Upgrade pretextlab"):
        OutputFolder(tmp_path, "predictions", FEW)


def test_bad_rows_leave_the_earlier_folder(predictor, parent, tmp_path_factory):
    predict_file(predictor, FEW, f"{parent}/out")
    before, new, rows = files_in(parent), tmp_path_factory.mktemp("new"), pd.read_csv(MANY)
    column = predictor.info.columns_of("number")[0]
    rows.to_csv(new / "0.csv", index=False)
    rows.assign(**{column: "many"}).to_csv(new / "1.csv", index=False)
    with pytest.raises(InputError, match=r"1\.csv.*many"):
        predict_file(predictor, new, f"{parent}/out")
    assert files_in(parent) == before


def test_only_reported_parts_appear_and_not_over_a_changed_folder(parent):
    with OutputFolder(f"{parent}/out", "predictions", FEW).drafting() as (draft, publish):
        first, _, again = (draft.add(memoryview(text)) for text in (b"first", b"seco", b"second"))
        put(parent, {"out/notes.txt": "typed"})
        with pytest.raises(InputError, match="It was kept, and the result is beside it"):
            publish([first, again])
    assert not draft.is_open()
    found = files_in(parent)
    assert found.pop("out/notes.txt") == b"typed"
    assert [found[name] for name in sorted(found)][1:] == [b"first", b"second"]


def test_a_bucket_is_unreadable_until_a_cut_move_is_repeated(predictor, url, monkeypatch):
    def cut(files, sources, targets):
        files.cp_file(sources[0], targets[0])
        raise KeyboardInterrupt

    predict_file(predictor, FEW, f"{url}/out")
    (part,) = (it for it in files_in(url).items() if it[0].endswith(".parquet"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        files = fsspec.url_to_fs(url)[0]
        patch.setattr(files, "copy", lambda *lists: cut(files, *lists))
        predict_file(predictor, MANY, f"{url}/out")
    assert part in files_in(url).items()
    with pytest.raises(pa.ArrowInvalid):
        table_in(f"{url}/out")
    with pytest.raises(InputError, match=r"0-unfinished\.parquet is not readable"):
        predict_file(predictor, f"{url}/out", f"{url}/again.csv")
    assert predict_file(predictor, MANY, f"{url}/out") == len(table_in(f"{url}/out")) == 104
    assert len(files_in(url)) == 2


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_replaced_folder_keeps_its_mode(predictor, tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(drafts, "_exchanged", lambda *folders: False)
    (out := tmp_path / "out").mkdir(0o700)
    for data in (FEW, MANY):
        assert predict_file(predictor, data, out) == len(table_in(out))
    assert out.stat().st_mode & 0o777 == 0o700 and list(tmp_path.iterdir()) == [out]


def test_without_an_exchange_a_failed_move_brings_the_earlier_folder_back(tmp_path, monkeypatch):
    monkeypatch.setattr(drafts, "_exchanged", lambda *folders: False)
    put(tmp_path, {"out/a": "earlier"})
    (draft := tmp_path / "out" / "draft").mkdir()
    with pytest.raises(FileNotFoundError):
        drafts.replace_folder(draft, tmp_path / "out")
    assert files_in(tmp_path) == {"out/a": b"earlier"}
