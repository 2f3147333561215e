"""Gives each training process the rows of all the others, with gradients."""

import torch
from torch import Tensor, distributed, nn


def gathered(share: Tensor) -> Tensor:
    """(n, ...) -> (processes * n, ...), in the order of the ranks. One process gets `share`."""
    if not distributed.is_initialized():
        return share
    whole: Tensor = _Gather.apply(share.contiguous())  # type: ignore[no-untyped-call]
    return whole


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: object, share: Tensor) -> Tensor:
        shares = [torch.empty_like(share) for _ in range(distributed.get_world_size())]
        distributed.all_gather(shares, share)
        return torch.cat(shares)

    @staticmethod
    def backward(context: object, gradient: Tensor) -> Tensor:
        # A sum, since DistributedDataParallel then divides by the number of processes.
        total = gradient.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total.chunk(distributed.get_world_size())[distributed.get_rank()]


def synchronise_norms(model: nn.Module, device: torch.device) -> None:
    """From now on, the batch norms within `model` take their statistics from the whole batch."""
    if device.type == "cuda":
        nn.SyncBatchNorm.convert_sync_batchnorm(model)
        return
    # SyncBatchNorm takes no tensor on a CPU. There each norm gets all rows, and returns its own.
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d):
            module.register_forward_pre_hook(_whole_batch)
            module.register_forward_hook(_own_rows)


def _whole_batch(norm: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return gathered(inputs[0]) if norm.training else inputs[0]


def _own_rows(norm: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    if not norm.training:
        return output
    rows = len(output) // distributed.get_world_size()
    return output.narrow(0, distributed.get_rank() * rows, rows)
