"""From views and pairs to psi, and from psi to the features of the labelled rows."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Any

from pretextlab.errors import InputError
from pretextlab.evaluation.labels import sample_rows
from pretextlab.gpu import gpu_turn, has_gpu
from pretextlab.learners.base import Learned, Pretext
from pretextlab.learners.linear import learn_ridge_on_cluster
from pretextlab.learners.registry import learn_psi, restore_psi
from pretextlab.learners.representation import Representation
from pretextlab.spec.networks import ContextEncoder, Trained
from pretextlab.spec.parts import Learner, Pairing, Ridge
from pretextlab.state import State
from pretextlab.steps.data import stays_on_workers
from pretextlab.steps.site import Site
from pretextlab.store.store import Draft, Ref

SCALE_ROWS = 2048
_TORCH = Lock()


def learn(
    site: Site,
    data: Ref,
    view: Ref,
    pairing: Pairing,
    pairs: Ref | None,
    learner: Learner,
    seed: int,
) -> Ref:
    on_workers = stays_on_workers(site, data, learner)

    def build(draft: Draft) -> dict[str, Any]:
        indices = site.state(pairs).arrays if pairs else None
        pretext = Pretext(
            site.dataset(data),
            site.view(view),
            seed,
            draft.checkpoints,
            (indices["left"], indices["right"]) if indices else None,
            site.client,
        )
        if on_workers and isinstance(learner, Ridge):
            learned = _learn_on_workers(learner, pairing, pretext)
        else:
            with turn_for(learner):
                learned = learn_psi(learner, pretext)
        learned.psi.state().save(draft.folder)
        return {**learned.facts, "warnings": learned.warnings}

    # One training serves both layers of a context encoder.
    unused = {"output"} if isinstance(learner, ContextEncoder) else {"out_of_core"}
    recipe = {
        "version": 1,
        "data": data.digest,
        "view": view.digest,
        "pairing": None if pairing.given == "none" else pairing.model_dump(),
        "pairs": pairs and pairs.digest,
        "learner": learner.model_dump(mode="json", exclude=unused),
        "on_workers": on_workers,
        "seed": seed,
    }
    return site.store.make("psi", recipe, build)


def _learn_on_workers(learner: Ridge, pairing: Pairing, pretext: Pretext) -> Learned:
    if learner.selection == "loo":
        raise InputError(
            "Leave-one-out needs all rows in memory. Set learner.selection to holdout, "
            "or learner.out_of_core to false."
        )
    if pretext.client:
        return learn_ridge_on_cluster(learner, pairing, pretext, pretext.client())
    from pretextlab.cluster import own_cluster

    with own_cluster() as client:
        return learn_ridge_on_cluster(learner, pairing, pretext, client)


@contextmanager
def turn_for(spec: object) -> Iterator[None]:
    """Threads take turns at torch, whose random state they share, and runs at the GPU."""
    if not isinstance(spec, Trained):
        yield
        return
    with _TORCH, gpu_turn() if spec.device != "cpu" and has_gpu() else nullcontext():
        yield


def layer_of(learner: Learner) -> str | None:
    return learner.output if isinstance(learner, ContextEncoder) else None


def embed(
    site: Site, data: Ref, labels: Ref | None, views: list[Ref], psis: list[Ref], learner: Learner
) -> Ref:
    """psi of the labelled rows, if there are any, and the scale of each of its parts."""

    def build(draft: Draft) -> dict[str, Any]:
        dataset = site.dataset(data)
        parts = [
            (site.view(view), restore_psi(site.state(psi), layer_of(learner)))
            for view, psi in zip(views, psis, strict=True)
        ]
        sample = dataset.take("train", sample_rows(data.facts["train"], SCALE_ROWS, 0, "scales"))
        representation = Representation.balanced(parts, sample)
        if labels:
            labelled = site.labels(labels)
            arrays = {
                "train": representation.embed(dataset.take("train", labelled.train_rows)),
                "test": representation.embed(dataset.take("test", labelled.test_rows)),
            }
            State("features", arrays=arrays).save(draft.folder)
        widths = [block.shape[1] for block in representation.blocks(sample.slice(0, 1))]
        return {"scales": representation.scales, "widths": widths}

    recipe = {
        "version": 1,
        "inputs": [ref and ref.digest for ref in (data, labels, *views, *psis)],
        "output": layer_of(learner),
    }
    return site.store.make("features", recipe, build)
