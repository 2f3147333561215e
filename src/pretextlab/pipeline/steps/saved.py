"""From fitted parts in the store to the form that a saved model holds."""

from pretextlab.encoders.base import FittedOnRows
from pretextlab.model.parts import SavedPart
from pretextlab.pipeline.steps.results import Fitted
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
