"""Puts the rows of one data set into the form of another, for a model that was trained there."""

from functools import partial

import pyarrow as pa
from pydantic import TypeAdapter

from pretextlab.encoders.pixels import pixels_of
from pretextlab.encoders.trained_network import RowAdapter
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.columns.cells import as_strings, is_text
from pretextlab.sources.dataset import PIXELS, DatasetInfo
from pretextlab.sources.schema import DateColumn, DurationColumn, Schema
from pretextlab.sources.tables.names import canonical, listing
from pretextlab.store.state import State


def adaptation(given: DatasetInfo, wanted: DatasetInfo) -> State:
    """How `given` rows become `wanted` ones. Raises InputError if they lack an input."""
    if given.image_shape and wanted.image_shape:
        shapes = {"given": given.image_shape, "wanted": wanted.image_shape}
        return State({**shapes, "resize": wanted.images.resize})
    if given.image_shape or wanted.image_shape:
        raise InputError(
            f"The saved model was trained on {wanted.title} ({wanted.modality}), and "
            f"{given.title} was read as {given.modality}. Name a run on data of that kind."
        )
    # A data set holds these as the features that they became, so they cannot be read again.
    cells = [it for it in wanted.schema if not isinstance(it, DateColumn | DurationColumn)]
    schema = Schema(tuple(cells), wanted.schema.missing)
    names = _matching_names(given, wanted, schema)
    return State({"names": names, "schema": TypeAdapter(Schema).dump_python(schema, mode="json")})


def row_adapter(state: State) -> RowAdapter:
    """The function that `adaptation` describes. It can be pickled."""
    found = state.settings
    if "resize" in found:
        return partial(_as_images, found["given"], found["wanted"], found["resize"])
    schema = TypeAdapter(Schema).validate_python(found["schema"])
    return partial(_as_columns, found["names"], schema)


def _matching_names(given: DatasetInfo, wanted: DatasetInfo, convertible: Schema) -> dict[str, str]:
    """The given column for each wanted one. A model of one text takes one text of any name."""
    by_name = {canonical(name): name for name in given.inputs} | {n: n for n in given.inputs}
    if [*wanted.inputs.values()] == ["text"] and len(texts := given.columns_of("text")) == 1:
        by_name[next(iter(wanted.inputs))] = texts[0]
    names, converted = {}, convertible.features
    for name, kind in wanted.inputs.items():
        found = by_name.get(name) or by_name.get(canonical(name))
        if found and (name in converted or given.inputs[found] == kind):
            names[name] = found
    if lacking := [name for name in wanted.inputs if name not in names]:
        raise InputError(
            f"The saved model, which was trained on {wanted.title}, needs {listing(lacking)}. "
            f"The inputs of {given.title} are {listing(list(given.inputs))}. Add or rename the "
            "columns, or if they were left out, name them in source.types."
        )
    return names


def _as_columns(names: dict[str, str], schema: Schema, rows: pa.Table) -> pa.Table:
    columns = {name: rows[given] for name, given in names.items()}
    cells = {name: as_strings(it, False) if is_text(it) else it for name, it in columns.items()}
    read = schema.apply(pa.table(cells), lambda row: "The saved model cannot read the data")
    return pa.table(columns | dict(zip(read.column_names, read.columns, strict=True)))


def _as_images(given: list[int], wanted: list[int], resize: str, rows: pa.Table) -> pa.Table:
    """As `embed` would decode these images, if they were files."""
    if given == wanted:
        return rows
    with importing:
        from PIL import Image

        from pretextlab.sources.images.decode import ImageDecoder

    height, width, channels = wanted
    decoder, images = ImageDecoder(height, width, channels, resize), pixels_of(rows, given)
    pictures = map(Image.fromarray, images[..., 0] if given[2] == 1 else images)
    pixels = [decoder.from_image(picture, "An image") for picture in pictures]
    return pa.table({PIXELS: pa.array(pixels, pa.binary(decoder.row_bytes))})
