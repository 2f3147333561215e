"""From a path and a few column names to a source, and to its data.

`init`, `advise`, `fit` and `suggest` take the user's data in this way, without a spec.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts.overlay import Document, nested, overlay
from pretextlab.pipeline.steps.data import info_of, read_for_fit
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.sources.base import PATH_KEYS, SourcePart
from pretextlab.sources.classes import task_of
from pretextlab.sources.dataset import LABEL, Dataset, DatasetInfo
from pretextlab.sources.images.source import Images
from pretextlab.sources.new_data import parquet_urls
from pretextlab.sources.tables.source import Arrays, Table
from pretextlab.spec.anchoring import anchored_model
from pretextlab.spec.loading import parse_setting, setting_option, validated
from pretextlab.spec.recipes import image_side
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store
from pretextlab.urls import absolute, is_url

if TYPE_CHECKING:
    import pandas as pd

OwnSource = Table | Arrays | Images


def source_for(
    data: "str | Path | pd.DataFrame",
    label: str | None,
    text: Sequence[str] = (),
    settings: Sequence[str] = (),
    encoder: str | None = None,
) -> OwnSource:
    """Return the source that reads `data`, with its kind detected and its paths made absolute.

    Args:
        data: A path, a URL or a DataFrame.
        label: The column to predict, if the user named it.
        text: The text columns, if the user named them.
        settings: Keys of the source as KEY=VALUE, with or without `source.` in front.
        encoder: A pretrained model. Images are read at the size that it needs.
    """
    if isinstance(data, str | Path):
        path, document = str(data), Document(path=str(data))
    else:
        with importing:
            from pretextlab.sources.in_memory import stored_source

        path, document = "the data", stored_source(data)
    if label is not None:
        document["label"] = label
    if text:
        document["text"] = text[0] if len(text) == 1 else list(text)
    for setting in settings:
        key, _, typed = setting.partition("=")
        key = key.strip().removeprefix("source.")
        # These take a bare mark such as : or | or a comma, which YAML would read as syntax.
        bare = (
            key in ("separator", "quote", "tag_separator", "decimal", "label_before")
            and len(typed) == 1
        )
        document = overlay(document, nested(key, typed if bare else parse_setting(setting)[1]))
    for key in document.keys() & set(PATH_KEYS):
        document[key] = _absolute(document[key])
    kind = document.get("kind") or _detect_kind(str(document["path"]), "text" in document)
    document["kind"] = kind
    if kind == "images":
        return validated(
            Images, {"size": image_side(encoder)} | document, f"The settings for {path}"
        )
    if kind == "arrays":
        return validated(Arrays, document, f"The settings for {path}")
    if kind == "table":
        return validated(Table, document, f"The settings for {path}")
    raise InputError(f"source.kind is {kind!r}. Use table, arrays or images.")


def source_arguments(source: OwnSource, encoder: str | None, seed: int) -> list[str]:
    """The arguments of `fit` or `advise` that give this source again, from any folder."""
    settings = source.model_dump(mode="json", exclude_unset=True)
    words = [settings.pop("path"), "--seed", str(seed)]
    for key, value in settings.items():
        words += setting_option(f"source.{key}", value)
    return [*words, "--encoder", anchored_model(encoder)] if encoder else words


def name_of(source: OwnSource) -> str:
    """Return a name for the data, from its path, in the characters that a spec's name may have."""
    path = Path(str(source.path))
    stem = path.parent.name if re.search(r"[*?]", path.name) else path.name.partition(".")[0]
    kept = "".join(
        letter if letter.isalpha() or letter in "0123456789-" else "_" for letter in stem
    )
    return kept.strip("_-")[:60] or "data"


def read_all_kinds(run: Executor, source: OwnSource, seed: int) -> tuple[OwnSource, Data]:
    """Read `source` with all its kinds of columns, and return it as it was read, and its data.

    A table that has text beside other columns is read with `mixed: true`, unless the user set that.
    """
    data = read_for_fit(run, source, seed)
    if may_be_mixed(source, info_of(run.workspace, data)):
        source = source.model_copy(update={"mixed": True})
        data = read_for_fit(run, source, seed)
    return source, data


def may_be_mixed(source: OwnSource, info: DatasetInfo) -> bool:
    """Whether the table has text beside other columns, and the user has not set `mixed`."""
    return info.mixable and "mixed" not in source.model_fields_set


def with_other_labels(source: SourcePart, files: list[str], dataset: Dataset) -> SourcePart:
    """Return the source of `dataset` with other files of labels, but the same inputs and task.

    Both are detected with the help of the labels, so they could otherwise come out differently.
    """
    info, settings = dataset.info, source.given_settings() | {"labels": files}
    if LABEL in dataset.schema.names:
        settings["task"] = task_of(dataset.schema.field(LABEL).type)
    if isinstance(source, Table):
        roles = {column.name: column.kind for column in info.schema}
        used = {*roles, info.label_names.get(LABEL)}
        settings["ignore"] = [name for name in info.schema.header if name not in used]
        settings |= {"types": roles, "keep": [*roles], "missing": [*info.schema.missing]}
    return source.model_validate(settings)


def _absolute(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return [_absolute(item) for item in value]
    return absolute(value) if isinstance(value, str) else value


def _detect_kind(place: str, has_text: bool) -> str:
    with importing:
        from pretextlab.sources.images.ingest import is_image_source

    if place.lower().endswith(".npz"):
        return "arrays"
    if has_text:
        return "table"
    # One Parquet file tells as much as all, which a cluster's driver need not download.
    if is_url(place) and (sizes := parquet_urls(place)):
        place = max(sizes, key=sizes.__getitem__)
    return "images" if is_image_source(Copies(Store()).path(place)) else "table"
