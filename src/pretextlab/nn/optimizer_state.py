"""The state of any torch optimizer as named tensors, which a checkpoint can hold."""

import torch
from torch import Tensor
from torch.optim import Optimizer


def optimizer_tensors(optimizer: Optimizer) -> dict[str, Tensor]:
    """The tensors and numbers that it keeps for each parameter, and its groups' numbers."""
    state, tensors = optimizer.state_dict(), {}
    for owner, values in [*state["state"].items(), *_groups(state["param_groups"]).items()]:
        for name, value in values.items():
            if isinstance(value, Tensor):
                tensors[f"optimizer/{owner}/{name}"] = value
            elif isinstance(value, int | float):
                dtype = torch.float64 if isinstance(value, float) else None
                tensors[f"number/{owner}/{name}"] = torch.tensor(value, dtype=dtype)
    return tensors


def restore_optimizer(optimizer: Optimizer, tensors: dict[str, Tensor]) -> None:
    """Continue from what `optimizer_tensors` returned. Other entries of `tensors` are ignored."""
    parameters = [each for group in optimizer.param_groups for each in group["params"]]
    state = optimizer.state_dict()
    state["state"] = {}
    groups = _groups(state["param_groups"])
    for key, tensor in tensors.items():
        if not key.startswith(("optimizer/", "number/")):
            continue
        sort, owner, name = key.split("/", 2)
        value = tensor.item() if sort == "number" else tensor
        if owner in groups:
            groups[owner][name] = value
            continue
        if tensor.dim() and tensor.shape == parameters[int(owner)].shape:
            # A fused kernel walks raw memory: a moment must be laid out as its weight is.
            value = torch.empty_like(parameters[int(owner)]).copy_(tensor)
        state["state"].setdefault(int(owner), {})[name] = value
    optimizer.load_state_dict(state)


def _groups(groups: list[dict[str, object]]) -> dict[str, dict[str, object]]:
    return {f"group {number}": group for number, group in enumerate(groups)}
