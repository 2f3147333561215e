"""What a method's parts found, from their store entries into the method's run in MLflow."""

from collections import defaultdict
from collections.abc import Iterator

from pretextlab import progress
from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.networks.settings import Trained
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.pipeline.steps.results import Fitted
from pretextlab.pipeline.steps.training_log import LOSSES
from pretextlab.store.manifest import StoredFacts
from pretextlab.tracking.recorder import Recorder

HARDWARE = ("device", "precision", "processes")


def log_parts(
    recorder: Recorder, child: str, encoder: Fitted[Encoder], head: StoredFacts | None = None
) -> dict[str, float | None]:
    """Log the losses and the texts among each part's facts, and return the numbers, as PART/FACT.

    Args:
        child: Names the method's run.
        head: The facts of a head that trains a network.
    """
    numbers: dict[str, float | None] = {}
    several = has_several_trainings(encoder.part)
    for part, facts in (_facts_by_part(encoder) | {"head": head or {}}).items():
        # The one training of an encoder has plain names, so that those of all methods overlay.
        start = f"{part}/" if several or part == "head" else ""
        for epoch, losses in enumerate(facts.get(LOSSES, ()), 1):
            named = {start + name: value for name, value in losses.items()}
            recorder.log_event(child, progress.Losses(epoch, named))
        tags = {key: facts[key] for key in HARDWARE if key in facts and LOSSES in facts}
        for key, value in facts.items():
            if isinstance(value, str):
                tags[f"{part}/{key}"] = value
            elif isinstance(value, int | float):
                numbers[f"{part}/{key}"] = value
        if tags:
            recorder.log_event(child, progress.Facts(tags))
    return numbers


def has_several_trainings(encoder: FittedOnRows) -> bool:
    """Whether its losses need the name of their part."""
    return len(set(map(repr, _trained_parts(encoder)))) > 1


def _trained_parts(part: FittedOnRows) -> Iterator[FittedOnRows]:
    if isinstance(part.learner if isinstance(part, Pretext) else part, Trained):
        yield part
    for one in (*part.inputs(), *part.fit_inputs()):
        yield from _trained_parts(one)


def _facts_by_part(encoder: Fitted[Encoder]) -> dict[str, StoredFacts]:
    """An encoder goes by its kind, and a view or pairing by that word. Namesakes get numbers."""
    namesakes: dict[str, dict[str, StoredFacts]] = defaultdict(dict)
    for one in _tree(encoder):
        name = one.part.kind if isinstance(one.part, Encoder) else one.part.family
        namesakes[name][one.digest] = one.ref.facts
    return {
        f"{name}/{position}" if len(own) > 1 else name: facts
        for name, own in namesakes.items()
        for position, facts in enumerate(own.values(), 1)
    }


def _tree(fitted: Fitted[FittedOnRows]) -> Iterator[Fitted[FittedOnRows]]:
    yield fitted
    for one in (*fitted.inputs, *fitted.fit_inputs):
        yield from _tree(one)
