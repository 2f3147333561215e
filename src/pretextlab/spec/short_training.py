"""A spec whose networks train for a fraction of their epochs, by which a search screens trials."""

from math import ceil
from typing import TypeVar, cast

from pydantic import BaseModel

from pretextlab.encoders.networks.settings import Trained
from pretextlab.spec.experiment import Experiment

SHARE_OF_EPOCHS = 1 / 4
# Of fewer epochs, a short training would cost too large a share.
FEWEST_EPOCHS = 3
Value = TypeVar("Value")


def shortened(value: Value) -> Value:
    """`value`, with every network within it trained briefly, and scored only at its end."""
    if isinstance(value, dict):
        return cast(Value, {key: shortened(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return cast(Value, type(value)(map(shortened, value)))
    if not isinstance(value, BaseModel):
        return value
    model: BaseModel = value
    changes = {key: short for key, item in value if (short := shortened(item)) != item}
    if isinstance(value, Trained) and (epochs := getattr(value, "epochs", 0)) >= FEWEST_EPOCHS:
        changes["epochs"] = ceil(SHARE_OF_EPOCHS * epochs)
        changes |= {"score_at": ()} if hasattr(value, "score_at") else {}
    return cast(Value, model.model_copy(update=changes)) if changes else value


def trainings_of(spec: Experiment) -> list[object]:
    """The encoders and heads that `shortened` changes. A network as a head comes with its input."""
    found: list[object] = []
    for method in spec.methods.values():
        if shortened(method.head) != method.head:
            found.append((method.features, method.head))
        elif shortened(method.features) != method.features:
            found.append(method.features)
    return found
