"""Which device computes, and in what precision."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import nn

from pretextlab.errors import InputError
from pretextlab.execution.gpu import own_cards

_cudnn_lock = threading.Lock()
# For each flag of cuDNN: how many blocks have set it now, and the value that the caller had.
_cudnn_users = Counter[str]()
_cudnn_before: dict[str, bool] = {}


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for `auto` the first of CUDA, MPS and the CPU that is available.

    Of several cards, that is the one which the current work holds.
    """
    cards, has_mps = own_cards() if name != "cpu" else [], torch.backends.mps.is_available()
    if name in ("auto", "cuda") and cards:
        return torch.device("cuda", cards[0])
    if name == "auto":
        return torch.device("mps" if has_mps else "cpu")
    device = torch.device(name)
    if (device.type == "cuda" and device.index not in cards) or (name == "mps" and not has_mps):
        raise InputError(
            f"torch {torch.__version__} finds no device `{name}` that it can use on this machine. "
            "Set `device: auto`, or install a build of torch for that device."
        )
    return device


def device_for_inference(name: str) -> torch.device:
    """The named device, or the best one here if a model was trained on one that is missing."""
    try:
        return choose_device(name)
    except InputError:
        return choose_device()


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """The type that layers compute in. Weights and losses stay in float32."""
    if name != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.half}[name]
    if device.type == "cuda":
        # Older cards only emulate these types, and lose speed by them.
        generation, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if generation >= 8 else torch.half if generation == 7 else torch.float
    if device.type == "cpu" and _cpu_computes_in_bfloat16():
        return torch.bfloat16
    return torch.float32


def count_processes(asked: int | None, device: str | torch.device) -> int:
    """How many processes train on this machine. None means one for each GPU of `device`."""
    kind = choose_device(str(device)).type
    gpus = len(own_cards()) if kind == "cuda" and ":" not in str(device) else 1
    if asked is not None and kind != "cpu" and asked > gpus:
        raise InputError(
            f"`processes: {asked}` needs a GPU for each process, and `device: {device}` offers "
            f"{gpus}. Lower `processes`, or set it to `all`."
        )
    return asked or gpus


def room_for_data(device: torch.device) -> int:
    """Bytes of training data that may stay on the device, leaving room for the model."""
    return torch.cuda.mem_get_info(device.index)[0] // 3 if device.type == "cuda" else 0


def move_model(model: nn.Module, device: torch.device) -> None:
    """Move a model to `device`. Our own networks get their channels last, which is faster."""
    model.to(device)
    if device.type != "mps":
        _put_channels_last(model)


def takes_any_layout(model: nn.Module) -> bool:
    """Whether only this package's code sees its tensors. Other code may call `.view` on them."""
    packages = [type(module).__module__.partition(".")[0] for module in model.modules()]
    is_outside = any(getattr(module, "third_party", False) for module in model.modules())
    return packages[0] == "pretextlab" and {*packages} <= {"pretextlab", "torch"} and not is_outside


def _put_channels_last(model: nn.Module) -> None:
    if takes_any_layout(model):
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    else:
        for child in model.children():
            _put_channels_last(child)


def on_device(device: torch.device) -> AbstractContextManager[object]:
    """Within this, the thread's tensors and pinned memory that name no card belong to `device`."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


@contextmanager
def cudnn_flags(device: torch.device, *, benchmark: bool = False) -> Iterator[None]:
    """Within this, float32 convolutions on a GPU are exact. By default cuDNN keeps only 10 bits.

    With `benchmark`, cuDNN also times its kernels and keeps the fastest, which pays in training.
    The flags belong to the whole process, so the last thread to leave restores the caller's.
    """
    flags = {"allow_tf32": False} if device.type == "cuda" else {}
    if flags and benchmark:
        flags["benchmark"] = True
    with _cudnn_lock:
        for name, value in flags.items():
            _cudnn_before.setdefault(name, getattr(torch.backends.cudnn, name))
            setattr(torch.backends.cudnn, name, value)
        _cudnn_users.update(list(flags))
    try:
        yield
    finally:
        with _cudnn_lock:
            _cudnn_users.subtract(list(flags))
            for name in flags:
                if not _cudnn_users[name]:
                    setattr(torch.backends.cudnn, name, _cudnn_before.pop(name))


def _cpu_computes_in_bfloat16() -> bool:
    # Older releases of torch do not say what the CPU can do, and then train in float32.
    if not hasattr(torch.cpu, "get_capabilities") or not torch.backends.mkldnn.is_available():
        return False
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
