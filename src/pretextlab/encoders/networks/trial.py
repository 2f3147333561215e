"""One step on a few made-up rows, which finds the faults of a method before any training starts."""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pretextlab.arrays import Array
from pretextlab.encoders.networks.method import MethodNetwork, as_tuple
from pretextlab.encoders.networks.objectives.base import Objective
from pretextlab.encoders.networks.optimizers.base import Optimizer
from pretextlab.encoders.networks.rows import described
from pretextlab.errors import InputError
from pretextlab.execution.global_generators import global_stream
from pretextlab.nn.devices import move_model
from pretextlab.nn.trainable import RandomNumbers
from pretextlab.nn.trainer import TrainingSettings, parameter_groups

# A prime, so that a wrong shape does not fit by chance.
FEW_ROWS = 7
CPU = torch.device("cpu")
_LIBRARIES = (Path(torch.__file__).parent, Path(__file__).parents[2])


def try_a_step(
    build: Callable[[], MethodNetwork],
    objective: Objective,
    optimizer: Optimizer,
    sample: Array,
    batch_size: int,
) -> None:
    """Raise InputError, naming the part and the remedy, if a step on rows like `sample` fails."""
    # Few rows are quick, but a method may count on a whole batch.
    for count in (min(FEW_ROWS, batch_size), batch_size):
        rows = torch.tensor(sample[np.arange(count) % len(sample)])
        try:
            with global_stream(0, "trial"), torch.enable_grad():
                return _step(build, objective, optimizer, rows)
        except _FailedError as error:
            if count == batch_size:
                raise InputError(str(error)) from error.__cause__
    return None


class _FailedError(Exception):
    """A failure that more rows might mend."""


@contextmanager
def _blaming(culprit: str, given: object = ()) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [one for one in frames if not any(map(Path(one.filename).is_relative_to, _LIBRARIES))]
        own = [one for one in own if not one.filename.endswith("contextlib.py")]
        place = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
        raise _FailedError(
            f"{culprit} failed{place} ({type(error).__name__}: {error}). "
            + (f"It was given {described(given)}. " if given else "")
            + "docs/how-to/own-network.md has the layout of each tensor."
        ) from error


def _step(
    build: Callable[[], MethodNetwork], objective: Objective, optimizer: Optimizer, rows: Tensor
) -> None:
    name = f"of the objective {objective.kind}"
    with _blaming(f"`build` {name}"):
        net = build().train()
        move_model(net, CPU)
    attributes = set(vars(net))
    with _blaming(f"`views` {name}, or the augmentation,"), torch.no_grad():
        made = net.prepare((rows,), RandomNumbers(0, CPU))
    views = [one for one in made if isinstance(one, Tensor)]
    if not views or len(views) < len(made):
        raise InputError(f"`views` {name} returned {described(made)}. Return a list of tensors.")
    with _blaming(f"`embed` {name}, or the backbone,", views):
        outputs = as_tuple(objective.embed(net, *views))
    if not (outputs and all(_has_rows(one, len(rows)) for one in outputs)):
        raise InputError(
            f"For {len(rows)} rows, `embed` {name} returned {described(outputs)}. Return tensors "
            "that each have one entry for each row along their first dimension."
        )
    with _blaming(f"`loss` {name}", outputs):
        values = objective.loss(net, *outputs)
    loss = _checked_loss(values, f"`loss` {name}")
    with _blaming(f"The gradient of `loss` {name}"):
        loss.backward()
    if all(one.grad is None for one in net.backbone.parameters()) and any(
        one.requires_grad for one in net.backbone.parameters()
    ):
        raise InputError(f"`loss` {name} gives the backbone no gradient. {_DETACHED}")
    with _blaming(f"The optimizer {optimizer.kind}"):
        settings = TrainingSettings(1, len(rows), optimizer.learning_rate * net.rate_share(0, 2))
        built = net.create_optimizer(parameter_groups(net, settings))
        if not isinstance(built, torch.optim.Optimizer):
            raise TypeError(f"`build` returned {described(built)}, and no torch optimizer")
        built.step()
    with _blaming(f"`after_step` {name}"), torch.no_grad():
        net.after_step(0.5)
    if unsaved := set(vars(net)) - attributes:
        raise InputError(
            f"The objective {objective.kind} sets net.{min(unsaved)}, which a checkpoint would "
            "lose. Return a tensor of that name from `build`."
        )
    with _blaming("The backbone, on whole rows,"), torch.no_grad():
        features = net.eval().kept().features(rows)
    if net.kept().state_dict().keys() != net.backbone.state_dict().keys():
        raise InputError(f"`kept` {name} must return the backbone, or a teacher's copy of it.")
    if not _has_rows(features, len(rows)) or features.dim() != 2:
        raise InputError(f"For {len(rows)} rows, the backbone gave {described(features)}.")


_DETACHED = "Look for a `detach`, a `no_grad` or a teacher's output in place of the student's."


def _has_rows(tensor: object, count: int) -> bool:
    return isinstance(tensor, Tensor) and tensor.shape[:1] == (count,)


def _checked_loss(values: Tensor | Mapping[str, Tensor], name: str) -> Tensor:
    named = values if isinstance(values, Mapping) else {"loss": values}
    if "loss" not in named:
        raise InputError(f'{name} returned {list(named)}. Name the one to minimise "loss".')
    for key, value in named.items():
        if not (isinstance(value, Tensor) and value.dim() == 0):
            raise InputError(
                f"{name} returned {described(value)} as {key!r}. Return a tensor with a single "
                "number, such as a `.mean()`."
            )
        if not re.fullmatch(r"\w[\w -]*", str(key)):
            raise InputError(f"{name} names a figure {key!r}. Use letters, digits and _ only.")
    if not named["loss"].requires_grad:
        raise InputError(f"{name} has no gradient. {_DETACHED}")
    if not named["loss"].isfinite():
        raise _FailedError(
            f"{name} is {named['loss'].item()} at the first step. Look for a logarithm, a root or "
            "a division that lacks a small constant."
        )
    return named["loss"]
