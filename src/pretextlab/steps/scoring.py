"""Learning curves of features and of networks, and the diagnosis of each pretext."""

from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array, Matrix
from pretextlab.evaluation.curves import learning_curves, probe_predictor
from pretextlab.evaluation.labels import class_codes, resolve_budgets, sample_rows
from pretextlab.learners.registry import restore_psi
from pretextlab.sources.dataset import LATENT
from pretextlab.spec.evaluation import Diagnostics, Evaluation, Probe
from pretextlab.spec.networks import Network
from pretextlab.spec.parts import Pairing
from pretextlab.state import State
from pretextlab.steps.learning import turn_for
from pretextlab.steps.site import Site
from pretextlab.store.digests import digest_of_json
from pretextlab.store.store import Draft, Ref
from pretextlab.views.base import View


def evaluate(
    site: Site,
    data: Ref,
    labels: Ref,
    use: str,
    source: Ref,
    probe: Probe,
    evaluation: Evaluation,
    seed: int,
) -> Ref:
    """`source` is the stored features when `use` is psi, and otherwise the view."""
    budgets = _budgets(evaluation, labels)

    def build(draft: Draft) -> dict[str, Any]:
        labelled = site.labels(labels)
        if use == "psi":
            arrays = site.state(source).arrays
            train, test = arrays["train"], arrays["test"]
        else:
            dataset, view = site.dataset(data), site.view(source)
            train = _plain_features(view, dataset.take("train", labelled.train_rows), use)
            test = _plain_features(view, dataset.take("test", labelled.test_rows), use)
        predict = probe_predictor(train, test, labelled, probe)
        return {
            "scores": learning_curves(
                predict, labelled, budgets, evaluation.draws, seed, threads=True
            )
        }

    recipe = {
        "version": 1,
        "inputs": [data.digest, labels.digest, source.digest],
        "settings": [use, probe.model_dump(), budgets, evaluation.draws, seed],
    }
    return site.store.make("scores", recipe, build)


def _budgets(evaluation: Evaluation, labels: Ref) -> list[int]:
    """A second label may have fewer rows than the first, whose budgets were checked."""
    available = labels.facts["train"]
    budgets = evaluation.budgets and [
        budget if budget == "all" else min(budget, available) for budget in evaluation.budgets
    ]
    return resolve_budgets(budgets, available)


def _plain_features(view: View, rows: pa.Table, use: str) -> Matrix:
    if use == "x2":
        return view.split(rows)[1]
    return view.visible(rows) if use == "x1" else view.whole(rows)


def train_network(
    site: Site,
    data: Ref,
    labels: Ref,
    view: Ref,
    start: Ref | None,
    network: Network,
    evaluation: Evaluation,
    seed: int,
) -> Ref:
    """Each training is an entry of its own, so a killed run loses at most part of one."""
    available = labels.facts["train"]
    budgets = _budgets(evaluation, labels)
    if network.budgets:
        budgets = resolve_budgets(network.budgets, available)
    draws = min(network.draws or evaluation.draws, evaluation.draws)
    shared = {
        "version": 1,
        "inputs": [data.digest, labels.digest, view.digest, start and start.digest],
        "network": network.model_dump(mode="json", exclude={"budgets", "draws"}),
        "seed": seed,
    }
    labelled = site.labels(labels)

    def predict(positions: Array) -> Array:
        def train(draft: Draft) -> dict[str, Any]:
            from pretextlab.learners.network import fit_and_predict

            with turn_for(network):
                predictions = fit_and_predict(
                    network,
                    dataset=site.dataset(data),
                    view=site.view(view),
                    rows=labelled.train_rows[positions],
                    targets=labelled.train[positions],
                    n_classes=labels.facts["classes"],
                    seed=seed,
                    checkpoints=draft.checkpoints,
                    start=restore_psi(site.state(start)) if start else None,
                    client=site.client,
                )
            State("predictions", arrays={"test": predictions}).save(draft.folder)
            return {}

        recipe = shared | {"rows": digest_of_json(positions.tolist())}
        stored = site.state(site.store.make("predictions", recipe, train)).arrays["test"]
        predictions = stored[labelled.test_rows].reshape(len(labelled.test), -1)
        # Two classes are scored as -1 and +1.
        return np.diff(predictions, axis=1) if labels.facts["classes"] == 2 else predictions

    def build(draft: Draft) -> dict[str, Any]:
        return {"scores": learning_curves(predict, labelled, budgets, draws, seed, threads=False)}

    return site.store.make("scores", shared | {"budgets": budgets, "draws": draws}, build)


def diagnose(
    site: Site,
    data: Ref,
    labels: Ref,
    view: Ref,
    pairing: Pairing,
    psi: Ref,
    features: Ref,
    part: int,
    settings: Diagnostics,
    evaluation: Evaluation,
    seed: int,
) -> Ref:
    """The terms of the bound for one pretext, which is block `part` of `features`."""
    n_labels = _budgets(evaluation, labels)[0]

    def build(draft: Draft) -> dict[str, Any]:
        from pretextlab.diagnostics import bound

        labelled = site.labels(labels)
        kept = sample_rows(len(labelled.train), settings.max_rows, seed, "diagnosis")
        rows = site.dataset(data).take("train", labelled.train_rows[kept])
        if pairing.given == "latent":
            known = rows[LATENT].is_valid().to_numpy()
            kept, rows = kept[known], rows.filter(known)
        x1, x2 = site.view(view).split(rows)
        y, latent = labelled.train[kept], _latent(rows, pairing)
        start = sum(features.facts["widths"][:part])
        block = slice(start, start + features.facts["widths"][part])
        return bound.diagnose(
            x1,
            x2,
            y,
            classes=labelled.classes is not None,
            latent=latent,
            pairs=_pairs(y if latent is None else latent, pairing, seed),
            given=pairing.given,
            psi=site.state(features).arrays["train"][kept, block],
            pretext_loss=psi.facts.get("pretext_loss"),
            n_labels=n_labels,
            features=settings.features,
            seed=seed,
        )

    recipe = {
        "version": 1,
        "inputs": [ref.digest for ref in (data, labels, view, psi, features)],
        "settings": [pairing.model_dump(), part, settings.model_dump(), n_labels, seed],
    }
    return site.store.make("diagnosis", recipe, build)


def _latent(rows: pa.Table, pairing: Pairing) -> Array | None:
    """Pairs are judged given the class that they were drawn in; whole rows given all there is."""
    if pairing.given == "label" or LATENT not in rows.column_names or rows[LATENT].null_count:
        return None
    column = rows[LATENT]
    return column.to_numpy() if pa.types.is_floating(column.type) else class_codes(column)[0]


def _pairs(classes: Array, pairing: Pairing, seed: int) -> tuple[Array, Array] | None:
    """Drawn as the pretext's were, among the diagnosed rows."""
    from pretextlab.views.pairing import draw_pairs

    if pairing.given == "none":
        return None
    alone = np.bincount(classes)[classes] < 2
    return draw_pairs(np.where(alone, -1, classes), pairing.pairs, seed)
