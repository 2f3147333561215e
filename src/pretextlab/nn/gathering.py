"""The whole batch in each of the processes that share it, with gradients."""

from typing import Any

import torch
from torch import Tensor, distributed, nn


def gathered(share: Tensor) -> Tensor:
    """Every process's rows, in the order of their ranks. Alone, `share` itself."""
    if not distributed.is_initialized():
        return share
    whole: Tensor = _Gather.apply(share.contiguous())  # type: ignore[no-untyped-call]
    return whole


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, share: Tensor) -> Tensor:
        shares = [torch.empty_like(share) for _ in range(distributed.get_world_size())]
        distributed.all_gather(shares, share)
        return torch.cat(shares)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        # A sum, since DistributedDataParallel then divides by the number of processes.
        total = gradient.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total.chunk(distributed.get_world_size())[distributed.get_rank()]


def synchronise_norms(model: nn.Module, device: torch.device) -> None:
    """From now on, the batch norms within `model` take their statistics from the whole batch."""
    if device.type == "cuda":
        nn.SyncBatchNorm.convert_sync_batchnorm(model)
        return
    for name, norm in list(model.named_modules()):
        if isinstance(norm, nn.modules.batchnorm._BatchNorm):
            shared = _WholeBatchNorm(norm.num_features)
            vars(shared).update(vars(norm))
            model.set_submodule(name, shared)


class _WholeBatchNorm(nn.modules.batchnorm._BatchNorm):
    """torch's SyncBatchNorm takes no tensor on a CPU."""

    def _check_input_dim(self, inputs: Tensor) -> None:
        pass

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return super().forward(inputs)
        whole: Tensor = super().forward(gathered(inputs))
        return whole.narrow(0, distributed.get_rank() * len(inputs), len(inputs))
