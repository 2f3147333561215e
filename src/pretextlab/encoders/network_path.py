"""Finds the one network within a tree of fitted parts, for a run's steps and a saved model."""

from collections.abc import Callable, Iterator, Sequence

from pretextlab.encoders.adapting import row_adapter
from pretextlab.encoders.base import Encoder, FittedOnRows, RestoredPart, outermost_parts
from pretextlab.encoders.restoring import Tree
from pretextlab.encoders.saved import Saved
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.errors import InputError
from pretextlab.store.state import State


def path_to_network(tree: Tree, key: Callable[[Tree], str], purpose: str) -> list[Tree]:
    """Each `saved` that rows pass through on their way to the network, and last the network's part.

    Raises InputError, which names the `purpose`, unless there is exactly one network. `key`
    gives equal values for two fitted parts that are the same.
    """
    paths = {key(path[-1]): path for path in _paths(tree)}
    require_one_network(len(paths), purpose)
    return paths.popitem()[1]


def networks_within(encoder: Encoder) -> list[FittedOnRows]:
    """The distinct outermost parts that are networks, or saved models that may hold one."""
    found = outermost_parts(
        encoder, lambda part: part.holds_network or isinstance(part, Saved), fit_inputs=False
    )
    return list({repr(part): part for part in found}.values())


def require_one_network(count: int, purpose: str) -> None:
    if count > 1:
        raise InputError(
            f"{purpose} needs one backbone, and this method has {count}. Give each a method of "
            "its own, which trains none of them again."
        )
    if not count:
        raise InputError(
            f"{purpose} needs a backbone, and this method has none. Use a `joint_embedding`, a "
            "context encoder, or a `saved` one of these. For a model from the hub, write "
            "{kind: joint_embedding, model: NAME, epochs: 0}."
        )


def network_at(
    path: Sequence[Tree],
    state_of: Callable[[Tree], State],
    restore: Callable[[Sequence[Tree]], Sequence[RestoredPart]],
) -> TrainedNetwork:
    """The network at the end of `path`, for rows as they are at its start."""
    *outer, last = path
    network = last.part.restore_network(state_of(last), restore(last.inputs))
    for saved in reversed(outer):
        network = network.after(row_adapter(state_of(saved)))
    return network


def _paths(tree: Tree) -> Iterator[list[Tree]]:
    if tree.part.holds_network:
        yield [tree]
        return
    for path in (path for one in tree.inputs for path in _paths(one)):
        yield [tree, *path] if isinstance(tree.part, Saved) else path
