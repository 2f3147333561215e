"""The order of the steps, for an experiment on its own and for every point of a sweep."""

from collections.abc import Callable
from typing import Any

from pretextlab.sources.dataset import LABEL, SECOND_LABEL
from pretextlab.spec.experiment import Experiment
from pretextlab.tasks import steps

# call(task, method's name, *arguments) runs a step, or schedules it and returns a future.
Call = Callable[..., Any]


def chain(call: Call, spec: Experiment, data: Any) -> tuple[dict[str, Any], Any]:
    """The outcome of every method, and the summary of them all."""
    if not data.facts["has_labels"]:
        learned = {name: _pretext(call, spec, data, name, None) for name in spec.exportable}
        return learned, call(steps.summarise_unlabelled, "", spec, data, learned)
    # Pairs first: a class that cannot be paired should show before anything else is paid for.
    order = sorted(spec.methods, key=lambda name: not spec.methods[name].uses_labels)
    found = {name: _method(call, spec, data, name, LABEL) for name in order}
    outcomes = {name: found[name] for name in spec.methods}
    compared = spec.label_comparison
    second = _method(call, spec, data, compared, SECOND_LABEL) if compared else None
    return outcomes, call(steps.summarise, "", spec, data, outcomes, second)


def _pretext(call: Call, spec: Experiment, data: Any, name: str, labels: Any) -> dict[str, Any]:
    method, seed = spec.methods[name], spec.seed
    pairing, learner = method.pairing, method.learner
    psis, features = [], None
    views = [call(steps.fit_view, name, data, view, seed) for view in method.views]
    if method.learns:
        pairs = call(steps.pair, name, data, pairing, learner, seed)
        psis = [call(steps.learn, name, data, one, pairing, pairs, learner, seed) for one in views]
    if method.use == "psi":
        features = call(steps.embed, name, data, labels, views, psis, learner)
    return {"views": views, "psis": psis, "features": features}


def _method(call: Call, spec: Experiment, data: Any, name: str, column: str) -> dict[str, Any]:
    method, evaluation, seed = spec.methods[name], spec.evaluation, spec.seed
    labels = call(steps.select_labels, "", data, column, evaluation, seed)
    learned = _pretext(call, spec, data, name, labels)
    views, psis, features = learned["views"], learned["psis"], learned["features"]

    diagnoses = []
    if features and spec.diagnostics.enabled and not method.is_control:
        for part, (view, psi) in enumerate(zip(views, psis, strict=True)):
            pretext = (view, method.pairing, psi, features, part, spec.diagnostics)
            diagnoses.append(call(steps.diagnose, name, data, labels, *pretext, evaluation, seed))

    if method.network:
        trained = (views[0], psis[0] if psis else None, method.network)
        scores = call(steps.train_network, name, data, labels, *trained, evaluation, seed)
    else:
        probed = (method.use, features or views[0], method.probe)
        scores = call(steps.evaluate, name, data, labels, *probed, evaluation, seed)
    return learned | {"labels": labels, "diagnoses": diagnoses, "scores": scores}
