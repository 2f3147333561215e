"""From files to a dataset."""

import logging
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from pretextlab.pipeline.executor import Executor
from pretextlab.pipeline.results import Data
from pretextlab.pipeline.site import Site
from pretextlab.relay import on_every_worker, without_other_workers
from pretextlab.sources.base import PATH_KEYS, Reader, SourcePart
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.repeats_in_split import separate_repeats
from pretextlab.sources.sight import first_unseen, sightings
from pretextlab.spilling import spill
from pretextlab.store.copies import Copies
from pretextlab.store.digests import digest_of_files
from pretextlab.store.store import Draft

logger = logging.getLogger(__name__)


def read_source(run: Executor, source: SourcePart, seed: int) -> Data:
    """On a worker, if all of them see the files."""
    if not run.workers:
        return run.here(ingest, source, seed)
    reader, is_seen = run.here(locate, source)
    return run(ingest, reader, seed) if is_seen else run.here(ingest, reader, seed)


def locate(site: Site, source: SourcePart) -> tuple[Reader, bool]:
    """Public data is downloaded here, since workers often reach no further than their cluster."""
    assert site.client
    reader = source.reader()
    question = partial(first_unseen, sightings(reader))
    unseen = next(filter(None, on_every_worker(site.client(), question)), None)
    if unseen:
        logger.info(
            "Not every worker sees %s, so the data is read on this machine. For the workers to "
            "read it, put it on a file system that they share, or at a URL that they reach.",
            unseen,
        )
    return reader, unseen is None


def ingest(site: Site, source: SourcePart, seed: int) -> Data:
    with Copies(site.store) as copies:
        return _ingested(site, source.reader().on_this_machine(copies), seed)


def _ingested(site: Site, reader: Reader, seed: int) -> Data:
    recipe, files = reader.recipe(), reader.files()
    settings = recipe["settings"]
    # A path stands for the files that it gives, so that data can move without being read again.
    for key in set(PATH_KEYS) & set(settings):
        paths = settings[key] if isinstance(settings[key], list) else [settings[key]]
        settings[key] = [
            [number for number, file in enumerate(files) if str(file) == path] if path else None
            for path in paths
        ]

    def build(draft: Draft) -> dict[str, Any]:
        with _sharing_files(site) if reader.pieces_share_files else nullcontext():
            reader.write(draft.folder, seed)
        with _sharing_files(site):
            separate_repeats(draft.folder)
        dataset = Dataset(draft.folder)
        return {
            "title": dataset.info.title,
            "train": dataset.count("train"),
            "test": dataset.count("test"),
            "has_labels": LABEL in dataset.schema.names,
            "train_inputs": dataset.digest_of_inputs("train"),
            "test_inputs": dataset.digest_of_inputs("test"),
        }

    with _sharing_files(site):
        digest = digest_of_files(files, partial(spill, label="Hashing the files"))
    recipe |= {"version": 3, "files": digest, "seed": seed * reader.seeded}
    ref = site.store.make("dataset", recipe, build)
    return Data(ref, **ref.facts)


def _sharing_files(site: Site) -> AbstractContextManager[None]:
    """Of a store at a URL, each machine has a folder of its own, with its drafts and copies."""
    return without_other_workers() if "://" in site.store.url else nullcontext()
