"""From fitted parts in the store to the form that a saved model holds."""

from dataclasses import replace

from pretextlab.encoders.base import FittedOnRows
from pretextlab.heads.base import LAYER, NETWORK, TuningHead
from pretextlab.model.parts import SavedPart
from pretextlab.model.saving import SavedHead, SavedMethod
from pretextlab.pipeline.steps.networks import path_to_tuned
from pretextlab.pipeline.steps.results import Fitted, Outcome
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.state import State


def saved_part(
    workspace: Workspace, fitted: Fitted[FittedOnRows], states: dict[str, State]
) -> SavedPart:
    """Read a part and its inputs into memory.

    `states` holds the states that have been read already, by name, and gets the new ones. Pass the
    same dict for all encoders of a model, so that a part which they share is held once.
    """
    name = f"{fitted.part.family}-{fitted.ref.digest[:12]}"
    if name not in states:
        states[name] = workspace.state(fitted.ref)
    inputs = [saved_part(workspace, one, states) for one in fitted.inputs]
    return SavedPart(fitted.part, name, states[name], inputs)


def saved_fine_tuning(
    workspace: Workspace, outcome: Outcome, head: TuningHead, states: dict[str, State]
) -> SavedMethod:
    """A fine-tuned method: its network with the new weights, and its linear layer."""
    assert outcome.tuned and outcome.labels
    folder = workspace.store.folder(outcome.tuned.ref)
    *outer, last = path_to_tuned(outcome.encoder, head)
    before, layer = saved_part(workspace, last, states), State.load(folder / LAYER)
    state = replace(before.state, arrays=before.state.arrays | State.load(folder / NETWORK).arrays)
    encoder = replace(before, name=f"encoder-{outcome.tuned.digest[:12]}", state=state)
    for saved in reversed(outer):
        encoder = replace(saved_part(workspace, saved, states), inputs=[encoder])
    tuned = SavedHead(head, layer, workspace.labels(outcome.labels).classes)
    return SavedMethod(encoder, len(layer.arrays["weights"]), tuned)
