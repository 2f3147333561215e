"""Folders and archives of generated image files."""

import io
import tarfile
import zipfile

from PIL import Image

from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import NAME, Dataset
from pretextlab.sources.images.ingest import ingest_images
from pretextlab.sources.images.source import Images


def png(shade=0):
    buffer = io.BytesIO()
    Image.new("L", (6 + shade % 5, 7), shade).save(buffer, "PNG")
    return buffer.getvalue()


def pack(path, files):
    """Write `files`, by name, as the folder, zip or tar that `path` names."""
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    elif ".tar" in path.suffixes:
        with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    else:
        for name, data in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
    return path


def ingested(path, out, source=Images, seed=0, backend=LOCAL, **options):
    ingest_images(source(path=path, **{"size": 4, "color": "grey"} | options), out, seed, backend)
    return Dataset(out)


def column_of(dataset, column, sides=("train", "test")):
    rows = [row for side in sides for row in dataset.read(side).to_pylist()]
    return {row[NAME]: row[column] for row in rows}
