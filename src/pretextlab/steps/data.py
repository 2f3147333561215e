"""From files to a dataset, its labelled rows, its views and its pairs.

Raise a recipe's `version` whenever a change of code changes what the step writes.
"""

import json
import math
from typing import Any

from pretextlab.errors import InputError
from pretextlab.evaluation import labels as labelling
from pretextlab.sources import registry as sources
from pretextlab.sources.dataset import LABEL, LATENT, SECOND_LABEL, Dataset
from pretextlab.spec.evaluation import Evaluation
from pretextlab.spec.loading import PATH_KEYS
from pretextlab.spec.parts import Learner, Pairing, Ridge, Source, Sst, Views
from pretextlab.spec.text import TextViews
from pretextlab.state import State
from pretextlab.steps.site import Site
from pretextlab.store.digests import digest_of_files
from pretextlab.store.store import Draft, Ref
from pretextlab.views import registry as views
from pretextlab.views.samples import sample_views

MAX_ROWS_IN_MEMORY = 200_000
MAX_BYTES_IN_MEMORY = 4 * 2**30


def ingest(site: Site, source: Source, seed: int) -> Ref:
    source = sources.with_download(source)
    settings = source.model_dump(mode="json")
    files = sources.input_files(source)
    # A path stands for the files that it gives, so that data can move without being read again.
    for key in set(PATH_KEYS) & set(settings):
        paths = settings[key] if isinstance(settings[key], list) else [settings[key]]
        settings[key] = [
            [number for number, file in enumerate(files) if str(file) == path] if path else None
            for path in paths
        ]

    def build(draft: Draft) -> dict[str, Any]:
        sources.read_source(source, draft.folder, seed)
        dataset = Dataset(draft.folder)
        counts = {"train": dataset.count("train"), "test": dataset.count("test")}
        return counts | {"has_labels": LABEL in dataset.schema.names}

    recipe = {"version": 1, "source": settings, "files": digest_of_files(files)}
    # SST's split is fixed, so all seeds share one dataset.
    recipe["seed"] = None if isinstance(source, Sst) else seed
    return site.store.make("dataset", recipe, build)


def select_labels(site: Site, data: Ref, column: str, evaluation: Evaluation, seed: int) -> Ref:
    def build(draft: Draft) -> dict[str, Any]:
        dataset = site.dataset(data)
        if column == SECOND_LABEL and column not in dataset.schema.names:
            raise InputError(
                f"label_comparison needs a second label, and {dataset.info.title} has none. "
                "Name one with source.second_label, or set label_comparison to null."
            )
        labels = labelling.select_labels(dataset, column, evaluation.max_rows, seed)
        labels.state().save(draft.folder)
        return {
            "train": len(labels.train),
            "test": len(labels.test),
            "classes": labels.classes and len(labels.classes),
            "variance": float(labels.targets(labels.train).var(axis=0).sum()),
        }

    recipe = {"data": data.digest, "column": column, "rows": evaluation.max_rows, "seed": seed}
    labels = site.store.make("labels", {"version": 1, **recipe}, build)
    if column == LABEL:
        # Refuse a budget that is too large before any pretext is paid for.
        labelling.resolve_budgets(evaluation.budgets, labels.facts["train"])
    return labels


def is_large(site: Site, data: Ref) -> bool:
    rows: int = data.facts["train"]
    pixels = math.prod(site.dataset(data).info.image_shape or [0])
    return rows > MAX_ROWS_IN_MEMORY or 4 * rows * pixels > MAX_BYTES_IN_MEMORY


def stays_on_workers(site: Site, data: Ref, learner: Learner) -> bool:
    if not isinstance(learner, Ridge):
        return False
    return is_large(site, data) if learner.out_of_core is None else learner.out_of_core


def fit_view(site: Site, data: Ref, spec: Views, seed: int) -> Ref:
    def build(draft: Draft) -> dict[str, Any]:
        dataset = site.dataset(data)
        is_corpus = dataset.info.modality == "text" and is_large(site, data)
        if isinstance(spec, TextViews) and is_corpus and site.client:
            from pretextlab.corpus.views import fit_text_view_on_cluster

            view: Any = fit_text_view_on_cluster(site.client(), spec, dataset, seed)
        else:
            view = views.fit_view(spec, dataset, seed)
        view.state().save(draft.folder)
        rows = next(dataset.batches("train")).slice(0, 6)
        (draft.folder / "samples.json").write_text(json.dumps(sample_views(view, rows)))
        x1, x2 = view.split(rows)
        return {"d1": x1.shape[1], "d2": x2.shape[1]}

    recipe = {"data": data.digest, "views": spec.model_dump(mode="json"), "seed": seed}
    return site.store.make("view", {"version": 1, **recipe}, build)


def pair(site: Site, data: Ref, pairing: Pairing, learner: Learner, seed: int) -> Ref | None:
    """None where there is nothing to store: each row is its own pair, or the workers draw them."""
    if pairing.given == "none":
        return None
    dataset = site.dataset(data)
    column = class_column(dataset, pairing)
    if stays_on_workers(site, data, learner):
        return None

    def build(draft: Draft) -> dict[str, Any]:
        from pretextlab.views.pairing import draw_pairs

        codes, names = labelling.class_codes(dataset.read("train", [column])[column])
        left, right = draw_pairs(codes, pairing.pairs, seed, names)
        State("pairs", arrays={"left": left, "right": right}).save(draft.folder)
        return {}

    recipe = {"data": data.digest, "pairing": pairing.model_dump(), "seed": seed}
    return site.store.make("pairs", {"version": 1, **recipe}, build)


def class_column(dataset: Dataset, pairing: Pairing) -> str:
    """The column whose classes the pairs are drawn within."""
    column = LABEL if pairing.given == "label" else LATENT
    if column not in dataset.schema.names:
        raise InputError(
            f"pairing.given is {pairing.given}, but {dataset.info.title} has no {pairing.given}. "
            f"Name its column with source.{pairing.given}, or set pairing.given to none."
        )
    if dataset.schema.field(column).type == "double":
        raise InputError(
            f"Pairs are drawn within classes, but the {pairing.given} of {dataset.info.title} is "
            "a number. Name a column of classes as source.latent, and set pairing.given to latent."
        )
    return column
