"""The step that reads a source's files into a stored dataset."""

import logging
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue

from pretextlab.execution.backend import Backend
from pretextlab.execution.offloading import offload_if_slow
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.base import PATH_KEYS, Reader, SourcePart
from pretextlab.sources.dataset import LABEL, Dataset, DatasetInfo
from pretextlab.sources.repeats_in_split import separate_repeats
from pretextlab.sources.validation_rows import leave_labels_to_train_on, train_on_validation_rows
from pretextlab.sources.visibility import fingerprints, first_unseen
from pretextlab.store.copies import Copies
from pretextlab.store.digests import digest_of_files
from pretextlab.store.manifest import MANIFEST
from pretextlab.store.store import Draft

logger = logging.getLogger(__name__)
Answer = TypeVar("Answer")


def read_source(run: Executor, source: SourcePart, seed: int) -> Data:
    """Read `source` into the store: on a cluster's worker if all see its files, or else here."""
    if not run.workspace.backend.is_cluster:
        return run.here(ingest, source, seed)
    reader, is_seen = run.here(locate, source, run.workspace.backend)
    return run(ingest, reader, seed) if is_seen else run.here(ingest, reader, seed)


def look_at(workspace: Workspace, data: Data, question: Callable[[Dataset], Answer]) -> Answer:
    """Answer a quick question about a dataset.

    With a store at a URL a worker answers, since the driver would have to download every row.
    """
    store = workspace.store
    if "://" not in store.url:
        return question(workspace.dataset(data))
    return workspace.backend.run(lambda _: question(Workspace(store).dataset(data)), name="look")


def info_of(workspace: Workspace, data: Data) -> DatasetInfo:
    return look_at(workspace, data, lambda dataset: dataset.info)


def read_for_fit(run: Executor, source: SourcePart, seed: int) -> Data:
    """`read_source`, with any validation rows among the training rows."""
    data = read_source(run, source, seed)
    has_any = look_at(run.workspace, data, lambda dataset: bool(dataset.parts("validation")))
    return run(join_validation, data) if has_any else data


def join_validation(workspace: Workspace, data: Data) -> Data:
    def build(draft: Draft) -> dict[str, JsonValue]:
        skip = shutil.ignore_patterns(MANIFEST)
        shutil.copytree(
            workspace.dataset(data).folder, draft.folder, ignore=skip, dirs_exist_ok=True
        )
        train_on_validation_rows(draft.folder, "the methods are cross-validated")
        return facts_of(Dataset(draft.folder))

    ref = workspace.store.make("dataset", {"version": 1, "joined": data.digest}, build)
    return Data(ref, **ref.facts)


def locate(workspace: Workspace, source: SourcePart, cluster: Backend) -> tuple[Reader, bool]:
    """Return the source's reader, and whether every worker of `cluster` sees its files.

    Public data is downloaded here, since workers often reach no further than their cluster.
    """
    reader = source.reader()
    question = partial(first_unseen, fingerprints(reader))
    unseen = next(filter(None, cluster.on_every_worker(question)), None)
    if unseen:
        logger.info(
            "Not every worker sees %s, so the data is read on this machine. For the workers to "
            "read it, put it on a file system that they share, or at a URL that they reach.",
            unseen,
        )
    return reader, unseen is None


def ingest(workspace: Workspace, source: SourcePart, seed: int) -> Data:
    """Read `source` into a dataset, unless the store has one from the same files and settings."""
    with Copies(workspace.store) as copies:
        return _ingested(workspace, source.reader().on_this_machine(copies), seed)


def _ingested(workspace: Workspace, reader: Reader, seed: int) -> Data:
    recipe, files = reader.recipe(), reader.files()
    recipe["settings"] = _without_paths(recipe["settings"], files)

    # With a store at a URL each machine has its own drafts, so pieces that share files stay here.
    backend = workspace.backend
    sharing = backend.local() if "://" in workspace.store.url else backend

    def build(draft: Draft) -> dict[str, JsonValue]:
        reader.write(draft.folder, seed, sharing if reader.pieces_share_files else backend)
        leave_labels_to_train_on(draft.folder)
        separate_repeats(draft.folder, sharing)
        return facts_of(Dataset(draft.folder))

    hashing = partial(offload_if_slow, sharing, label="Hashing the files")
    digest = digest_of_files(files, hashing)
    recipe |= {"version": 4, "files": digest, "seed": seed if reader.seeded else 0}
    ref = workspace.store.make("dataset", recipe, build, hashing)
    return Data(ref, **ref.facts)


def facts_of(dataset: Dataset) -> dict[str, JsonValue]:
    """The facts of a dataset's store entry, which are the fields of `Data`."""
    return {
        "title": dataset.info.title,
        "train": dataset.count("train"),
        "test": dataset.count("test"),
        "has_labels": LABEL in dataset.schema.names,
        "train_inputs": dataset.digest_of_inputs("train"),
        "test_inputs": dataset.digest_of_inputs("test"),
    }


def _without_paths(settings: JsonValue, files: Sequence[Path]) -> JsonValue:
    """Return `settings` with each path replaced by its position among `files`.

    A store key then depends on the files' content alone, so that moved data is not read again.
    """
    assert isinstance(settings, dict)

    def positions(path: JsonValue) -> JsonValue:
        return [at for at, file in enumerate(files) if str(file) == path] if path else None

    return settings | {
        key: [positions(path) for path in (paths if isinstance(paths, list) else [paths])]
        for key, paths in settings.items()
        if key in PATH_KEYS
    }
