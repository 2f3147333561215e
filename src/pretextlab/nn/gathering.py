"""What the processes of a training exchange: rows with their gradients, statistics and files."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial

import torch
from torch import Tensor, distributed, nn
from torch.overrides import TorchFunctionMode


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


def from_first(content: bytes, device: torch.device) -> bytes:
    """The first process's `content`, in every process."""
    if not distributed.is_initialized():
        return content
    size = torch.tensor(len(content), device=device)
    distributed.broadcast(size, 0)
    if not size:
        return b""
    shared = torch.frombuffer(bytearray(content or int(size)), dtype=torch.uint8).to(device)
    distributed.broadcast(shared, 0)
    return shared.cpu().numpy().tobytes()


def synchronise_norms(model: nn.Module, device: torch.device) -> None:
    """From now on, the batch norms within `model` take their statistics from the whole batch."""
    if device.type == "cuda":
        nn.SyncBatchNorm.convert_sync_batchnorm(model)
        return
    # SyncBatchNorm takes no tensor on a CPU.
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d):
            vars(module)["forward"] = partial(_synchronised_forward, module)


def _synchronised_forward(norm: nn.Module, inputs: Tensor) -> Tensor:
    with _SharedStatistics() if norm.training else nullcontext():
        outputs: Tensor = type(norm).forward(norm, inputs)
    return outputs


class _SharedStatistics(TorchFunctionMode):
    """Replaces `batch_norm` alone, so that a norm's class still does all else that it does."""

    def __torch_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        called: Callable[..., object] = (
            _batch_norm if function is nn.functional.batch_norm else function
        )
        return called(*args, **kwargs or {})


def _batch_norm(
    inputs: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    """`batch_norm` of (n, c, ...) in training. Only each process's means and variances travel."""
    others, shape = [0, *range(2, inputs.dim())], (-1, *[1] * (inputs.dim() - 2))
    own_mean = inputs.mean(others, dtype=torch.float32)
    centred = inputs - own_mean.view(shape)
    own = torch.stack([own_mean, centred.square().mean(others)])
    means, variances = gathered(own[None]).unbind(1)
    mean = means.mean(0)
    variance = (variances + (means - mean).square()).mean(0)
    if running_mean is not None and running_var is not None:
        count = len(means) * inputs.numel() // inputs.shape[1]
        running_mean.lerp_(mean.detach(), momentum)
        running_var.lerp_(variance.detach() * count / (count - 1), momentum)
    scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
    shift = (own_mean - mean) * scale + (0 if bias is None else bias)
    return torch.addcmul(shift.view(shape), centred, scale.view(shape)).to(inputs.dtype)
